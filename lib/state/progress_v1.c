/* Format 1 of the progress file had no phase: its other members imply one. */
#include "state/progress.h"

#include <errno.h>

#include "base/file.h"

struct old {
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
static const struct sg_schema schema = SG_SCHEMA(1, old,
    SG_MEMBER(old, SG_STRING, slurmd),
    SG_MEMBER(old, SG_STRING, address.node),
    SG_MEMBER(old, SG_STRING, address.host),
    SG_MEMBER(old, SG_STRING, address.conf),
    SG_MEMBER(old, SG_STRING, address.library_path),
    SG_MEMBER(old, SG_NUMBER, address.port),
    SG_MEMBER_AS("fenced", old, SG_BOOL, fence.may_exist),
    SG_MEMBER_AS("fence_length", old, SG_NUMBER, fence.length),
    SG_MEMBER_AS("slot_until", old, SG_NUMBER, fence.slot_until),
    SG_MEMBER(old, SG_BOOL, gap),
    SG_MEMBER(old, SG_NAMES, units),
    SG_MEMBER(old, SG_NAMES, down),
    SG_MEMBER(old, SG_NUMBER, reloaded_pid),
    SG_MEMBER(old, SG_NUMBER, failures),
    SG_MEMBER(old, SG_NUMBER, began_at),
    SG_MEMBER(old, SG_NUMBER, tried_at),
    SG_MEMBER(old, SG_NUMBER, down_at));
// clang-format on

static struct sg_action action_on(const struct old *old, const char *unit)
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

bool sg_progress_from_v1(struct slurmguard *guard, const char *json, struct sg_progress *progress)
{
    struct old old;

    if (!sg_decode(guard, &schema, json, &old))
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
