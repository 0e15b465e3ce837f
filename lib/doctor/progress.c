/* What is stale or pending, and what holds it up. */
#include "doctor/doctor.h"

#include "runner/run.h"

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
    char remedy[SG_TEXT_MAX];

    SG_FORMAT(remedy, "remove the cause, which journalctl -u %s shows", unit->name);
    if (obstacle == SG_RESTART_FAILED)
        sg_problem(checkup, "restart-failed", unit->file, remedy, "%s", pending->detail);
    else if (sg_obstacles[obstacle].is_fault && checkup->shown.problem_count == 0)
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
    else if (sg_is_incurable(checkup->guard, unit, &staleness))
        sg_note(checkup, "stale", staleness.file, "find what deletes or replaces the file",
                "%s was stale straight after its last restart, so no other is made", unit->name);
    else
        sg_note(checkup, "stale", staleness.file,
                sg_is_scanned(&checkup->settings.units, unit->name)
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
    struct sg_error error = {""};
    struct slurmguard *guard = checkup->guard;
    char text[SG_TEXT_MAX], path[PATH_MAX];
    struct sg_hold hold;

    SG_FORMAT(path, "%s/hold", guard->state_dir);
    if (sg_hold_load(guard, &hold))
        sg_note(checkup, "hold", path, "run: slurmguard release", "%s",
                sg_hold_describe(&hold, text));

    struct slurmguard_status *status = slurmguard_status(guard);

    if (!status) {
        sg_problem(checkup, "restart-blocked", guard->run_dir, "remove the cause",
                   "there is no telling what is pending: %s", error.text);
        return;
    }
    for (size_t i = 0; i < checkup->guarded.count; i++) {
        const struct slurmguard_pending *pending = find_pending(status, checkup->guarded.at[i]);
        struct sg_unit unit;

        if (!sg_unit_read(guard, checkup->guarded.at[i], &unit, &error))
            continue;
        if (pending)
            check_pending(checkup, &unit, pending);
        note_staleness(checkup, &unit, pending);
    }
    slurmguard_status_free(status);
}
