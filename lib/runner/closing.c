/* Closing: make the fence, note how the controller sees the node, and look again. */
#include "runner/feature.h"
#include "runner/fence.h"
#include "runner/health/health.h"
#include "runner/plan.h"

enum sg_phase sg_closing(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_progress *progress = &run->progress;
    enum sg_action_kind kind = sg_find_unfinished(&progress->plan, NULL)->kind;
    struct sg_wait refusal = {0};

    (void)wait;
    if (!sg_close_node(run, sg_type_of(kind)->needs_idle_node, &progress->before, &refusal) ||
        (progress->fence.is_for_maintenance && !sg_note_baseline(run, &refusal))) {
        sg_put_off(run, kind, &refusal, 0);
        return SG_OPENING;
    }
    SG_EACH_FEATURE (feature, after_closing)
        (*feature)->after_closing(run);
    /* A script that restarts slurmd may drain the node next, which is no failure of ours. */
    progress->before.drained |= run->typed.is_intercepted;
    /* Preflight has seen to this, unless slurmd has registered only since. */
    sg_await_next_second(progress->before.slurmd_started);
    /* A slurmd that has started since the plan was made may show in `before` already. */
    progress->planned_at = sg_now();
    return SG_ACTING;
}
