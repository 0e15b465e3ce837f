#include "systemd/transient.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "systemd/unit.h"
#include "systemd/units.h"

#define TASK_STOP_TIMEOUT (30 * SG_SEC)
/* What systemd may take beyond a check's own timeout, to start it and to kill it. */
#define MARGIN (10 * SG_SEC)

/* systemd would expand a single "$". */
static const char *escape_dollars(struct slurmguard *guard, const char *word)
{
    char *escaped = sg_allocate(guard, 2 * strlen(word) + 1), *end = escaped;

    for (; escaped && *word; word++)
        end = *word == '$' ? stpcpy(end, "$$") : mempcpy(end, word, 1);
    return escaped ? escaped : "";
}

/* A message that has refused one part refuses to be sent, so only that is checked. */
sd_bus_message *sg_new_transient_unit(struct slurmguard *guard, const char *name, const char *mode,
                                      const char *description, struct sg_error *error)
{
    sd_bus_message *call = sg_bus_new_call(guard, "StartTransientUnit", error);

    if (!call)
        return NULL;
    sd_bus_message_append(call, "ss", name, mode);
    sd_bus_message_open_container(call, 'a', "(sv)");
    sd_bus_message_append(call, "(sv)(sv)(sv)(sv)(sv)", "Description", "s", description, "Type",
                          "s", "oneshot", "RemainAfterExit", "b", true, "DefaultDependencies", "b",
                          false, "IgnoreOnIsolate", "b", true);
    return call;
}

void sg_append_command(struct slurmguard *guard, sd_bus_message *call, const char *setting,
                       const char *const *argv)
{
    sd_bus_message_open_container(call, 'r', "sv");
    sd_bus_message_append(call, "s", setting);
    sd_bus_message_open_container(call, 'v', "a(sasb)");
    sd_bus_message_open_container(call, 'a', "(sasb)");
    sd_bus_message_open_container(call, 'r', "sasb");
    sd_bus_message_append(call, "s", argv[0]);
    sd_bus_message_open_container(call, 'a', "s");
    for (const char *const *word = argv; *word; word++)
        sd_bus_message_append(call, "s", escape_dollars(guard, *word));
    sd_bus_message_close_container(call);
    /* Whatever its status, the unit stays active, and `systemctl reset-failed` leaves it. */
    sd_bus_message_append(call, "b", true);
    for (int depth = 4; depth > 0; depth--)
        sd_bus_message_close_container(call);
}

bool sg_start_transient_unit(struct slurmguard *guard, sd_bus_message *call, struct sg_error *error)
{
    sd_bus_message_close_container(call);
    sd_bus_message_append(call, "a(sa(sv))", 0);
    return sg_bus_send(guard, call, NULL, error);
}

/* `argv` is what systemd runs: the command, or the program that becomes it. */
static sd_bus_message *new_unit(struct slurmguard *guard, const char *name,
                                const struct sg_command *command, const char *const *argv,
                                const char *output_file, struct sg_error *error)
{
    const char *program = sg_line(guard, command->argv[0]);
    sd_bus_message *call = sg_new_transient_unit(
        guard, name, "fail", sg_text(guard, "Run by slurmguard: %s", program), error);

    if (!call)
        return NULL;
    sg_append_command(guard, call, "ExecStart", argv);
    for (const char *const *variable = command->environment; *variable; variable++)
        sd_bus_message_append(call, "(sv)", "Environment", "as", 1, *variable);
    sd_bus_message_append(call, "(sv)(sv)", "TimeoutStartUSec", "t", command->timeout,
                          "SyslogIdentifier", "s", sg_basename(program));
    if (output_file)
        sd_bus_message_append(call, "(sv)", "StandardOutputFile", "s", output_file);
    return call;
}

/* A task's unit that is stopped leaves nothing behind but this folder, which systemd makes. */
static const char *runtime_folder(struct slurmguard *guard, const char *name)
{
    return sg_text(guard, "/run/%s", name);
}

static const char *command_file(struct slurmguard *guard, const char *name)
{
    return sg_text(guard, "%s/%s.command", guard->run_dir, name);
}

/* For run_once.c. */
static bool store_command(const char *path, const char *const *argv, struct sg_error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
    bool is_stored = fd >= 0;

    /* A short write sets none. */
    errno = is_stored ? ENOSPC : errno;
    for (; is_stored && *argv; argv++)
        is_stored = write(fd, *argv, strlen(*argv) + 1) > (ssize_t)strlen(*argv);
    if (!is_stored)
        sg_explain(error, "cannot write %s: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    return is_stored;
}

bool sg_task_unit_start(struct slurmguard *guard, const char *name,
                        const struct sg_command *command, const char *output_file,
                        struct sg_error *error)
{
    const char *file = command_file(guard, name), *argv[] = {LIBEXEC_DIR "/run-once", file, NULL};
    sd_bus_message *call = store_command(file, command->argv, error)
                               ? new_unit(guard, name, command, argv, output_file, error)
                               : NULL;

    if (call) {
        /* So someone's restart of the unit is a stop, and gives it no other exit status. */
        sd_bus_message_append(call, "(sv)", "Conditions", "a(sbbs)", 1, "ConditionPathExists",
                              false, false, file);
        sd_bus_message_append(call, "(sv)(sv)(sv)", "TimeoutStopUSec", "t", TASK_STOP_TIMEOUT,
                              "RuntimeDirectory", "as", 1, name, "RuntimeDirectoryPreserve", "s",
                              "yes");
        if (sg_start_transient_unit(guard, call, error))
            return true;
    }
    unlink(file);
    return false;
}

bool sg_task_unit_read(struct slurmguard *guard, const char *name, struct sg_task_unit *task,
                       struct sg_error *error)
{
    struct sg_unit unit;

    if (!sg_unit_read(guard, name, &unit, error))
        return false;
    *task = (struct sg_task_unit){
        .state = unit.state == SG_UNIT_CHANGING  ? SG_TASK_RUNNING
                 : unit.state == SG_UNIT_STOPPED ? SG_TASK_ABSENT
                                                 : SG_TASK_ENDED,
        .status = sg_equal(unit.result, "timeout") ? SG_TIMED_OUT : unit.exit_status,
        .pid = unit.pid,
        .started_at = unit.started_at,
        .was_stopped =
            unit.state == SG_UNIT_STOPPED && access(runtime_folder(guard, name), F_OK) == 0,
    };
    return true;
}

void sg_task_unit_remove(struct slurmguard *guard, const char *name)
{
    sg_bus_call(guard, NULL, "StopUnit", NULL, "ss", name, "replace");
    sg_bus_call(guard, NULL, "ResetFailedUnit", NULL, "s", name);
    unlink(command_file(guard, name));
    rmdir(runtime_folder(guard, name));
}

bool sg_any_task_runs(struct slurmguard *guard)
{
    sd_bus_message *reply = NULL;
    bool any = sg_bus_call(guard, NULL, "ListUnitsByPatterns", &reply, "asas", 1, "activating", 1,
                           SG_TASK_UNIT_PREFIX "*") &&
               sd_bus_message_enter_container(reply, 'a', "(ssssssouso)") > 0 &&
               sd_bus_message_at_end(reply, false) == 0;

    sd_bus_message_unref(reply);
    return any;
}

/* A check's name has the process that waits for it. */
static bool is_abandoned(const char *check)
{
    const char *number = check + strlen(SG_CHECK_UNIT_PREFIX);
    uint64_t pid;

    return sg_take_number(&number, INT_MAX, &pid) &&
           !sg_process_read((pid_t)pid, &(struct sg_process){0});
}

/* It needs no file, so it also works while /run/slurmguard is missing or full. */
static bool start_check(struct slurmguard *guard, const char *name,
                        const struct sg_command *command, int output, struct sg_error *error)
{
    struct sg_names abandoned = {0};

    sg_units_loaded(guard, SG_CHECK_UNIT_PREFIX "*", is_abandoned, &abandoned, NULL);
    SG_EACH (check, &abandoned)
        sg_task_unit_remove(guard, *check);

    sd_bus_message *call = new_unit(guard, name, command, command->argv,
                                    sg_text(guard, "/proc/%d/fd/%d", getpid(), output), error);

    /* slurmd -G sets up the cgroup that it runs in. */
    if (call)
        sd_bus_message_append(call, "(sv)(sv)", "Delegate", "b", true, "TimeoutStopUSec", "t",
                              SG_SEC);
    return call && sg_start_transient_unit(guard, call, error);
}

/* A question may get no answer while systemd executes itself again. */
static bool await_check(struct slurmguard *guard, const char *name, sg_usec deadline,
                        struct sg_task_unit *check, struct sg_error *error)
{
    for (uint64_t tries = 0, failures = 0; failures < 2; tries++) {
        failures = sg_task_unit_read(guard, name, check, error) ? 0 : failures + 1;
        if (failures)
            continue;
        if (check->state != SG_TASK_RUNNING || sg_now() > deadline)
            return true;

        struct pollfd ended = {.fd = check->pid ? sg_process_watch(check->pid) : -1,
                               .events = POLLIN};

        sg_bus_close(guard);
        poll(
            &ended, 1,
            (int)((ended.fd < 0 ? sg_back_off(SG_MSEC, 200 * SG_MSEC, tries) : sg_until(deadline)) /
                  SG_MSEC));
        if (ended.fd >= 0)
            close(ended.fd);
    }
    return false;
}

int sg_run_in_unit(struct slurmguard *guard, const struct sg_command *command, const char **output,
                   struct sg_error *error)
{
    const char *name =
        sg_text(guard, SG_CHECK_UNIT_PREFIX "%d-%" PRIu64 ".service", getpid(), sg_now());
    int fd = access(command->argv[0], X_OK) == 0 ? memfd_create("output", MFD_CLOEXEC) : -1;
    int status = SG_SYSTEMD_IS_SILENT;
    struct sg_task_unit check;

    if (fd < 0) {
        sg_explain(error, "cannot run %s: %s", command->argv[0], strerror(errno));
        return SG_NOT_RUN;
    }
    if (start_check(guard, name, command, fd, error) &&
        await_check(guard, name, sg_now() + command->timeout + MARGIN, &check, error)) {
        status = check.state == SG_TASK_RUNNING ? SG_TIMED_OUT : check.status;
        if (status != 0)
            sg_explain_status(guard, command, status, fd, error);
        if (output)
            *output = sg_file_load(guard, sg_text(guard, "/proc/self/fd/%d", fd), NULL);
    }
    sg_task_unit_remove(guard, name);
    close(fd);
    return status;
}
