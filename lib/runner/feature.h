/*
 * What a feature gives to the runner, the reports and the commands. These go through the list in
 * verbs/features.c, and name no feature. Each function can be NULL.
 */
#pragma once

#include "runner/actions.h"
#include "runner/checkup.h"
#include "runner/needs.h"
#include "slurm/reservations.h"

typedef bool sg_list_rule(struct sg_run *run, const struct sg_entry *entry,
                          const struct sg_reservations *list, struct sg_wait *wait);

struct sg_feature {
    /* Adds to a new entry what is stored elsewhere: a deadline, a soak, rules that it skips. */
    void (*amend)(struct slurmguard *guard, struct sg_entry *entry);

    /* See sg_order_behind(). */
    const char *(*order_behind)(struct slurmguard *guard, const char *name);

    /* Questions, which change nothing. A "no" fills `wait`. */

    /* For the whole node, by what is stored on it. */
    bool (*allows)(struct slurmguard *guard, struct sg_wait *wait);

    /* For one request at boot, by what is stored: whether it is likely to begin at once. */
    bool (*expects)(struct slurmguard *guard, const struct sg_request *request);

    /*
     * For one version, by what is stored: true, with the reason in `wait`, if the node must not
     * take it. An upgrade then goes on without that group, and any other request waits.
     */
    bool (*bars)(struct slurmguard *guard, const struct sg_version *version, struct sg_wait *wait);
    /* Whether the node should take it before a newer one, once it is not barred. */
    bool (*awaits)(struct slurmguard *guard, const struct sg_version *version);

    /* Adds the updates that no node may have, by what is stored. */
    void (*add_rejected)(struct slurmguard *guard, struct sg_names *updates);

    /* Whether, by that list, one node must be done with it before any other begins. */
    bool (*needs_first_node)(struct slurmguard *guard, const struct sg_entry *entry,
                             const struct sg_reservations *list);

    /* Whether max_concurrent does not apply to it, as long as no node has failed. */
    bool (*needs_no_slot)(struct sg_run *run, const struct sg_entry *entry);

    /*
     * Reviews, in the order in which a request meets them. Each may look afresh and act on what it
     * sees, so no report calls one. It returns true to let the request go on, or fills `wait`.
     */

    /* For one request, at each step of the runner. It fills `entry->own`. */
    bool (*review_entry)(struct sg_run *run, struct sg_entry *entry);

    /* The last part of preflight. */
    bool (*review_closing)(struct sg_run *run, const struct sg_draft *draft,
                           const struct sg_entry *entry, struct sg_wait *wait);

    /* By the list that was just read, before the fence or a gap is made or kept for it. */
    sg_list_rule *review_fence, *review_gap;

    /* The same for the whole node. "Done" lets it go on. */
    enum sg_answer (*review_reserving)(struct slurmguard *guard, const struct sg_reservations *list,
                                       struct sg_error *error);

    /* Behind the fence: takes what the action needs before its effect. */
    enum sg_readiness (*claim)(struct sg_run *run, const struct sg_action *action,
                               struct sg_wait *wait);

    /*
     * From when, by the wall clock, no job may start on the node although others still run; or 0.
     * It is asked at each step of waiting, when the entries have their `deadline`.
     */
    int64_t (*closes_node_at)(struct sg_run *run);

    /* What it finds to do. */

    /* Adds to `scan->needs`, and does with those what `scan->mode` says. */
    void (*scan)(struct slurmguard *guard, struct sg_scan *scan);

    /* Sees the controller's list every ten minutes, also on a node with no request. */
    void (*poll)(struct slurmguard *guard, const struct sg_reservations *list);

    /* Maintenance has ended: requests what that has made necessary. */
    bool (*request_owed)(struct sg_run *run, struct sg_error *error);

    /* What the runner does. */

    /* Nothing can begin, because of `wait`. True if it has made a plan all the same. */
    bool (*while_waiting)(struct sg_run *run, struct sg_wait *wait);
    /* The node is closed after a failure. True if it has added a cure to the plan. */
    bool (*while_failed)(struct sg_run *run, struct sg_wait *wait);
    void (*after_closing)(struct sg_run *run);

    /* Stores what a phase has meant to it, before the progress is stored. */
    bool (*after_phase)(struct sg_run *run, struct sg_error *error);

    /* Before the runner sleeps. True if it needs the runner again, at the time in `wait`. */
    bool (*before_sleep)(struct sg_run *run, struct sg_wait *wait);

    /* For the reports and the commands. */

    /* What it has done about a long wait, or why it has done nothing; or "". */
    const char *(*describe_remedy)(struct sg_run *run);

    /* Asks the controller, and renews what `allows` goes by. */
    void (*refresh)(struct slurmguard *guard);
    void (*add_to_status)(struct slurmguard *guard, struct slurmguard_status *status);
    void (*add_to_fleet)(struct slurmguard *guard, const struct sg_reservations *list,
                         struct slurmguard_fleet *fleet);
    void (*add_to_job)(struct slurmguard *guard, const struct sg_job *job,
                       struct slurmguard_job *shown);
    void (*check)(struct sg_checkup *checkup);

    /* For `accept`: lets the nodes take that update, and adds what it has let through. */
    enum sg_answer (*accept)(struct slurmguard *guard, const struct sg_reservations *list,
                             const char *update, struct sg_names *accepted, struct sg_error *error);

    /* Puts into force the settings that take more than being read. */
    bool (*apply)(struct slurmguard *guard, struct sg_error *error);

    /* For `disable`: removes what the node has left on the controller. */
    void (*withdraw)(struct slurmguard *guard);
};

/* It ends with NULL. */
extern const struct sg_feature *const sg_features[];

/*
 * What a feature keeps between the runner's steps. It begins as zeros, and is lost with the
 * process. NULL in a command, or if memory ran out.
 */
void *sg_state_of(struct sg_run *run, const struct sg_feature *feature, size_t size);
void sg_free_states(struct sg_run *run);

/* Each feature that has this function. */
// NOLINTBEGIN(bugprone-macro-parentheses): it declares the feature.
#define SG_EACH_FEATURE(feature, function)                                                         \
    for (const struct sg_feature *const *feature = sg_features; *feature; feature++)               \
        if ((*feature)->function)
// NOLINTEND(bugprone-macro-parentheses)

static inline enum sg_answer sg_review_reserving(struct slurmguard *guard,
                                                 const struct sg_reservations *list,
                                                 struct sg_error *error)
{
    enum sg_answer answer = SG_ANSWER_DONE;

    SG_EACH_FEATURE (feature, review_reserving)
        answer = answer ? answer : (*feature)->review_reserving(guard, list, error);
    return answer;
}

/* Without its nodes. */
static inline struct slurmguard_job sg_show_job(struct slurmguard *guard, const struct sg_job *job)
{
    struct slurmguard_job shown = {job->id, job->uid, job->end, "", "", ""};

    SG_EACH_FEATURE (feature, add_to_job)
        (*feature)->add_to_job(guard, job, &shown);
    return shown;
}

static inline void sg_refresh_features(struct slurmguard *guard)
{
    SG_EACH_FEATURE (feature, refresh)
        (*feature)->refresh(guard);
}
