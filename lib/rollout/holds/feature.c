/* Holds: an administrator's pause of all automatic actions, on the node or on the controller. */
#include "runner/feature.h"

#include "rollout/holds/holds.h"

static bool allows(struct slurmguard *guard, struct sg_wait *wait)
{
    struct sg_hold hold;

    if (!sg_hold_load(guard, &hold))
        return true;
    if (hold.until)
        sg_wake_at(wait, sg_now() + (sg_usec)(hold.until - sg_wall_seconds()) * SG_SEC);
    return sg_wait_for(wait, SG_HOLD, "%s", sg_hold_describe(guard, &hold));
}

static bool before_sleep(struct sg_run *run, struct sg_wait *wait)
{
    (void)wait;
    sg_refresh_hold(run->guard);
    return false;
}

/* So that the metrics and the Comment of a busy node tell of it, as `status` does. */
static void poll(struct slurmguard *guard, const struct sg_reservations *list)
{
    if (sg_note_hold(guard, list, NULL) == SG_ANSWER_HELD)
        sg_requests_poke(guard);
}

static void add_to_status(struct slurmguard *guard, struct slurmguard_status *status)
{
    struct slurmguard_hold *shown = sg_allocate(guard, sizeof(*shown));
    struct sg_hold hold;

    if (!shown || !sg_hold_load(guard, &hold))
        return;
    *shown = (struct slurmguard_hold){sg_line(guard, hold.who), sg_line(guard, hold.reason),
                                      hold.since, hold.until, hold.look_at != 0};
    status->hold = shown;
}

static void check(struct sg_checkup *checkup)
{
    struct slurmguard *guard = checkup->guard;
    struct sg_slurmd slurmd;
    struct sg_hold hold;

    sg_look_for_hold(guard);
    if (sg_hold_load(guard, &hold))
        sg_note(checkup, "hold",
                hold.look_at ? sg_text(guard, "%s/central-hold", guard->run_dir)
                             : sg_text(guard, "%s/hold", guard->state_dir),
                hold.look_at && sg_find_own_node(guard, &slurmd)
                    ? sg_text(guard, "Run: slurmguard release --nodes %s", slurmd.address.node)
                    : "Run: slurmguard release",
                "Automatic %s", sg_hold_describe(guard, &hold));
}

const struct sg_feature sg_holds_feature = {
    .allows = allows,
    .review_reserving = sg_note_hold,
    .poll = poll,
    .before_sleep = before_sleep,
    .refresh = sg_look_for_hold,
    .add_to_status = add_to_status,
    .check = check,
};
