#include "rollout/holds/holds.h"

#include "rollout/trials/trial.h"
#include "slurm/controller.h"
#include "slurm/slurmd.h"
#include "state/requests.h"

/* A held runner wakes once a minute, so it sees a release within four. */
#define SOONEST_LOOK (2 * SG_MINUTE)
#define LATEST_LOOK (3 * SG_MINUTE)

struct sg_hold sg_hold_of(struct slurmguard *guard, const struct sg_marker *marker)
{
    return (struct sg_hold){
        .who = sg_name_in_key(guard, marker->key),
        .reason = marker->comment,
        .since = marker->since,
        .until = marker->until,
        .look_at = sg_now() + SOONEST_LOOK + sg_random(LATEST_LOOK - SOONEST_LOOK),
    };
}

void sg_look_for_hold(struct slurmguard *guard)
{
    struct sg_marker_list list;
    struct sg_slurmd slurmd;

    if (!sg_find_own_node(guard, &slurmd) || !sg_peek_markers(guard, &slurmd.address, &list))
        return;
    SG_EACH (marker, &list.markers) {
        if (marker->kind == SG_HOLD_MARKER && marker->covers_node) {
            struct sg_hold hold = sg_hold_of(guard, marker);

            sg_central_hold_save(guard, &hold);
            return;
        }
    }
    if (sg_central_hold_load(guard, &(struct sg_hold){0})) {
        sg_central_hold_save(guard, NULL);
        sg_requests_poke(guard);
    }
}

void sg_refresh_hold(struct slurmguard *guard)
{
    struct sg_hold hold;

    if (sg_central_hold_load(guard, &hold) && sg_now() >= hold.look_at)
        sg_look_for_hold(guard);
}
