/* What is stale or pending, and what holds it up. */
#include "doctor/doctor.h"

#include "host/stale.h"
#include "report/obstacle.h"
#include "report/status.h"

static enum sg_obstacle obstacle_of(const struct slurmguard_pending *pending)
{
    for (enum sg_obstacle obstacle = SG_CLEAR; obstacle < SG_OBSTACLE_COUNT; obstacle++)
        if (sg_equal(pending->waits_for, sg_obstacles[obstacle].name))
            return obstacle;
    return SG_CLEAR;
}

/* Some faults show only when a restart is tried, or only in the runner's sandbox. */
static void check_pending(struct sg_checkup *checkup, const struct sg_unit *unit,
                          const struct slurmguard_pending *pending)
{
    enum sg_obstacle obstacle = obstacle_of(pending);
    const char *remedy = sg_text(checkup->guard,
                                 "remove the cause, which journalctl -u %s shows; to accept the "
                                 "failure, run: slurmguard cancel %s",
                                 unit->name, unit->name);

    if (obstacle == SG_ACTION_FAILED)
        sg_problem(checkup, "restart-failed", unit->file, remedy, "%s", pending->detail);
    else if (sg_obstacles[obstacle].is_fault && checkup->problem_count == 0)
        sg_problem(checkup, "restart-blocked", unit->file,
                   "remove the cause; the runner tries again within a minute",
                   "the last try at restarting %s met a fault: %s", unit->name, pending->detail);
}

static void note_staleness(struct sg_checkup *checkup, const struct sg_unit *unit,
                           const struct slurmguard_pending *pending)
{
    struct sg_staleness staleness;

    if (!sg_stale_read(checkup->guard, unit, &staleness, NULL) || !staleness.fingerprint)
        return;
    if (pending)
        sg_note(checkup, "stale", staleness.file,
                pending->overdue ? "see overdue_action in slurmguard.conf(5)"
                                 : "none needed; the restart follows when that wait ends",
                "%s is stale, and its %srestart is waiting: %s", unit->name,
                pending->overdue ? "overdue " : "", pending->detail);
    else if (sg_stays_stale(checkup->guard, unit, &staleness))
        sg_note(checkup, "stale", staleness.file, "find what deletes or replaces the file",
                "%s was stale straight after its last restart, so no other is made", unit->name);
    else
        sg_note(checkup, "stale", staleness.file,
                sg_names_has(&checkup->guarded.direct, unit->name)
                    ? "run: slurmguard scan"
                    : "leave it to needrestart or a reboot, or name it in units =",
                "%s is stale, and no restart is pending", unit->name);
}

static const struct slurmguard_pending *find_pending(const struct slurmguard_status *status,
                                                     const char *unit)
{
    for (size_t i = 0; i < status->pending_count; i++)
        if (sg_equal(status->pending[i]->unit, unit))
            return status->pending[i];
    return NULL;
}

void sg_check_progress(struct sg_checkup *checkup)
{
    struct sg_error error;
    struct slurmguard *guard = checkup->guard;

    struct sg_hold hold;

    if (sg_hold_load(guard, &hold))
        sg_note(checkup, "hold", sg_text(guard, "%s/hold", guard->state_dir),
                "run: slurmguard release", "%s", sg_hold_describe(guard, &hold));

    struct slurmguard_status *status = sg_gather_status(guard, &error);

    if (!status) {
        sg_problem(checkup, "restart-blocked", guard->run_dir, "remove the cause",
                   "there is no telling what is pending: %s", error.text);
        return;
    }

    /* A slurmd that is down is known only by what is pending. */
    struct sg_names units = {0};

    sg_names_add_all(guard, &units, &checkup->guarded.all);
    for (size_t i = 0; i < status->pending_count; i++)
        sg_names_add(guard, &units, status->pending[i]->unit);
    SG_EACH (name, &units) {
        const struct slurmguard_pending *pending = find_pending(status, *name);
        struct sg_unit unit;

        if (!sg_unit_read(guard, *name, &unit, &error))
            continue;
        if (pending)
            check_pending(checkup, &unit, pending);
        note_staleness(checkup, &unit, pending);
    }
}
