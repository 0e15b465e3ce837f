#include "host/task_unit.h"

#include <unistd.h>

#include "host/transient.h"
#include "host/unit.h"

#define STOP_TIMEOUT (30 * SG_SEC)

/* A unit that is stopped leaves nothing behind but this folder, which systemd makes in /run. */
static const char *runtime_folder(struct slurmguard *guard, const char *name)
{
    return sg_text(guard, "/run/%s", name);
}

bool sg_task_unit_start(struct slurmguard *guard, const char *name,
                        const struct sg_command *command, const char *output_file,
                        struct sg_error *error)
{
    sd_bus_message *call = sg_new_transient_unit(
        guard, name, "fail",
        sg_text(guard, "Run by slurmguard: %s", sg_line(guard, command->argv[0])), error);

    if (!call)
        return false;
    /* Whatever its status, the unit stays active, and `systemctl reset-failed` leaves it. */
    sg_append_command(guard, call, "ExecStart", command->argv, true);
    sd_bus_message_append(call, "(sv)", "RemainAfterExit", "b", true);
    for (const char *const *variable = command->environment; *variable; variable++)
        sd_bus_message_append(call, "(sv)", "Environment", "as", 1, *variable);
    sd_bus_message_append(call, "(sv)(sv)", "TimeoutStartUSec", "t", command->timeout,
                          "TimeoutStopUSec", "t", STOP_TIMEOUT);
    /* Nobody's restart of the unit runs the command a second time. */
    sd_bus_message_append(call, "(sv)(sv)", "StartLimitBurst", "u", 1, "StartLimitIntervalUSec",
                          "t", SG_FOREVER);
    sd_bus_message_append(call, "(sv)(sv)", "RuntimeDirectory", "as", 1, name,
                          "RuntimeDirectoryPreserve", "s", "yes");
    if (output_file)
        sd_bus_message_append(call, "(sv)", "StandardOutputFile", "s", output_file);
    return sg_start_transient_unit(guard, call, error);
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
