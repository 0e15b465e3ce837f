/* Closing: make the fence, note how the controller sees the node, and look again. */
#include "runner/actions/actions.h"
#include "runner/gate.h"
#include "runner/health.h"

enum sg_phase sg_closing(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_progress *progress = &run->progress;
    bool needs_idle_node = false;

    (void)wait;
    SG_EACH (action, &progress->plan)
        needs_idle_node |= sg_type_of(action->kind)->needs_idle_node;
    if (!sg_close_node(run, needs_idle_node, &progress->before, &run->setback)) {
        if (run->setback.obstacle == SG_NO_SLOT && progress->fence.is_for_maintenance)
            run->no_slot = run->setback;
        return SG_OPENING;
    }
    if (progress->fence.is_for_maintenance && !sg_note_baseline(run, &run->setback))
        return SG_OPENING;
    /* Whoever has asked systemd may drain the node next, before it is verified. */
    progress->before.drained |= run->order.is_intercepted;
    /* A slurmd that has started since the plan was made may show in `before` already. */
    progress->planned_at = sg_now();
    /* Preflight has seen to this, unless slurmd has registered only since. */
    sg_await_next_second(progress->before.slurmd_started);
    return SG_ACTING;
}
