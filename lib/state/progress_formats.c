/* Reading the progress file in its earlier formats. */
#include "state/progress.h"

#include <errno.h>

#include "base/file.h"

/* Format 1 had no phase: its other members imply one. */
struct format_1 {
    const char *slurmd;
    struct sg_address address;
    struct sg_fence fence;
    bool gap;
    struct sg_names units; /* those that must come up again */
    struct sg_names down;
    uint64_t reloaded_pid, failures;
    sg_usec began_at, tried_at, down_at;
};

// clang-format off
static const struct sg_schema schema_1 = SG_SCHEMA(1, format_1,
    SG_MEMBER(format_1, SG_STRING, slurmd),
    SG_MEMBER(format_1, SG_STRING, address.node),
    SG_MEMBER(format_1, SG_STRING, address.host),
    SG_MEMBER(format_1, SG_STRING, address.conf),
    SG_MEMBER(format_1, SG_STRING, address.library_path),
    SG_MEMBER(format_1, SG_NUMBER, address.port),
    SG_MEMBER_AS("fenced", format_1, SG_BOOL, fence.may_exist),
    SG_MEMBER_AS("fence_length", format_1, SG_NUMBER, fence.length),
    SG_MEMBER_AS("slot_until", format_1, SG_NUMBER, fence.slot_until),
    SG_MEMBER(format_1, SG_BOOL, gap),
    SG_MEMBER(format_1, SG_NAMES, units),
    SG_MEMBER(format_1, SG_NAMES, down),
    SG_MEMBER(format_1, SG_NUMBER, reloaded_pid),
    SG_MEMBER(format_1, SG_NUMBER, failures),
    SG_MEMBER(format_1, SG_NUMBER, began_at),
    SG_MEMBER(format_1, SG_NUMBER, tried_at),
    SG_MEMBER(format_1, SG_NUMBER, down_at));
// clang-format on

static struct sg_action action_on(const struct format_1 *old, const char *unit)
{
    bool is_down = sg_names_has(&old->down, unit);
    /* If none was down, the failure was a slurmd that did not answer. */
    bool has_failed = old->down.count ? is_down : sg_equal(unit, old->slurmd);

    return (struct sg_action){
        .kind = old->reloaded_pid ? SG_RELOAD : SG_RESTART,
        .name = unit,
        .state = SG_BEGUN,
        .detail = "",
        /* The file does not say which were asked for. A request that is not met stays. */
        .is_propagated = true,
        .planned_at = old->began_at,
        .tried_at = old->began_at,
        .old_pid = old->reloaded_pid,
        .failures = has_failed ? old->failures : 0,
        .down_at = is_down ? old->down_at : 0,
    };
}

static bool convert_format_1(struct slurmguard *guard, const char *json,
                             struct sg_progress *progress)
{
    struct format_1 old;

    if (!sg_decode(guard, &schema_1, json, &old))
        return false;

    /* An empty file stood for the boot id. */
    bool has_booted = !sg_file_load(guard, sg_text(guard, "%s/this-boot", guard->run_dir), NULL) &&
                      errno == ENOENT;

    *progress = (struct sg_progress){
        .phase = old.units.count       ? SG_VERIFYING
                 : old.fence.may_exist ? SG_OPENING
                                       : SG_WAITING,
        .boot_id = has_booted ? "an earlier boot" : "",
        .since = has_booted || !old.began_at ? sg_wall_seconds() : sg_wall_time_of(old.began_at),
        .planned_at = old.began_at,
        .acted_at = old.tried_at,
        .has_failed = old.failures > 0,
        .slurmd = old.slurmd,
        .address = old.address,
        .health_check_timeout = SG_MINUTE,
        /* Nobody noted it, so neither counts as new. */
        .before = {.down = true, .drained = true, .reason = ""},
        .fence = old.fence,
        .gap = old.gap ? SG_GAP_WANTED : SG_NO_GAP,
    };
    progress->fence.slots = old.fence.slot_until != 0;
    SG_EACH (unit, &old.units) {
        struct sg_action action = action_on(&old, *unit);

        SG_ADD(guard, &progress->plan, &action);
    }
    return true;
}

/* Format 2 kept the end of maintenance in members beside the state. */
struct old_action {
    bool has_ended;
    uint64_t failed_id;
};

struct format_2 {
    struct SG_LIST_OF(struct old_action) plan;
};

static const struct sg_schema action_schema =
    SG_SCHEMA(2, old_action, SG_MEMBER(old_action, SG_BOOL, has_ended),
              SG_MEMBER(old_action, SG_NUMBER, failed_id));
static const struct sg_schema schema_2 =
    SG_SCHEMA(2, format_2, SG_LIST_MEMBER(format_2, plan, &action_schema));

static enum sg_action_state state_after_end(const struct sg_action *action)
{
    if (*action->failure)
        return SG_RUN_FAILED;
    /* An upgrade that had changed nothing met no request. */
    if (action->kind == SG_PACKAGES && !action->meets_until)
        return SG_NOT_MADE;
    return action->kind == SG_REBOOT ? SG_UNVERIFIED : SG_ENDED;
}

static bool convert_format_2(struct slurmguard *guard, const char *json,
                             struct sg_progress *progress)
{
    struct sg_schema shared = sg_progress_schema;
    struct format_2 old;

    shared.format = 2;
    if (!sg_decode(guard, &schema_2, json, &old) || !sg_decode(guard, &shared, json, progress))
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

bool sg_progress_convert(struct slurmguard *guard, const char *json, struct sg_progress *progress)
{
    return convert_format_2(guard, json, progress) || convert_format_1(guard, json, progress);
}
