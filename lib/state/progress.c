#include "state/progress.h"

#include "base/file.h"
#include "state/store.h"

static const char *const phases[] = {"waiting", "closing", "acting", "verifying",
                                     "failed",  "opening", NULL};
static const char *const states[] = {"planned", "begun",      "unwell",    "run-failed",
                                     "ended",   "unverified", "done",      "given-up",
                                     "stopped", "not-made",   "cancelled", NULL};
static const char *const gaps[] = {"none", "wanted", "unwanted", NULL};

// clang-format off
static const struct sg_schema action_schema = SG_SCHEMA(3, sg_action,
    SG_WORD_MEMBER(sg_action, kind, sg_kind_words),
    SG_MEMBER(sg_action, SG_STRING, name),
    {"outcome", SG_WORD, offsetof(struct sg_action, state), states, NULL},
    SG_MEMBER(sg_action, SG_STRING, detail),
    SG_MEMBER(sg_action, SG_BOOL, is_propagated),
    SG_MEMBER(sg_action, SG_NUMBER, planned_at),
    SG_MEMBER(sg_action, SG_NUMBER, tried_at),
    SG_MEMBER(sg_action, SG_NUMBER, old_pid),
    SG_MEMBER(sg_action, SG_BOOL, may_be_sent),
    SG_MEMBER(sg_action, SG_NUMBER, failures),
    SG_MEMBER(sg_action, SG_NUMBER, retry_at),
    SG_MEMBER(sg_action, SG_NUMBER, down_at),
    SG_MEMBER(sg_action, SG_NUMBER, id),
    SG_MEMBER(sg_action, SG_STRING, failure),
    SG_MEMBER(sg_action, SG_NAMES, changes),
    SG_MEMBER(sg_action, SG_BOOL, has_met_job),
    SG_MEMBER(sg_action, SG_STRING, old_kernel),
    SG_MEMBER(sg_action, SG_NUMBER, meets_until),
    SG_MEMBER(sg_action, SG_NUMBER, stale_files),
    SG_MEMBER(sg_action, SG_NUMBER, process_started_at));

const struct sg_schema sg_progress_schema = SG_SCHEMA(3, sg_progress,
    SG_WORD_MEMBER(sg_progress, phase, phases),
    SG_MEMBER(sg_progress, SG_STRING, boot_id),
    SG_MEMBER(sg_progress, SG_NUMBER, since),
    SG_MEMBER(sg_progress, SG_NUMBER, planned_at),
    SG_LIST_MEMBER(sg_progress, plan, &action_schema),
    SG_MEMBER(sg_progress, SG_NAMES, owed),
    SG_MEMBER(sg_progress, SG_NUMBER, acted_at),
    SG_MEMBER(sg_progress, SG_BOOL, has_failed),
    SG_MEMBER(sg_progress, SG_BOOL, is_forced),
    SG_MEMBER(sg_progress, SG_STRING, slurmd),
    SG_MEMBER(sg_progress, SG_STRING, address.node),
    SG_MEMBER(sg_progress, SG_STRING, address.host),
    SG_MEMBER(sg_progress, SG_STRING, address.conf),
    SG_MEMBER(sg_progress, SG_STRING, address.library_path),
    SG_MEMBER(sg_progress, SG_NUMBER, address.port),
    SG_MEMBER(sg_progress, SG_NUMBER, health_check_timeout),
    SG_MEMBER(sg_progress, SG_NUMBER, answered_at),
    SG_MEMBER(sg_progress, SG_BOOL, before.down),
    SG_MEMBER(sg_progress, SG_BOOL, before.drained),
    SG_MEMBER(sg_progress, SG_BOOL, before.invalid),
    SG_MEMBER(sg_progress, SG_STRING, before.reason),
    SG_MEMBER(sg_progress, SG_NUMBER, before.slurmd_started),
    SG_MEMBER(sg_progress, SG_NUMBER, before.last_busy),
    SG_MEMBER(sg_progress, SG_BOOL, fence.may_exist),
    SG_MEMBER(sg_progress, SG_BOOL, fence.is_for_maintenance),
    SG_MEMBER(sg_progress, SG_NUMBER, fence.length),
    SG_MEMBER(sg_progress, SG_NUMBER, fence.slots),
    SG_MEMBER(sg_progress, SG_BOOL, fence.may_skip_slot),
    SG_MEMBER(sg_progress, SG_STRING, fence.partitions),
    SG_MEMBER(sg_progress, SG_NUMBER, fence.slot_until),
    SG_WORD_MEMBER(sg_progress, gap, gaps));
// clang-format on

struct sg_action *sg_find_unfinished(const struct sg_actions *plan, const char *name)
{
    struct sg_action *found = NULL;

    SG_EACH (action, plan)
        if (sg_is_unfinished(action) && (name ? sg_equal(action->name, name) : !found))
            found = action;
    return found;
}

struct sg_action *sg_find_running(const struct sg_actions *plan)
{
    SG_EACH (action, plan)
        if (sg_is_maintenance(action->kind) && action->state == SG_BEGUN)
            return action;
    return NULL;
}

static void end_by_boot(struct sg_action *action)
{
    switch (sg_kinds[action->kind].boot) {
    case SG_BOOT_RESTARTS_IT:
        action->kind = SG_RESTART;
        action->state = SG_BEGUN;
        break;
    case SG_BOOT_INTERRUPTS_IT:
        action->state = SG_RUN_FAILED;
        action->failure = "the node crashed or was rebooted before it had ended";
        break;
    case SG_BOOT_FULFILS_IT:
        action->state = SG_UNVERIFIED;
        action->failures = 0;
        break;
    }
}

/* The boot has started every unit anew, which leaves only the verifying. */
static void adapt_to_new_boot(struct sg_progress *progress)
{
    progress->planned_at = progress->answered_at = 0;
    progress->acted_at = sg_now();
    if (progress->phase == SG_ACTING || progress->phase == SG_FAILED)
        progress->phase = SG_VERIFYING;
    SG_EACH (action, &progress->plan) {
        action->planned_at = action->tried_at = action->retry_at = action->down_at = 0;
        action->meets_until = action->process_started_at = 0;
        if (action->state <= SG_UNWELL && progress->phase != SG_CLOSING)
            end_by_boot(action);
    }
}

bool sg_progress_load(struct slurmguard *guard, struct sg_progress *progress,
                      struct sg_error *error)
{
    const char *boot_id = sg_file_load(guard, guard->boot_id_file, NULL);
    const char *path = sg_state_path(guard, "progress");
    bool is_sound = sg_load(guard, path, &sg_progress_schema, progress) != SG_UNREADABLE ||
                    sg_progress_convert(guard, sg_file_load(guard, path, NULL), progress);

    if (boot_id && *progress->boot_id && !sg_equal(progress->boot_id, boot_id))
        adapt_to_new_boot(progress);
    if (boot_id)
        progress->boot_id = boot_id;
    return is_sound || sg_fail(error, "%s cannot be read, so the node may still be reserved", path);
}

bool sg_progress_store(struct slurmguard *guard, const struct sg_progress *progress,
                       struct sg_error *error)
{
    bool is_needed = progress->phase != SG_WAITING || progress->fence.may_exist || progress->gap;

    return sg_save(guard, sg_state_path(guard, "progress"), &sg_progress_schema,
                   is_needed ? progress : NULL, error);
}
