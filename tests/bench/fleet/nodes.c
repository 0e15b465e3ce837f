/*
 * Plays a fleet that was upgraded in the same second: a process for each of the nodes f1, f2 and so
 * on. Each makes the runner's own steps against the real controller. Only the node itself is
 * pretended: it is idle, and its restart is a pause.
 *
 *     nodes COUNT CONFIG_FILE STATE_FOLDER
 *
 * Link it with --wrap=NAME for each stand-in below, and with slurmguard-controller's objects.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "helper/operations.h"
#include "runner/announce.h"
#include "runner/health/stale.h"
#include "runner/run.h"
#include "slurm/controller.h"
#include "slurm/preflight.h"
#include "state/store.h"
#include "systemd/daemons.h"
#include "systemd/units.h"
#include "witness/witness.h"

#define UNIT "slurmd.service"
#define RESTART (200 * SG_MSEC)
#define PID 2
/* A busy machine causes a few, and a runner tries again after each. */
#define MOST_FAULTS 5

static char node_name[16];
static sg_usec started_at = 1; /* slurmd; while it restarts, this lies ahead */
static int64_t registered_start = 1;
static bool is_restarted;

/* Has the compiler compare a stand-in with the real function. */
#define STAND_IN(name) __typeof__(name) __real_##name, __wrap_##name
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

STAND_IN(sg_look);
void __wrap_sg_look(struct slurmguard *guard, unsigned flags, struct sg_report *verdict,
                    struct sg_steps *steps)
{
    *verdict = (struct sg_report){.verdict = SLURMGUARD_IDLE};
}

STAND_IN(sg_upgrade_under_way);
bool __wrap_sg_upgrade_under_way(pid_t *pid, struct sg_error *error)
{
    return false;
}

STAND_IN(sg_running_slurmds);
bool __wrap_sg_running_slurmds(struct slurmguard *guard, struct sg_daemons *slurmds,
                               struct sg_error *error)
{
    *slurmds = (struct sg_daemons){0};
    return SG_ADD(guard, slurmds, &((struct sg_daemon){UNIT, PID}));
}

STAND_IN(sg_slurmd_describe);
bool __wrap_sg_slurmd_describe(struct slurmguard *guard, const char *unit, struct sg_slurmd *slurmd,
                               struct sg_error *error)
{
    const char *conf = getenv("SLURM_CONF");

    sg_slurmd_clear(guard, slurmd);
    slurmd->pid = PID;
    slurmd->address.node = node_name;
    slurmd->address.conf = conf ? conf : "";
    return true;
}

STAND_IN(sg_unit_read);
bool __wrap_sg_unit_read(struct slurmguard *guard, const char *name, struct sg_unit *unit,
                         struct sg_error *error)
{
    *unit = (struct sg_unit){
        .name = UNIT,
        .state = sg_now() < started_at ? SG_UNIT_CHANGING : SG_UNIT_RUNNING,
        .pid = PID,
        .started_at = started_at,
        .process_started_at = started_at,
        .active_at = started_at,
        .stop_timeout = SG_MINUTE,
    };
    return true;
}

STAND_IN(sg_stale_read);
bool __wrap_sg_stale_read(struct slurmguard *guard, const struct sg_unit *unit,
                          struct sg_staleness *staleness, struct sg_error *error)
{
    *staleness = (struct sg_staleness){.fingerprint = started_at == 1, .file = "libc.so.6"};
    return true;
}

STAND_IN(sg_units_matching);
bool __wrap_sg_units_matching(struct slurmguard *guard, const struct sg_names *patterns,
                              struct sg_names *units, struct sg_error *error)
{
    return true;
}

STAND_IN(sg_unit_could_start_now);
bool __wrap_sg_unit_could_start_now(struct slurmguard *guard, const char *unit,
                                    struct sg_error *error)
{
    return true;
}

STAND_IN(sg_preflight_unit);
bool __wrap_sg_preflight_unit(const struct sg_unit *unit, struct sg_error *error)
{
    return true;
}

STAND_IN(sg_preflight_slurmd);
bool __wrap_sg_preflight_slurmd(struct slurmguard *guard, const struct sg_unit *unit,
                                const struct sg_slurmd *slurmd, struct sg_error *error)
{
    return true;
}

STAND_IN(sg_unit_restart);
bool __wrap_sg_unit_restart(struct slurmguard *guard, const struct sg_unit *unit,
                            struct sg_error *error)
{
    started_at = sg_now() + RESTART;
    registered_start = sg_wall_seconds();
    return true;
}

/* The controller is asked, for the load. To it the node is powered down and never registers. */
STAND_IN(sg_ask);
enum sg_answer __wrap_sg_ask(struct slurmguard *guard, const struct sg_address *address,
                             enum sg_operation operation, const void *question, void *answer,
                             struct sg_error *error)
{
    if (operation == SG_PING_SLURMD) {
        *(struct sg_slurmd_reply *)answer = (struct sg_slurmd_reply){PID, "24.11"};
        return SG_ANSWER_DONE;
    }

    enum sg_answer result = __real_sg_ask(guard, address, operation, question, answer, error);

    if (operation == SG_ASK_NODE && result == SG_ANSWER_DONE) {
        ((struct sg_node *)answer)->pending = SG_NOTHING_PENDING;
        ((struct sg_node *)answer)->slurmd_started = registered_start;
    }
    return result;
}

STAND_IN(sg_announce);
void __wrap_sg_announce(struct slurmguard *guard, enum sg_event event, const char *unit,
                        const char *text)
{
}

STAND_IN(sg_announce_notice);
void __wrap_sg_announce_notice(struct slurmguard *guard, const struct sg_notice *notice)
{
    is_restarted |= notice->event == SG_EVENT_RESTARTED;
}

/*
 * Real nodes start slurmguard-controller on their own processors. Here that would take longer than
 * the stagger, so it is called in the forked process, with libslurm set up once for all.
 */
int controller_main(int argc, char **argv);

STAND_IN(execve);
int __wrap_execve(const char *path, char *const argv[], char *const envp[])
{
    int argc = 0;

    while (argv[argc])
        argc++;
    exit(controller_main(argc, (char **)argv));
}

STAND_IN(slurm_init);
void __wrap_slurm_init(const char *conf)
{
}

// NOLINTEND(misc-unused-parameters)

/* As the runner's loop does, where nothing but its timers wakes it. */
static bool serve_request(struct slurmguard *guard, struct sg_error *error)
{
    struct sg_run run = {.guard = guard, .driver = SG_RUNNER, .pool = guard->pool};
    struct sg_next next;
    int faults = 0;

    for (sg_drive(&run, &next); !next.is_finished; sg_drive(&run, &next)) {
        if (sg_obstacles[next.wait.obstacle].is_fault && ++faults > MOST_FAULTS)
            return sg_fail(error, "%s", next.wait.cause.text);
        sg_sleep(sg_until(next.wait.until));
    }
    return is_restarted || sg_fail(error, "the request has ended without a restart");
}

static bool patch_node(unsigned number, const char *config_file, const char *folder)
{
    struct slurmguard guard = {.config_file = config_file,
                               .boot_id_file = "/proc/sys/kernel/random/boot_id"};
    struct sg_error error;

    SG_FORMAT(node_name, "f%u", number);
    guard.run_dir = guard.state_dir = sg_text(&guard, "%s/%s", folder, node_name);
    if (sg_folders_make(&guard, &error) && sg_request_file(&guard, UNIT, true, "", &error) &&
        serve_request(&guard, &error))
        return true;
    fprintf(stderr, "%s: %s\n", node_name, error.text);
    return false;
}

int main(int argc, char **argv)
{
    int status, failures = 0;

    if (argc != 4)
        return 2;
    signal(SIGPIPE, SIG_IGN); /* as systemd does for the runner */
    __real_slurm_init(NULL);
    for (unsigned number = (unsigned)strtoul(argv[1], NULL, 10); number > 0; number--) {
        pid_t pid = fork();

        if (pid == 0)
            _exit(!patch_node(number, argv[2], argv[3]));
        failures += pid < 0;
    }
    while (wait(&status) > 0)
        failures += status != 0;
    if (failures)
        fprintf(stderr, "%d nodes were not patched\n", failures);
    return failures > 0;
}
