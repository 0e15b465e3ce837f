#include "actions/restart/service.h"

#include "runner/fence.h"
#include "runner/health/health.h"
#include "runner/health/stale.h"
#include "runner/queue.h"
#include "slurm/preflight.h"
#include "systemd/daemons.h"
#include "witness/witness.h"

/* Beyond its stop timeout, a start that takes longer than this counts as failed. */
#define START_TIME (5 * SG_MINUTE)

static bool answers(struct slurmguard *guard, const struct sg_unit *unit)
{
    struct sg_daemons running;
    struct sg_slurmd slurmd;

    return sg_running_slurmds(guard, &running, NULL) &&
           (!sg_find_daemon(&running, unit->name) ||
            (sg_slurmd_describe(guard, unit->name, &slurmd, NULL) &&
             sg_slurmd_reach(guard, &slurmd, NULL)));
}

const char *sg_reason_to_end_restart(struct sg_run *run, const struct sg_request *request,
                                     struct sg_wait *wait)
{
    struct sg_restart_need need = sg_find_restart_need(run->guard, request->name);
    /* A reload is no start: it applies no change of the unit or of its options. */
    bool has_started = need.unit.started_at > request->last_at;

    switch (need.state) {
    case SG_NOT_RUNNING:
        return need.why;
    case SG_NOT_STALE:
        if (request->if_stale)
            return need.why;
        return has_started && answers(run->guard, &need.unit)
                   ? "the unit has been started after the request"
                   : NULL;
    case SG_STAYS_STALE:
        return request->if_stale || has_started
                   ? "a restart has already left it stale in the same way"
                   : NULL;
    case SG_STALE:
        return NULL;
    default:
        sg_wait_for(wait, need.state == SG_CHANGING ? SG_UNIT_BUSY : SG_DOUBT, "%s", need.why);
        return NULL;
    }
}

static bool check_slurmd(struct sg_run *run, const struct sg_draft *draft, struct sg_wait *wait)
{
    struct sg_unit unit;

    if (!sg_unit_read(run->guard, draft->slurmd_unit, &unit, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    if (!sg_start_would_undo_nothing(&draft->slurmd.node, wait) && !sg_takes_risk(run, wait))
        return false;
    /* Without a release, slurmd was not reached, and forcing has already passed over that. */
    if (!sg_preflight_unit(&unit, &wait->cause) ||
        (draft->slurmd.release &&
         !sg_preflight_slurmd(run->guard, &unit, &draft->slurmd, &wait->cause)))
        sg_blocked(wait, SG_PREFLIGHT);
    if (wait->obstacle && !sg_takes_risk(run, wait))
        return false;
    sg_await_next_second(sg_wall_time_of(unit.process_started_at));
    sg_await_next_second(draft->slurmd.node.slurmd_started);
    return true;
}

bool sg_slurmd_passes_preflight(struct sg_run *run, struct sg_draft *draft, struct sg_wait *wait)
{
    struct sg_wait *result = &draft->slurmd_preflight;

    if (!draft->has_slurmd_preflight)
        check_slurmd(run, draft, result);
    draft->has_slurmd_preflight = true;
    return !result->obstacle || sg_wait_for(wait, result->obstacle, "%s", result->cause.text);
}

bool sg_is_left_down(const struct sg_action *action, const struct sg_unit *unit)
{
    if (unit->state != SG_UNIT_STOPPED)
        return unit->state == SG_UNIT_FAILED;
    /*
     * systemd can lose a reloading slurmd, and takes that for a clean exit. A restart may have
     * taken the reload's place by then.
     */
    return unit->active_at < action->down_at || (action->old_pid && unit->exited_by_itself);
}

enum sg_condition sg_verify_unit(struct sg_run *run, struct sg_action *action,
                                 const struct sg_unit *unit, struct sg_error *cause)
{
    if (unit->state == SG_UNIT_CHANGING) {
        sg_usec limit = START_TIME + sg_min(unit->stop_timeout, SG_HOUR);
        sg_usec since = sg_max(sg_max(run->progress.acted_at, action->tried_at), unit->started_at);
        bool hangs = sg_now() > since + limit;

        sg_explain(cause, "systemd is %sstarting or stopping %s", hangs ? "still " : "",
                   unit->name);
        return hangs ? SG_BROKEN : SG_UNDER_WAY;
    }
    if (!sg_is_left_down(action, unit))
        return SG_WELL;
    /* A failed unit looks like a stopped one once it, or the unit that it needs, is reset. */
    if (unit->active_at >= action->down_at)
        action->down_at = sg_now();
    if (!*unit->failed_dependency) {
        sg_explain(cause, "it is not running (systemd's result: %s)", unit->result);
        return SG_WORTH_A_RETRY;
    }
    sg_explain(cause, "it is not running, because it needs %s, which has failed",
               unit->failed_dependency);
    return sg_find_unfinished(&run->progress.plan, unit->failed_dependency) ? SG_KEPT_DOWN
                                                                            : SG_WORTH_A_RETRY;
}

/* An upgrade that is over has left a request that is newer than the process. */
static bool has_upgrade_followed(struct sg_run *run, const struct sg_unit *unit)
{
    if (sg_upgrade_under_way(&(pid_t){0}, NULL))
        return true;

    const struct sg_request *request = sg_load_request(run->guard, unit->name);

    return request && request->last_at > unit->process_started_at;
}

/* Returns the end of the sentence "UNIT restarted: ...". */
static const char *conclude_new_process(struct sg_run *run, struct sg_action *action,
                                        const struct sg_unit *unit,
                                        const struct sg_staleness *staleness)
{
    struct slurmguard *guard = run->guard;
    sg_usec started_at = action->kind == SG_RELOAD ? unit->process_started_at : unit->started_at;
    struct sg_unit_notes notes;

    action->state = SG_DONE;
    action->process_started_at = unit->process_started_at;
    if (!staleness->fingerprint) {
        action->meets_until = started_at;
        return unit->pid ? sg_text(guard, "PID %d is not stale", unit->pid) : "it is not stale";
    }
    /* The request stays, for when that upgrade is over. */
    if (has_upgrade_followed(run, unit))
        return sg_text(guard, "an upgrade has since replaced %s", staleness->file);
    action->stale_files = staleness->fingerprint;
    sg_unit_notes_load(guard, unit->name, &notes);
    /* An upgrade may have passed without a trace. One more restart tells. */
    if (!notes.left_stale)
        return sg_text(guard, "it is stale by now, in %s", staleness->file);
    action->state = SG_GIVEN_UP;
    action->meets_until = started_at;
    return sg_text(guard, "it is still stale, in %s; another restart would not help",
                   staleness->file);
}

bool sg_conclude_unit(struct sg_run *run, struct sg_action *action, const struct sg_unit *unit,
                      bool is_new, struct sg_error *cause)
{
    const char *label = sg_label(run->guard, action->name);
    struct sg_staleness staleness;

    if (unit->state == SG_UNIT_CHANGING || sg_is_left_down(action, unit))
        return sg_fail(cause, "%s has just changed its state", unit->name);
    if (unit->state == SG_UNIT_STOPPED) {
        action->state = SG_STOPPED;
        action->detail = sg_text(run->guard, "%s %s, and stays stopped", label,
                                 action->planned_at ? "was stopped by someone else"
                                                    : "is not running after the node's reboot");
    } else if (is_new) {
        if (!sg_stale_read(run->guard, unit, &staleness, cause))
            return false;
        action->detail = sg_text(run->guard, "%s %s: %s", label, sg_type_of(action->kind)->done,
                                 conclude_new_process(run, action, unit, &staleness));
    }
    return true;
}
