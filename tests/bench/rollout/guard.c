/*
 * slurmguard on each node: the runner's own steps, down to its calls of libslurm. The node is
 * pretended, and its upgrade and reboot are one task.
 */
#include <stdlib.h>
#include <systemd/sd-bus.h>

#include "rollout/trials/check.h"
#include "rollout/trials/own.h"
#include "runner/announce.h"
#include "runner/health/baseline.h"
#include "runner/run.h"
#include "simulation.h"
#include "slurm/controller.h"
#include "slurm/slurmd.h"
#include "state/store.h"
#include "systemd/daemons.h"
#include "systemd/guarded.h"
#include "systemd/transient.h"
#include "systemd/unit.h"
#include "witness/upgrade.h"
#include "witness/witness.h"

#define UNIT "slurmd.service"
#define PID 2

static struct runner {
    struct slurmguard guard;
    struct sg_run run;
    struct sg_progress stored;
    struct sg_request request; /* it has no name once it has ended */
    struct sg_seen_trial seen;
    struct sg_own_trials trials;
    struct sg_next next;
    int64_t stepped_at, task_ends;
} runners[NODES], *runner;

static struct node *node;
static struct sg_settings settings_of_all;
static struct slurmguard lasting; /* its pool is never rewound */

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

/* A stand-in is missing. */
STAND_IN(sd_bus_new);
int __wrap_sd_bus_new(sd_bus **bus)
{
    abort();
}

/* Time */

STAND_IN(sg_now);
sg_usec __wrap_sg_now(void)
{
    return (sg_usec)now * SG_SEC;
}

STAND_IN(sg_wall_clock);
sg_usec __wrap_sg_wall_clock(void)
{
    return (sg_usec)now * SG_SEC;
}

STAND_IN(sg_wall_seconds);
int64_t __wrap_sg_wall_seconds(void)
{
    return now;
}

STAND_IN(sg_random);
uint64_t __wrap_sg_random(uint64_t below)
{
    return (uint64_t)(drand48() * (double)below);
}

/* Files */

STAND_IN(sg_settings_load);
bool __wrap_sg_settings_load(struct slurmguard *guard, struct sg_settings *settings,
                             struct sg_error *error)
{
    *settings = settings_of_all;
    return true;
}

STAND_IN(sg_progress_load);
bool __wrap_sg_progress_load(struct slurmguard *guard, struct sg_progress *progress,
                             struct sg_error *error)
{
    *progress = runner->stored;
    return true;
}

/* What a plan points to is kept for as long as the plan. */
STAND_IN(sg_progress_store);
bool __wrap_sg_progress_store(struct slurmguard *guard, const struct sg_progress *progress,
                              struct sg_error *error)
{
    runner->stored = *progress;
    runner->run.pool = progress->phase == SG_WAITING ? (struct sg_pool){0} : guard->pool;
    if (progress->phase == SG_WAITING)
        runner->stored.plan = (struct sg_actions){0};
    return true;
}

STAND_IN(sg_requests_list);
bool __wrap_sg_requests_list(struct slurmguard *guard, struct sg_requests *requests,
                             struct sg_error *error)
{
    *requests = (struct sg_requests){runner->request.name != NULL, &runner->request};
    return true;
}

STAND_IN(sg_request_end);
bool __wrap_sg_request_end(struct slurmguard *guard, const char *unit, sg_usec until, bool if_stale,
                           struct sg_error *error)
{
    runner->request.name = NULL;
    return true;
}

STAND_IN(sg_seen_trial_load);
struct sg_seen_trial __wrap_sg_seen_trial_load(struct slurmguard *guard, const char *name)
{
    return runner->seen;
}

STAND_IN(sg_seen_trial_save);
bool __wrap_sg_seen_trial_save(struct slurmguard *guard, const struct sg_seen_trial *trial,
                               struct sg_error *error)
{
    const char *key = *runner->seen.key ? runner->seen.key : sg_copy(&lasting, trial->key);
    const char *detail = sg_equal(trial->detail, runner->seen.detail)
                             ? runner->seen.detail
                             : sg_copy(&lasting, trial->detail);

    runner->seen = *trial;
    runner->seen.key = key;
    runner->seen.detail = detail;
    return true;
}

STAND_IN(sg_own_trials_load);
struct sg_own_trials __wrap_sg_own_trials_load(struct slurmguard *guard)
{
    return runner->trials;
}

STAND_IN(sg_own_trials_save);
bool __wrap_sg_own_trials_save(struct slurmguard *guard, const struct sg_own_trials *trials,
                               struct sg_error *error)
{
    struct sg_own_trials kept = {0};

    SG_EACH (trial, trials) {
        struct sg_own_trial copy = *trial;

        copy.name = sg_copy(&lasting, trial->name);
        copy.key = sg_copy(&lasting, trial->key);
        copy.marker_key = sg_copy(&lasting, trial->marker_key);
        copy.subject = copy.failure = "";
        SG_ADD(&lasting, &kept, &copy);
    }
    runner->trials = kept;
    return true;
}

STAND_IN(sg_hold_load);
bool __wrap_sg_hold_load(struct slurmguard *guard, struct sg_hold *hold)
{
    return false;
}

STAND_IN(sg_folders_are_writable);
bool __wrap_sg_folders_are_writable(struct slurmguard *guard, struct sg_error *error)
{
    return true;
}

STAND_IN(sg_announce);
void __wrap_sg_announce(struct slurmguard *guard, enum sg_event event, const char *unit,
                        const char *text)
{
}

STAND_IN(sg_announce_notice);
void __wrap_sg_announce_notice(struct slurmguard *guard, const struct sg_notice *notice)
{
    if (notice->event == SG_EVENT_TASK_DONE)
        node->patched_at = now;
}

/* The node */

STAND_IN(sg_look);
void __wrap_sg_look(struct slurmguard *guard, unsigned flags, struct sg_report *verdict,
                    struct sg_steps *steps)
{
    *verdict = (struct sg_report){.verdict = node->busy_places ? SLURMGUARD_BUSY : SLURMGUARD_IDLE};
    if (!steps)
        return;
    *steps = (struct sg_steps){.at = calloc(1, sizeof(*steps->at))};
    steps->count = node->busy_places > 0;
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
    sg_slurmd_clear(guard, slurmd);
    slurmd->pid = PID;
    slurmd->address.node = node->name;
    return true;
}

STAND_IN(sg_find_own_node);
bool __wrap_sg_find_own_node(struct slurmguard *guard, struct sg_slurmd *slurmd)
{
    return __wrap_sg_slurmd_describe(guard, NULL, slurmd, NULL);
}

STAND_IN(sg_slurmd_reach);
bool __wrap_sg_slurmd_reach(struct slurmguard *guard, struct sg_slurmd *slurmd,
                            struct sg_error *error)
{
    return sg_ask_node(guard, &slurmd->address, &slurmd->node, error);
}

STAND_IN(sg_ping_slurmd);
bool __wrap_sg_ping_slurmd(struct slurmguard *guard, const struct sg_address *address,
                           struct sg_slurmd_reply *reply, struct sg_error *error)
{
    return true;
}

STAND_IN(sg_unit_read);
bool __wrap_sg_unit_read(struct slurmguard *guard, const char *name, struct sg_unit *unit,
                         struct sg_error *error)
{
    *unit = (struct sg_unit){.name = UNIT, .state = SG_UNIT_RUNNING, .pid = PID};
    return true;
}

STAND_IN(sg_task_unit_start);
bool __wrap_sg_task_unit_start(struct slurmguard *guard, const char *name,
                               const struct sg_command *command, const char *output_file,
                               struct sg_error *error)
{
    if (node->busy_places)
        abort();
    runner->task_ends = runner->stepped_at + WORK;
    return true;
}

STAND_IN(sg_task_unit_read);
bool __wrap_sg_task_unit_read(struct slurmguard *guard, const char *name, struct sg_task_unit *task,
                              struct sg_error *error)
{
    *task = (struct sg_task_unit){.state = !runner->task_ends        ? SG_TASK_ABSENT
                                           : now < runner->task_ends ? SG_TASK_RUNNING
                                                                     : SG_TASK_ENDED};
    if (task->state == SG_TASK_RUNNING && node->busy_places)
        abort();
    return true;
}

STAND_IN(sg_task_unit_remove);
void __wrap_sg_task_unit_remove(struct slurmguard *guard, const char *name)
{
}

STAND_IN(sg_take_baseline);
bool __wrap_sg_take_baseline(struct slurmguard *guard, int64_t plan, const struct sg_node *view,
                             const struct sg_names *patterns, struct sg_error *error)
{
    return true;
}

/* Where soak_check is set, the update is a bad one. */
STAND_IN(sg_check_trial);
enum sg_condition __wrap_sg_check_trial(struct slurmguard *guard,
                                        const struct sg_settings *settings,
                                        const struct sg_progress *progress,
                                        struct sg_own_trial *trial, struct sg_error *cause)
{
    sg_explain(cause, "soak_check has failed");
    return *settings->maintenance.soak_check ? SG_BROKEN : SG_WELL;
}

STAND_IN(sg_boot_is_over);
bool __wrap_sg_boot_is_over(struct slurmguard *guard, struct sg_error *error)
{
    return true;
}

STAND_IN(sg_guarded_units);
bool __wrap_sg_guarded_units(struct slurmguard *guard, const struct sg_names *patterns,
                             struct sg_guarded *guarded, struct sg_error *error)
{
    *guarded = (struct sg_guarded){0};
    return true;
}

/* What the controller knows apart from reservations */

STAND_IN(sg_ask_node);
bool __wrap_sg_ask_node(struct slurmguard *guard, const struct sg_address *address,
                        struct sg_node *view, struct sg_error *error)
{
    *view = (struct sg_node){node->name, "", "", .allocated = node->busy_places};
    return true;
}

STAND_IN(sg_ask_jobs_end);
enum sg_answer __wrap_sg_ask_jobs_end(struct slurmguard *guard, const struct sg_address *address,
                                      const struct sg_jobs *jobs, struct sg_running *running,
                                      struct sg_error *error)
{
    *running =
        (struct sg_running){node->busy_places ? latest_end(node, true) : 0, node->has_big_job};
    return SG_ANSWER_DONE;
}

STAND_IN(sg_peek_presence);
bool __wrap_sg_peek_presence(struct slurmguard *guard, const struct sg_address *address,
                             const char *other, enum sg_presence *presence)
{
    *presence = SG_IS_UP;
    return true;
}

STAND_IN(sg_count_nodes);
bool __wrap_sg_count_nodes(struct slurmguard *guard, const struct sg_address *address,
                           uint64_t *count, struct sg_error *error)
{
    *count = NODES;
    return true;
}

// NOLINTEND(misc-unused-parameters)

void start_guards(const char *file)
{
    static const char *command[] = {"upgrade"};

    lasting.config_file = file;
    if (!__real_sg_settings_load(&lasting, &settings_of_all, NULL))
        exit(2);
    for (runner = runners; runner < runners + NODES; runner++) {
        runner->guard = (struct slurmguard){.run_dir = "/nonexistent", .state_dir = "/nonexistent"};
        runner->run = (struct sg_run){.guard = &runner->guard, .driver = SG_RUNNER};
        runner->stored = (struct sg_progress){.slurmd = "", .address = SG_NO_ADDRESS};
        runner->seen = (struct sg_seen_trial){"", "", .detail = "", .earlier_key = ""};
        runner->request = (struct sg_request){.name = sg_task_name(&lasting, "upgrade"),
                                              .origin = "",
                                              .warned = true,
                                              .first_at = sg_now(),
                                              .last_at = sg_now(),
                                              .command = {1, command}};
    }
}

/* To save time, a busy node makes a step only if that may move its gap, and at most every hour. */
static bool is_due(void)
{
    const struct sg_overdue *overdue = &runner->run.overdue;

    if (runner->trials.count)
        return true;
    if (runner->next.is_finished || (runner->task_ends && now < runner->task_ends))
        return false;
    if (!node->busy_places)
        return node->changed_at > runner->stepped_at || sg_now() >= runner->next.wait.until;
    if (sg_now() < overdue->next_at)
        return false;
    if (overdue->state != SG_GAP_RESERVED)
        return overdue->state == SG_POSTPONED || !runner->stepped_at ||
               now >= runner->stepped_at + HOUR;

    struct span gap = next_reservation(node, now);

    return gap.until < now + HOUR / 2 ||
           (gap.from != latest_end(node, true) && now >= runner->stepped_at + HOUR &&
            (gap.from > now || !node->has_big_job || node->changed_at > runner->stepped_at));
}

void step_guard(struct node *which)
{
    node = which;
    runner = &runners[node - nodes];
    if (!is_due())
        return;
    runner->stepped_at = now;
    /* The wait for the controller to save the fence is far shorter than a tick. */
    for (sg_drive(&runner->run, &runner->next); runner->next.wait.obstacle == SG_UNSAVED_FENCE;
         sg_drive(&runner->run, &runner->next))
        now = (int64_t)(runner->next.wait.until / SG_SEC) + 1;
    sg_tend_trials(&runner->guard, &settings_of_all, &runner->stored, &runner->next.wait);
    now = runner->stepped_at;
}
