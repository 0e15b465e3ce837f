/* Acting: begin each action of the plan in its turn, one in a step. */
#include "runner/actions/actions.h"

static struct sg_action *next_planned(const struct sg_actions *plan)
{
    SG_EACH (action, plan)
        if (action->outcome == SG_PLANNED)
            return action;
    return NULL;
}

/* One that hangs holds up the next for a while, but not for good. */
static bool have_earlier_settled(struct sg_run *run, struct sg_wait *wait)
{
    SG_EACH (action, &run->progress.plan) {
        if (action->outcome != SG_BEGUN || sg_is_maintenance(action->kind))
            continue;
        action->finding = sg_type_of(action->kind)->verify(run, action, &wait->cause);
        if (sg_is_settling(&run->progress)) {
            sg_look_again_soon(&run->progress, wait);
            return sg_blocked(wait, SG_UNIT_BUSY);
        }
    }
    return true;
}

enum sg_phase sg_acting(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_action *action = next_planned(&run->progress.plan);

    if (action && have_earlier_settled(run, wait))
        sg_type_of(action->kind)->begin(run, action, wait);
    return next_planned(&run->progress.plan) ? SG_ACTING : SG_VERIFYING;
}
