/* A reboot through Slurm. */
#include "actions/reboot/reboot.h"

#include "node.h"

#define RESUME_TIMEOUT (10 * SG_MINUTE)

static struct controller *const controller = &node.controller;
static struct maintenance *const reboot = &node.maintenance[REBOOT];

void request_a_reboot(void)
{
    request_maintenance(reboot, false);
}

/* The scan finds it in the end, or the runner after other maintenance. */
void come_to_need_a_reboot(void)
{
    trace("a new kernel is installed");
    node.reboot_need = ++node.reboot_needs;
}

void note_automatic_request(void)
{
    promise(node.reboots_if_needed && node.reboot_needs, "requested a reboot that nobody wants");
    node.requested_for = node.reboot_need;
}

static void issue_reboot(void)
{
    bool stays_away = node.events_left && dice(8) == 0;

    controller->issues_reboot_at = controller->reboot_pending_since = controller->down_since = 0;
    controller->reboot_issued_at = node.now;
    controller->has_changed_reason = controller->is_drained;
    if (strikes(REBOOTS_LOST, EVERYTHING)) {
        trace("the reboot is issued, and lost");
        return;
    }
    count_if(stays_away, "reboot", "the node stays away for days");
    promise(!is_fenced() || controller->fenced_until > node.now + 20 * SG_MINUTE,
            "the fence would not last through the boot");
    if (reboot->request.if_stale)
        node.rebooted_for = node.requested_for;
    reboot_node(stays_away ? 6 * SG_DAY : dice(300) * SG_SEC);
}

void run_reboot(void)
{
    if (controller->issues_reboot_at && !controller->reboot_pending_since) {
        controller->issues_reboot_at = 0;
        end_maintenance(reboot, "has not rebooted");
    } else if (controller->issues_reboot_at && node.now >= controller->issues_reboot_at) {
        issue_reboot();
    } else if (controller->reboot_issued_at &&
               node.now >= controller->reboot_issued_at + RESUME_TIMEOUT) {
        trace("the controller sets the node down: reboot timed out");
        controller->reboot_issued_at = 0;
        controller->down_since = node.now;
        controller->has_timed_out = true;
        if (reboot->is_under_way)
            end_maintenance(reboot, "has not rebooted");
    }
}

sg_usec next_reboot_change(void)
{
    return controller->issues_reboot_at   ? controller->issues_reboot_at
           : controller->reboot_issued_at ? controller->reboot_issued_at + RESUME_TIMEOUT
                                          : SG_FOREVER;
}

/* Any boot meets the request. */
void note_boot(void)
{
    if (reboot->is_under_way || reboot->has_failed)
        end_maintenance(reboot, NULL);
    reboot->successes += reboot->is_requested;
    reboot->is_requested = reboot->is_owed = false;
    forgive_what_is_owed();
    controller->issues_reboot_at = controller->reboot_pending_since = 0;
    if (!node.stays_in_need)
        node.reboot_need = 0;
}

/* actions/reboot/reboot.h */

bool sg_find_reboot_reason(struct slurmguard *guard, const char *program, const char **reason,
                           struct sg_error *error)
{
    *reason = node.reboot_need ? sg_text(guard, "kernel %u", node.reboot_need) : "";
    return survives(SYSTEMD_AWAY, error);
}

const char *sg_find_slurm_server(struct slurmguard *guard)
{
    (void)guard;
    return NULL;
}

bool sg_find_what_is_unfinished(struct slurmguard *guard, const char **what, struct sg_error *error)
{
    *what = strikes(DPKG_BUSY, EVERYTHING) ? "dpkg has not finished" : "";
    if (**what)
        node.seen_unfinished_at = node.now;
    return survives(SYSTEMD_AWAY, error);
}

bool sg_preflight_reboot(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                         struct sg_error *error)
{
    return survives(PREFLIGHT_FAILS, error);
}

bool sg_may_reboot_node(const struct sg_node *seen, struct sg_error *error)
{
    return !seen->down || sg_fail(error, "the node is down");
}

/* No simulated update needs one. */
bool sg_reboot_can_follow(struct slurmguard *guard, struct sg_error *error)
{
    return true;
}

bool sg_order_reboot(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                     struct sg_error *error)
{
    before_effect("the order to reboot");
    if (!travel(CONTROLLER_AWAY, error))
        return false;
    trace("we order a reboot");
    promise(reboot->is_owed, "ordered a reboot twice, or unasked");
    promise(!is_known(controller->down_since), "rebooted a node that the site had set down");
    promise(!reboot->request.if_stale || node.reboot_need != node.rebooted_for,
            "rebooted twice for the same need");
    begin_maintenance(reboot);
    controller->reboot_pending_since = node.now;
    controller->issues_reboot_at = node.now + (dice(4) ? SG_SEC << dice(5) : SG_MSEC);
    after_effect("the order to reboot");
    return travel(REPLIES_LOST, error);
}
