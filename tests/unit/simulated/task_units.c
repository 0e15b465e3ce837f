#include "actions/packages/download.h"
#include "node.h"

static struct task_unit *find_unit(const char *name)
{
    EACH (unit, node.task_units)
        if (sg_equal(unit->name, name))
            return unit;
    return NULL;
}

static bool is_running(const struct task_unit *unit)
{
    return unit->shown.state == SG_TASK_RUNNING;
}

static void end_command(struct task_unit *unit)
{
    struct maintenance *maintenance = unit->maintenance;
    int status = unit->shown.status;
    bool was_unverified = node.is_unverified;

    trace("%s ends with %d", unit->name, status);
    unit->shown.state = SG_TASK_ENDED;
    unit->shown.pid = 0;
    if (!maintenance)
        return;
    end_maintenance(maintenance, status == 1              ? "exit status 1"
                                 : status == SG_NOT_RUN   ? "signal"
                                 : status == SG_TIMED_OUT ? "timeout"
                                                          : NULL);
    maintenance->successes += status == 0;
    if (maintenance != &node.maintenance[PACKAGES])
        end_task();
    else if (status == 0)
        end_install();
    if (status == 0)
        note_success();
    /* It has changed nothing. */
    if (status == SG_PACKAGES_NOTHING || status == SG_PACKAGES_NOT_NOW) {
        maintenance->is_unchecked = false;
        node.is_unverified = was_unverified;
    }
}

static void remove_unit(struct task_unit *unit, const char *cause)
{
    if (is_running(unit) && unit->maintenance)
        end_maintenance(unit->maintenance, cause);
    *unit = (struct task_unit){0};
}

void run_task_units(void)
{
    EACH (unit, node.task_units)
        if (is_running(unit) && node.now >= unit->ends_at)
            end_command(unit);
}

sg_usec next_task_unit_change(void)
{
    sg_usec next = SG_FOREVER;

    EACH (unit, node.task_units)
        if (is_running(unit))
            next = sg_min(next, unit->ends_at);
    return next;
}

void stop_a_task_unit(void)
{
    EACH (unit, node.task_units) {
        if (!is_running(unit))
            continue;
        trace("the administrator stops %s", unit->name);
        if (unit->maintenance)
            node.stopped_unit = *unit;
        remove_unit(unit, "someone has stopped it");
    }
}

void lose_task_units(void)
{
    node.stopped_unit = (struct task_unit){0};
    EACH (unit, node.task_units) {
        count_if(is_running(unit) && unit->maintenance, "reboot", "during maintenance");
        remove_unit(unit, "crashed");
    }
}

/* systemd/task_unit.h */

bool sg_task_unit_start(struct slurmguard *guard, const char *name,
                        const struct sg_command *command, const char *output_file,
                        struct sg_error *error)
{
    before_effect("starting a command");
    if (!survives(SYSTEMD_AWAY, error))
        return false;
    if (find_unit(name))
        return sg_fail(error, "the unit exists");

    struct task_unit *unit = find_unit("");
    int status;

    promise(unit && SG_COPY(unit->name, name), "left many units behind");
    if (!unit)
        return false;
    trace("we start %s", name);
    if (sg_equal(name, SG_DOWNLOAD_UNIT)) {
        status = begin_download();
    } else if (sg_ends_with(command->argv[0], "/packages")) {
        unit->maintenance = &node.maintenance[PACKAGES];
        status = begin_install();
    } else {
        unit->maintenance =
            maintenance_named(sg_text(guard, "%c.task", name[strlen(SG_TASK_UNIT_PREFIX)]));
        status = begin_task(unit->maintenance, name);
    }
    unit->shown = (struct sg_task_unit){SG_TASK_RUNNING, status, 1000, sg_now(), false};
    unit->ends_at = node.now + (status == SG_TIMED_OUT ? command->timeout : SG_MSEC << dice(17));
    after_effect("starting a command");
    return survives(SYSTEMD_AWAY, error);
}

bool sg_task_unit_read(struct slurmguard *guard, const char *name, struct sg_task_unit *task,
                       struct sg_error *error)
{
    if (!survives(SYSTEMD_AWAY, error))
        return false;

    const struct task_unit *unit = find_unit(name);

    *task = unit ? unit->shown : (struct sg_task_unit){.state = SG_TASK_ABSENT};
    task->was_stopped = !unit && sg_equal(node.stopped_unit.name, name);
    if (task->state != SG_TASK_ENDED)
        task->status = SG_NOT_RUN;
    return true;
}

void sg_task_unit_remove(struct slurmguard *guard, const char *name)
{
    before_effect("removing a unit");

    struct task_unit *unit = survives(SYSTEMD_AWAY, NULL) ? find_unit(name) : NULL;

    if (unit) {
        promise(!is_running(unit) || !unit->maintenance, "killed a command of our own");
        remove_unit(unit, NULL);
    }
    after_effect("removing a unit");
}

bool sg_any_task_runs(struct slurmguard *guard)
{
    EACH (unit, node.task_units)
        if (is_running(unit) && unit->maintenance)
            return true;
    return false;
}
