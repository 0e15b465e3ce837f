/* What can be done behind the fence. Each folder of actions/ fills in a struct sg_action_type. */
#pragma once

#include "runner/announce.h"
#include "runner/run.h"
#include "runner/versions.h"
#include "slurm/slurmd.h"
#include "systemd/unit.h"
#include "systemd/units.h"

/* A plan in the making. */
struct sg_draft {
    bool is_for_later; /* so the jobs that run now do not matter */
    struct sg_actions actions;
    const struct sg_entry *maintenance; /* if that is what the actions are for */
    sg_usec length; /* how long its actions may take, such as the units' stop timeouts */

    const char *slurmd_unit; /* "" if no slurmd runs */
    struct sg_slurmd slurmd;
    bool has_slurmd_preflight; /* it is slow, and is made once */
    struct sg_wait slurmd_preflight;
};

enum sg_readiness {
    SG_READY,
    SG_HARMLESS, /* ready, and it only starts what is down, so it needs no gate */
    SG_MADE,     /* it has happened already, and the action's state says so now */
    SG_NOT_YET,  /* it stays planned */
    SG_PUT_OFF,  /* it is not made in this plan */
};

/* What an effect is applied to, as it was last seen. */
union sg_target {
    struct sg_unit unit;
    const char *const *argv;
};

/* Those that are marked with a "?" can be NULL. Whatever returns false fills `wait` or `cause`. */
struct sg_action_type {
    const char *done;    /* "restarted" */
    enum sg_event event; /* when it is done */
    bool needs_idle_node;
    bool meets_only_if_stale; /* it fulfils only --if-stale requests */

    /* ? Why a request needs no action any more, or NULL. It may have an obstacle of its own. */
    const char *(*reason_to_end)(struct sg_run *run, const struct sg_request *request,
                                 struct sg_wait *wait);
    /* ? Does what can be done for a request beside the jobs. Meanwhile it fills `wait`. */
    void (*prepare)(struct sg_run *run, const struct sg_request *request, struct sg_wait *wait);
    /* ? Removes what that has left. */
    void (*clean_up)(struct slurmguard *guard);
    /* ? Adds the versions that the request would bring if it began now. */
    bool (*versions)(struct slurmguard *guard, const struct sg_request *request,
                     struct sg_versions *versions, struct sg_error *error);
    /* ? Whether it would follow behind the fence of maintenance that needs it. With
     * `is_asked`, an administrator has asked for that maintenance and for all that it needs. */
    bool (*could_follow)(struct slurmguard *guard, bool is_asked, struct sg_error *error);
    /* ? Adds the versions of that name which this host knows. False if it knows no such name. */
    bool (*find_known)(struct slurmguard *guard, const char *name, struct sg_names *updates);
    /* ? What the node has lost of the last one, or "". */
    const char *(*find_undone)(struct slurmguard *guard, const struct sg_settings *settings);

    /* Makes the preflight, and adds the action and whatever follows from it to the draft. */
    bool (*plan)(struct sg_run *run, struct sg_draft *draft, const struct sg_entry *entry,
                 struct sg_wait *wait);
    /* Looks whether the effect is still to be made. An earlier process may have been killed. */
    enum sg_readiness (*inspect)(struct sg_run *run, struct sg_action *action,
                                 union sg_target *target, struct sg_wait *wait);
    /* The effect, which only acting.c calls. A failure leaves open whether it has happened. */
    bool (*act)(struct sg_run *run, struct sg_action *action, const union sg_target *target,
                struct sg_wait *wait);
    /* ? Gives one that was put off another state than "not made". */
    void (*leave_untried)(struct sg_action *action, const union sg_target *target);
    /* Follows the action, and not the node. If it is not over, `found` has the cause. */
    enum sg_condition (*verify)(struct sg_run *run, struct sg_action *action,
                                struct sg_wait *found);
    /* Gives it its final state, when it is over and the node is well. False to verify again. */
    bool (*conclude)(struct sg_run *run, struct sg_action *action, struct sg_error *cause);
    /* ? True if it has planned another try of one that is failing. */
    bool (*plan_retry)(struct sg_run *run, struct sg_action *action, struct sg_wait *wait);
};

/* verbs/features.c */
const struct sg_action_type *sg_type_of(enum sg_action_kind kind);

/* acting.c: notes that the effect has been made. Returns "made". */
enum sg_readiness sg_note_begun(struct sg_run *run, struct sg_action *action);

static inline enum sg_readiness sg_not_yet(struct sg_wait *wait, enum sg_obstacle obstacle)
{
    sg_blocked(wait, obstacle);
    return SG_NOT_YET;
}

#define SG_JOB_GOT_IN "a job has started beside it, although the node was closed"

/* How long systemd and slurmd each get for what usually takes a moment. */
#define SG_SETTLE_TIME (30 * SG_SEC)

/* Whether systemd is still at work on an action that began within that time. */
static inline bool sg_is_settling(const struct sg_progress *progress)
{
    SG_EACH (action, &progress->plan)
        if (action->condition == SG_UNDER_WAY && sg_is_unfinished(action) && !sg_is_failing(action))
            return sg_now() < progress->acted_at + SG_SETTLE_TIME;
    return false;
}

/* Looks often at first, since the node is closed meanwhile. */
static inline void sg_look_again_soon(const struct sg_progress *progress, struct sg_wait *wait)
{
    sg_wake_at(wait, sg_now() + sg_min(2 * SG_MSEC + (sg_now() - progress->acted_at) / 16, SG_SEC));
}
