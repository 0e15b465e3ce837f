/* Acting: the one executor. It takes the next action of the plan through the gate to its effect. */
#include "runner/feature.h"
#include "runner/fence.h"
#include "runner/plan.h"

static struct sg_action *next_planned(const struct sg_actions *plan)
{
    SG_EACH (action, plan)
        if (action->state == SG_PLANNED)
            return action;
    return NULL;
}

/* One that hangs holds up the next for a while, but not for good. */
static bool have_earlier_settled(struct sg_run *run, struct sg_wait *wait)
{
    SG_EACH (action, &run->progress.plan) {
        if (action->state != SG_BEGUN || action == sg_find_running(&run->progress.plan))
            continue;
        action->condition = sg_type_of(action->kind)->verify(run, action, wait);
        if (sg_is_settling(&run->progress)) {
            sg_look_again_soon(&run->progress, wait);
            return sg_blocked(wait, SG_UNIT_BUSY);
        }
    }
    return true;
}

enum sg_readiness sg_note_begun(struct sg_run *run, struct sg_action *action)
{
    /* A new run takes the place of one that has failed. */
    SG_EACH (other, &run->progress.plan)
        if (sg_is_unfinished(other) && sg_equal(other->name, action->name))
            other->state = SG_NOT_MADE;
    action->state = SG_BEGUN;
    run->progress.acted_at = sg_now();
    return SG_MADE;
}

static enum sg_readiness try_effect(struct sg_run *run, struct sg_action *action,
                                    union sg_target *target, struct sg_wait *wait)
{
    const struct sg_action_type *type = sg_type_of(action->kind);
    enum sg_readiness readiness = type->inspect(run, action, target, wait);

    SG_EACH_FEATURE (feature, claim)
        if (readiness == SG_READY)
            readiness = (*feature)->claim(run, action, wait);
    if (readiness == SG_READY)
        readiness = sg_pass_gate(run, action, wait);
    if (readiness != SG_READY && readiness != SG_HARMLESS)
        return readiness;
    if (type->act(run, action, target, wait))
        return sg_note_begun(run, action);

    struct sg_wait refusal = *wait;

    /* Only the answer may have been lost. */
    readiness = type->inspect(run, action, target, wait);
    if (readiness == SG_MADE || readiness == SG_NOT_YET)
        return readiness;
    *wait = refusal;
    return SG_PUT_OFF;
}

static void execute(struct sg_run *run, struct sg_action *action, struct sg_wait *wait)
{
    const struct sg_action_type *type = sg_type_of(action->kind);
    struct sg_wait met = {0};
    union sg_target target;
    enum sg_readiness readiness = try_effect(run, action, &target, &met);

    if (readiness == SG_NOT_YET)
        *wait = met;
    if (readiness != SG_PUT_OFF)
        return;
    sg_put_off(run, action->kind, &met, 0);
    action->state = SG_NOT_MADE;
    if (type->leave_untried)
        type->leave_untried(action, &target);
}

enum sg_phase sg_acting(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_action *action = next_planned(&run->progress.plan);

    if (action && have_earlier_settled(run, wait))
        execute(run, action, wait);
    return next_planned(&run->progress.plan) ? SG_ACTING : SG_VERIFYING;
}
