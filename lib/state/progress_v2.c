/* Format 2 of the progress file kept the end of maintenance in three members beside the state. */
#include "state/progress.h"

struct old_action {
    bool has_ended;
    uint64_t failed_id;
};

struct old {
    struct SG_LIST_OF(struct old_action) plan;
};

static const struct sg_schema action_schema =
    SG_SCHEMA(2, old_action, SG_MEMBER(old_action, SG_BOOL, has_ended),
              SG_MEMBER(old_action, SG_NUMBER, failed_id));
static const struct sg_schema schema = SG_SCHEMA(2, old, SG_LIST_MEMBER(old, plan, &action_schema));

static enum sg_action_state state_after_end(const struct sg_action *action)
{
    if (*action->failure)
        return SG_RUN_FAILED;
    /* An upgrade that had changed nothing met no request. */
    if (action->kind == SG_PACKAGES && !action->meets_until)
        return SG_NOT_MADE;
    return action->kind == SG_REBOOT ? SG_UNVERIFIED : SG_ENDED;
}

bool sg_progress_from_v2(struct slurmguard *guard, const char *json, struct sg_progress *progress)
{
    struct sg_schema shared = sg_progress_schema;
    struct old old;

    shared.format = 2;
    if (!sg_decode(guard, &schema, json, &old) || !sg_decode(guard, &shared, json, progress))
        return false;

    struct sg_actions stored = progress->plan;

    progress->plan = (struct sg_actions){0};
    for (size_t i = 0; i < old.plan.count; i++) {
        struct sg_action action = stored.at[i], failed = action;

        if (old.plan.at[i].has_ended && sg_is_unfinished(&action))
            action.state = state_after_end(&action);
        /* A new run of a task that had failed took its place, and its count. */
        if (sg_is_maintenance(action.kind) && action.state == SG_PLANNED && action.failures) {
            failed.state = SG_RUN_FAILED;
            failed.id = old.plan.at[i].failed_id;
            failed.failure = *action.failure ? action.failure : "its last run has failed";
            SG_ADD(guard, &progress->plan, &failed);
            action.failures = 0;
        }
        if (action.state <= SG_BEGUN)
            action.failure = "";
        SG_ADD(guard, &progress->plan, &action);
    }
    return true;
}
