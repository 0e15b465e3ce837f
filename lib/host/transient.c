#include "host/transient.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "host/unit.h"

/* What systemd may take beyond the command's own timeout, to start it and to kill it. */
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
    sd_bus_message_append(call, "(sv)(sv)(sv)", "Description", "s", description, "Type", "s",
                          "oneshot", "DefaultDependencies", "b", false);
    return call;
}

void sg_append_command(struct slurmguard *guard, sd_bus_message *call, const char *setting,
                       const char *const *argv, bool may_fail)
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
    sd_bus_message_append(call, "b", may_fail);
    for (int depth = 4; depth > 0; depth--)
        sd_bus_message_close_container(call);
}

bool sg_start_transient_unit(struct slurmguard *guard, sd_bus_message *call, struct sg_error *error)
{
    sd_bus_message_close_container(call);
    sd_bus_message_append(call, "a(sa(sv))", 0);
    return sg_bus_send(guard, call, NULL, error);
}

static bool start(struct slurmguard *guard, const char *name, const struct sg_command *command,
                  int output, struct sg_error *error)
{
    sd_bus_message *call = sg_new_transient_unit(
        guard, name, "fail",
        sg_text(guard, "Check by slurmguard: %s", sg_basename(command->argv[0])), error);

    if (!call)
        return false;
    /* Its exit status is an answer, which systemd should not log as a failure. */
    sg_append_command(guard, call, "ExecStart", command->argv, true);
    for (const char *const *variable = command->environment; *variable; variable++)
        sd_bus_message_append(call, "(sv)", "Environment", "as", 1, *variable);
    sd_bus_message_append(call, "(sv)(sv)", "TimeoutStartUSec", "t", command->timeout,
                          "TimeoutStopUSec", "t", SG_SEC);
    sd_bus_message_append(call, "(sv)", "StandardOutputFile", "s",
                          sg_text(guard, "/proc/%d/fd/%d", getpid(), output));
    /* The unit lasts as long as our connection, whatever becomes of us or of it. */
    sd_bus_message_append(call, "(sv)(sv)", "AddRef", "b", true, "CollectMode", "s",
                          "inactive-or-failed");
    /* slurmd -G sets up the cgroup that it runs in. */
    sd_bus_message_append(call, "(sv)", "Delegate", "b", true);
    return sg_start_transient_unit(guard, call, error);
}

static void await_process(pid_t pid, sg_usec deadline, uint64_t earlier_tries)
{
    struct pollfd ended = {.fd = pid ? sg_process_watch(pid) : -1, .events = POLLIN};
    sg_usec pause =
        ended.fd < 0 ? sg_back_off(SG_MSEC, 200 * SG_MSEC, earlier_tries) : sg_until(deadline);

    poll(&ended, 1, (int)(pause / SG_MSEC));
    if (ended.fd >= 0)
        close(ended.fd);
}

static bool await_unit(struct slurmguard *guard, const char *name, sg_usec deadline,
                       struct sg_unit *unit, struct sg_error *error)
{
    for (uint64_t tries = 0; sg_unit_read(guard, name, unit, error); tries++) {
        if (unit->state != SG_UNIT_CHANGING || sg_now() > deadline)
            return true;
        await_process(unit->pid, deadline, tries);
    }
    return false;
}

int sg_run_in_unit(struct slurmguard *guard, const struct sg_command *command, const char **output,
                   struct sg_error *error)
{
    const char *name =
        sg_text(guard, SG_CHECK_UNIT_PREFIX "%d-%" PRIu64 ".service", getpid(), sg_now());
    int fd = access(command->argv[0], X_OK) == 0 ? memfd_create("output", MFD_CLOEXEC) : -1;
    int status = SG_NOT_RUN;
    struct sg_unit unit;

    if (fd < 0) {
        sg_explain(error, "cannot run %s: %s", command->argv[0], strerror(errno));
        return SG_NOT_RUN;
    }
    if (start(guard, name, command, fd, error) &&
        await_unit(guard, name, sg_now() + command->timeout + MARGIN, &unit, error)) {
        status = unit.state == SG_UNIT_CHANGING || sg_equal(unit.result, "timeout")
                     ? SG_TIMED_OUT
                     : unit.exit_status;
        if (status != 0)
            sg_explain_status(guard, command, status, fd, error);
        if (output)
            *output = sg_file_load(guard, sg_text(guard, "/proc/self/fd/%d", fd), NULL);
    }
    close(fd);
    sg_bus_close(guard);
    return status;
}
