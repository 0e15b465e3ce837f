#include "rollout/holds/holds.h"

#include "config/duration.h"
#include "state/store.h"

// clang-format off
static const struct sg_schema hold_schema = SG_SCHEMA(1, sg_hold,
    SG_MEMBER(sg_hold, SG_STRING, who),
    SG_MEMBER(sg_hold, SG_STRING, reason),
    SG_MEMBER(sg_hold, SG_NUMBER, since),
    SG_MEMBER(sg_hold, SG_NUMBER, until));

static const struct sg_schema central_hold_schema = SG_SCHEMA(1, sg_hold,
    SG_MEMBER(sg_hold, SG_STRING, who),
    SG_MEMBER(sg_hold, SG_STRING, reason),
    SG_MEMBER(sg_hold, SG_NUMBER, since),
    SG_MEMBER(sg_hold, SG_NUMBER, until),
    SG_MEMBER(sg_hold, SG_NUMBER, look_at));
// clang-format on

bool sg_central_hold_load(struct slurmguard *guard, struct sg_hold *hold)
{
    return sg_load(guard, sg_run_path(guard, "central-hold"), &central_hold_schema, hold) ==
           SG_SOUND;
}

void sg_central_hold_save(struct slurmguard *guard, const struct sg_hold *hold)
{
    sg_save(guard, sg_run_path(guard, "central-hold"), &central_hold_schema, hold, NULL);
}

static bool is_in_force(const struct sg_hold *hold)
{
    return hold->until == 0 || hold->until > sg_wall_seconds();
}

bool sg_hold_load(struct slurmguard *guard, struct sg_hold *hold)
{
    enum sg_content content = sg_load(guard, sg_state_path(guard, "hold"), &hold_schema, hold);

    if (content == SG_UNREADABLE) {
        hold->who = "someone";
        hold->reason = sg_text(guard, "%s/hold cannot be read", guard->state_dir);
    }
    /* Release 1.0 stored "infinity" as a date. */
    if (hold->until - hold->since >= (int64_t)(SG_DURATION_ENDLESS / SG_SEC))
        hold->until = 0;
    if (content != SG_ABSENT && is_in_force(hold))
        return true;

    struct sg_hold central;

    /* Nothing refreshes the copy while no request waits. */
    if (!sg_central_hold_load(guard, &central) || !is_in_force(&central) ||
        sg_now() >= central.look_at + 2 * SG_MINUTE)
        return false;
    *hold = central;
    return true;
}

bool sg_hold_save(struct slurmguard *guard, const struct sg_hold *hold, struct sg_error *error)
{
    return sg_save(guard, sg_state_path(guard, "hold"), &hold_schema, hold, error);
}

const char *sg_hold_describe(struct slurmguard *guard, const struct sg_hold *hold)
{
    char date[SG_DATE_MAX];

    return sg_line(guard, sg_text(guard, "restarts are held%s by %s until %s%s%s",
                                  hold->look_at ? " on the controller" : "", hold->who,
                                  hold->until ? sg_date(hold->until, date) : "released",
                                  *hold->reason ? ": " : "", hold->reason));
}
