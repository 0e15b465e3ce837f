/* What can be done behind the fence. Each kind of action is a file here, and a row in table.c. */
#pragma once

#include "host/slurmd.h"
#include "host/units.h"
#include "report/announce.h"
#include "runner/run.h"

/* A plan in the making. */
struct sg_draft {
    bool is_for_later; /* so the jobs that run now do not matter */
    struct sg_actions actions;
    sg_usec length; /* how long its actions may take, such as the units' stop timeouts */

    const char *slurmd_unit; /* "" if no slurmd runs */
    struct sg_slurmd slurmd;
    bool has_slurmd_preflight; /* it is slow, and is made once */
    struct sg_wait slurmd_preflight;
    struct SG_LIST_OF(struct sg_links) links;
};

struct sg_action_type {
    const char *done;    /* "restarted" */
    enum sg_event event; /* when it is done */
    bool needs_idle_node;
    bool meets_only_if_stale; /* it fulfils only --if-stale requests */

    /* Why a request needs no action any more, or NULL. It may have an obstacle of its own. */
    const char *(*reason_to_end)(struct sg_run *run, const struct sg_request *request,
                                 struct sg_wait *wait);
    /* Makes the preflight, and adds the action and whatever follows from it to the draft. */
    bool (*plan)(struct sg_run *run, struct sg_draft *draft, const char *name,
                 struct sg_wait *wait);
    /*
     * Carries the action out, unless that has already happened, and changes the outcome from
     * "planned". If it cannot tell what has happened, it fills `wait` and leaves the outcome.
     */
    void (*begin)(struct sg_run *run, struct sg_action *action, struct sg_wait *wait);
    /* Looks at the action, and not at the node. If it is not over, `cause` says why. */
    enum sg_finding (*verify)(struct sg_run *run, struct sg_action *action, struct sg_error *cause);
    /* Gives it its final outcome, when it is over and the node is well. False to verify again. */
    bool (*conclude)(struct sg_run *run, struct sg_action *action, struct sg_error *cause);
    /* Plans another try of one that has failed, if that is safe now. NULL if there is never one. */
    void (*plan_retry)(struct sg_run *run, struct sg_action *action);
};

extern const struct sg_action_type sg_restart_type, sg_reload_type, sg_task_type, sg_packages_type,
    sg_reboot_type;
const struct sg_action_type *sg_type_of(enum sg_action_kind kind);

/* How long systemd and slurmd each get for what usually takes a moment. */
#define SG_SETTLE_TIME (30 * SG_SEC)

/* Whether systemd is still at work on an action that began within that time. */
static inline bool sg_is_settling(const struct sg_progress *progress)
{
    SG_EACH (action, &progress->plan)
        if (action->outcome == SG_BEGUN && action->finding == SG_UNDER_WAY &&
            (!sg_is_maintenance(action->kind) || action->has_ended))
            return sg_now() < progress->acted_at + SG_SETTLE_TIME;
    return false;
}

/* Looks often at first, since the node is closed meanwhile. */
static inline void sg_look_again_soon(const struct sg_progress *progress, struct sg_wait *wait)
{
    sg_wake_at(wait, sg_now() + sg_min(2 * SG_MSEC + (sg_now() - progress->acted_at) / 16, SG_SEC));
}
