/* What is stale or pending, and what holds it up. */
#include "doctor/doctor.h"

#include "report/report.h"
#include "runner/health/stale.h"
#include "runner/obstacle.h"
#include "state/kinds.h"

/* Some faults show only when a restart is tried, or only in the runner's sandbox. */
static void check_pending(struct sg_checkup *checkup, const struct sg_unit *unit,
                          const struct slurmguard_pending *pending)
{
    enum sg_obstacle obstacle = sg_obstacle_named(pending->waits_for);
    const char *remedy = sg_text(checkup->guard,
                                 "Correct the fault that journalctl -u %s shows. To accept the "
                                 "failure instead, run: slurmguard cancel %s",
                                 unit->name, unit->name);

    if (obstacle == SG_ACTION_FAILED)
        sg_problem(checkup, "restart-failed", unit->file, remedy, "%s needs your attention: %s",
                   unit->name, pending->detail);
    else if (sg_obstacles[obstacle].is_fault && checkup->problem_count == 0)
        sg_problem(checkup, "restart-blocked", unit->file,
                   SG_REMOVE_CAUSE " slurmguard tries again within a minute.",
                   "slurmguard could not restart %s when it last tried: %s", unit->name,
                   pending->detail);
}

static void check_maintenance(struct sg_checkup *checkup, const struct slurmguard_pending *pending)
{
    struct slurmguard *guard = checkup->guard;
    enum sg_obstacle obstacle = sg_obstacle_named(pending->waits_for);
    const char *option = pending->task ? sg_text(guard, "task %s", pending->task) : pending->action;

    if (obstacle == SG_ACTION_FAILED)
        sg_problem(checkup, "maintenance-failed", sg_text(guard, "%s/progress", guard->state_dir),
                   sg_text(guard,
                           "Correct the fault. To accept the failure and open the node, run: "
                           "slurmguard cancel --%s",
                           option),
                   "The node is closed to jobs, because %s", pending->detail);
    else if (sg_obstacles[obstacle].is_fault && checkup->problem_count == 0)
        sg_problem(checkup, "maintenance-blocked", guard->config_file,
                   sg_text(guard,
                           SG_REMOVE_CAUSE
                           " To withdraw the request instead, run: slurmguard cancel --%s",
                           option),
                   "slurmguard could not begin %s when it last tried: %s",
                   sg_subject(guard, sg_kind_of(pending->unit), pending->unit), pending->detail);
}

/* Why a stale unit stays so. One that only waits for its turn is no finding; status shows it. */
enum cause {
    OVERDUE,
    STALE_AGAIN,
    NOT_SCANNED_YET,
    NEVER_SCANNED,
    CAUSE_COUNT
};

static const struct {
    const char *effect, *remedy;
} causes[CAUSE_COUNT] = {
    [OVERDUE] = {"The restart has waited for longer than overdue_after.",
                 "Drain the node, or see overdue_action in slurmguard.conf(5)."},
    [STALE_AGAIN] =
        {"That was so straight after the last restart, so slurmguard does not try another.",
         "Find what deletes or replaces this file, stop that, and run: slurmguard request UNIT"},
    [NOT_SCANNED_YET] = {"No restart is pending.", "Run: slurmguard scan"},
    [NEVER_SCANNED] = {"No restart is pending, and the hourly scan will not request one.",
                       "Reboot the node, or run for each service: slurmguard request UNIT"},
};

struct stale_units {
    struct sg_names names;
    const char *file; /* one that makes the first stale */
};

static void add_if_stale(struct sg_checkup *checkup, const struct sg_unit *unit,
                         const struct slurmguard_pending *pending,
                         struct stale_units by_cause[CAUSE_COUNT])
{
    struct sg_restart_need need = sg_find_restart_need(checkup->guard, unit->name);

    if ((pending && !pending->overdue) || (need.state != SG_STALE && need.state != SG_STAYS_STALE))
        return;

    enum cause cause = pending                                              ? OVERDUE
                       : need.state == SG_STAYS_STALE                       ? STALE_AGAIN
                       : sg_names_has(&checkup->guarded.direct, unit->name) ? NOT_SCANNED_YET
                                                                            : NEVER_SCANNED;

    if (by_cause[cause].names.count == 0)
        by_cause[cause].file = need.staleness.file;
    sg_names_add(checkup->guard, &by_cause[cause].names, unit->name);
}

static void note_stale(struct sg_checkup *checkup, enum cause cause,
                       const struct stale_units *stale)
{
    if (stale->names.count)
        sg_note(checkup, "stale", stale->file, causes[cause].remedy,
                "%s still %s a program or library that was replaced. %s",
                sg_enumerate(checkup->guard, &stale->names),
                stale->names.count == 1 ? "uses" : "use", causes[cause].effect);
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

    struct slurmguard_status *status = sg_gather_status(guard, &error);

    if (!status) {
        sg_problem(checkup, "restart-blocked", guard->run_dir, SG_REMOVE_CAUSE,
                   "doctor cannot tell which restarts are pending: %s", error.text);
        return;
    }

    /* A slurmd that is down is known only by what is pending. */
    struct sg_names units = {0};
    struct stale_units stale[CAUSE_COUNT] = {0};

    sg_names_add_all(guard, &units, &checkup->guarded.all);
    for (size_t i = 0; i < status->pending_count; i++) {
        if (sg_is_maintenance(sg_kind_of(status->pending[i]->unit)))
            check_maintenance(checkup, status->pending[i]);
        else
            sg_names_add(guard, &units, status->pending[i]->unit);
    }
    SG_EACH (name, &units) {
        const struct slurmguard_pending *pending = find_pending(status, *name);
        struct sg_unit unit;

        if (!sg_unit_read(guard, *name, &unit, &error))
            continue;
        if (pending)
            check_pending(checkup, &unit, pending);
        add_if_stale(checkup, &unit, pending, stale);
    }
    for (enum cause cause = OVERDUE; cause < CAUSE_COUNT; cause++)
        note_stale(checkup, cause, &stale[cause]);
}
