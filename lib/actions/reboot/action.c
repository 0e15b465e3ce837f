/* A reboot, through Slurm. The fence outlives it, and the next boot verifies the node. */
#include <string.h>

#include "actions/reboot/reboot.h"
#include "base/kernel.h"
#include "runner/health/modules.h"
#include "runner/maintenance.h"
#include "runner/recovery.h"
#include "runner/updates.h"
#include "slurm/controller.h"
#include "state/store.h"

/* The controller orders it within seconds, and gives up after ResumeTimeout. */
#define LONGEST_WAIT SG_HOUR
/* Nothing renews the fence while the node is away, and many boots outlast ResumeTimeout. */
#define BOOT_MARGIN (30 * SG_MINUTE)

#define LOOK_EVERY (10 * SG_MINUTE)

#define CANCEL "slurmguard cancel --reboot"

static const char *reason_to_end(struct sg_run *run, const struct sg_request *request,
                                 struct sg_wait *wait)
{
    (void)wait;
    if (!request->if_stale || run->settings->mistake)
        return NULL;
    return *sg_noted_reboot_need(run->guard) ? sg_why_no_reboot(run->guard, false)
                                             : "none is needed any more";
}

/* RUN_DIR/unfinished: what the last look beside jobs has found. */
struct look {
    sg_usec at;
    const char *unfinished;
};

static const struct sg_schema look_schema =
    SG_SCHEMA(1, look, SG_MEMBER(look, SG_NUMBER, at), SG_MEMBER(look, SG_STRING, unfinished));

/* Preflight would find it only when the jobs have ended, and the site can correct it before. */
static void prepare(struct sg_run *run, const struct sg_request *request, struct sg_wait *wait)
{
    struct slurmguard *guard = run->guard;
    const char *path = sg_run_path(guard, "unfinished");
    struct look look;

    if ((!request->if_stale && !sg_order_behind(guard, request->name)) ||
        sg_work(guard)->verdict != SLURMGUARD_BUSY)
        return;
    sg_load(guard, path, &look_schema, &look);
    if (look.at <= request->last_at ||
        sg_now() > look.at + (*look.unfinished ? SG_SEC : LOOK_EVERY)) {
        look.at = sg_now();
        if (!sg_find_what_is_unfinished(guard, &look.unfinished, NULL))
            return;
        sg_save(guard, path, &look_schema, &look, NULL);
    }
    if (*look.unfinished)
        sg_wait_for(wait, SG_UNFINISHED, "%s", look.unfinished);
}

/* A word for the need, which may come again under a later kernel. */
static const char *name_need(struct slurmguard *guard, const char *kernel)
{
    const char *words[] = {kernel, sg_noted_reboot_need(guard)};

    return sg_text(guard, SG_NEED_PREFIX "%s",
                   sg_hash_words(guard, &(struct sg_names){.count = SG_COUNT(words), .at = words}));
}

/* A reboot that keeps the kernel says nothing about that, so it goes by its order or its need. */
static bool versions(struct slurmguard *guard, const struct sg_request *request,
                     struct sg_versions *found, struct sg_error *error)
{
    const char *kernel, *order = sg_order_behind(guard, request->name);
    struct sg_names words = {0};

    if (!sg_next_kernel(guard, &kernel, error))
        return false;
    if (!sg_equal(kernel, sg_running_kernel(guard)))
        sg_names_add(guard, &words, kernel);
    if (order)
        sg_names_add(guard, &words, order);
    if (words.count == 0 && request->if_stale)
        sg_names_add(guard, &words, name_need(guard, kernel));
    SG_EACH (word, &words)
        SG_ADD(guard, found,
               (&(struct sg_version){
                   request->name, {.count = 1, .at = word}, {.count = 1, .at = word}}));
    return true;
}

static bool is_not_down(const struct sg_node *node, struct sg_wait *wait)
{
    return sg_may_reboot_node(node, &wait->cause) || sg_blocked(wait, SG_PREFLIGHT);
}

static bool is_finished(struct sg_run *run, struct sg_wait *wait)
{
    const char *unfinished;

    if (!sg_find_what_is_unfinished(run->guard, &unfinished, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    return !*unfinished || sg_wait_for(wait, SG_UNFINISHED, "%s", unfinished);
}

static bool plan(struct sg_run *run, struct sg_draft *draft, const struct sg_entry *entry,
                 struct sg_wait *wait)
{
    const char *name = entry->request.name;

    if (!is_not_down(&draft->slurmd.node, wait) ||
        ((entry->request.if_stale || entry->is_ordered) && !is_finished(run, wait)))
        return false;
    if (*draft->slurmd_unit && !sg_preflight_reboot(run->guard, &draft->slurmd, &wait->cause))
        return sg_blocked(wait, SG_PREFLIGHT);
    if (!sg_draft_maintenance(run, draft, name, 0, wait))
        return false;
    draft->actions.at[draft->actions.count - 1].old_kernel = sg_running_kernel(run->guard);
    draft->length = draft->slurmd.site.resume_timeout * SG_SEC + BOOT_MARGIN;
    return true;
}

static bool act(struct sg_run *run, struct sg_action *action, const union sg_target *target,
                struct sg_wait *wait)
{
    struct sg_slurmd slurmd;

    (void)action;
    (void)target;
    if (!sg_slurmd_describe(run->guard, run->progress.slurmd, &slurmd, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    slurmd.address = run->progress.address;
    if (!sg_ask_node(run->guard, &slurmd.address, &slurmd.node, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    if (!is_not_down(&slurmd.node, wait))
        return false;
    if (!sg_prepare_for_fresh_boot(run, &slurmd.node, sg_noted_reboot_need(run->guard),
                                   &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    return sg_order_reboot(run->guard, &slurmd, &wait->cause) || sg_blocked(wait, SG_PREFLIGHT);
}

/* The order shows at the controller, also if this process was killed or got no answer. */
static bool shows_order(const struct sg_progress *progress, const struct sg_node *node)
{
    return node->pending == SG_PENDING_REBOOT ||
           (node->down && !progress->before.down && strstr(node->reason, "reboot timed out"));
}

static enum sg_readiness inspect(struct sg_run *run, struct sg_action *action,
                                 union sg_target *target, struct sg_wait *wait)
{
    struct sg_node node;

    (void)target;
    if (!sg_ask_node(run->guard, &run->progress.address, &node, &wait->cause))
        return sg_not_yet(wait, SG_DOUBT);
    return shows_order(&run->progress, &node) ? sg_note_begun(run, action) : SG_READY;
}

static void explain_failure(const struct sg_node *node, struct sg_error *cause)
{
    if (node->pending == SG_PENDING_REBOOT)
        sg_explain(cause, "Slurm has had the order for an hour, and the node has not rebooted; "
                          "reboot it yourself");
    else if (node->down)
        sg_explain(cause,
                   "the node has not rebooted, and is down (%s); see RebootProgram in slurmd's "
                   "log; to do without the reboot, resume the node and run: " CANCEL,
                   node->reason);
    else
        sg_explain(cause, "the node has not rebooted, and Slurm no longer has the order; to do "
                          "without the reboot, run: " CANCEL);
}

static enum sg_condition verify(struct sg_run *run, struct sg_action *action, struct sg_wait *found)
{
    struct sg_error *cause = &found->cause;
    struct sg_node node;

    if (!sg_restore_drain(run->guard, &run->progress.address, cause))
        return SG_UNKNOWN;
    if (action->state == SG_RUN_FAILED) {
        sg_explain(cause, "%s; to accept that, run: slurmguard cancel --reboot", action->failure);
        return SG_BROKEN;
    }
    /* Loading the progress of an earlier boot has set this, or `cancel` has. */
    if (sg_has_ended(action))
        return SG_WELL;
    if (!sg_ask_node(run->guard, &run->progress.address, &node, cause))
        return SG_UNKNOWN;
    if (node.pending == SG_PENDING_REBOOT && sg_now() < run->progress.acted_at + LONGEST_WAIT) {
        if (action->state == SG_BEGUN)
            action->detail = "Slurm has the order, and is about to reboot the node";
        sg_explain(cause, "Slurm is about to reboot the node");
        return SG_RUNNING;
    }
    explain_failure(&node, cause);
    return SG_BROKEN;
}

static bool conclude(struct sg_run *run, struct sg_action *action, struct sg_error *cause)
{
    /* slurmd may have registered only after verify() had looked. */
    if (!sg_restore_drain(run->guard, &run->progress.address, cause))
        return false;
    action->state = SG_DONE;
    action->detail = "the node has rebooted, and is well";
    /* The node's health is then the outcome of that other action. */
    SG_EACH (other, &run->progress.plan)
        if (sg_is_unfinished(other) && other->condition != SG_WELL)
            action->detail = "the node has rebooted";
    if (!run->settings->maintenance.reboots)
        return true;

    struct sg_reboot_need need = sg_find_reboot_need(run->guard);

    if (need.state == SG_REBOOT_WAS_IN_VAIN) {
        action->state = SG_GIVEN_UP;
        action->detail = sg_text(
            run->guard,
            "the node has rebooted, but still needs a reboot: %s; no other is made for that reason",
            need.why);
    }
    return true;
}

const struct sg_action_type sg_reboot_type = {
    .done = "rebooted",
    .event = SG_EVENT_REBOOTED,
    .needs_idle_node = true,
    .reason_to_end = reason_to_end,
    .prepare = prepare,
    .versions = versions,
    .could_follow = sg_reboot_can_follow,
    .plan = plan,
    .inspect = inspect,
    .act = act,
    .verify = verify,
    .conclude = conclude,
};
