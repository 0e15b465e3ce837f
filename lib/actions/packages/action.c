/* The guarded packages are downloaded while the node is open, and installed behind the fence. */
#include "actions/packages/download.h"
#include "actions/packages/feature.h"
#include "runner/maintenance.h"
#include "runner/plan.h"
#include "runner/queue.h"
#include "runner/updates.h"

#define FIRST_RETRY (5 * SG_SEC)
#define LAST_RETRY (10 * SG_MINUTE)

/* Each scan that finds an update renews the request, and so has the download repeated. */
static bool is_for(const struct sg_download *download, const struct sg_request *request)
{
    return download->unit.state == SG_TASK_ENDED && !download->is_outdated &&
           download->unit.started_at >= request->last_at;
}

static const char *reason_to_end(struct sg_run *run, const struct sg_request *request,
                                 struct sg_wait *wait)
{
    struct sg_download download;

    if (run->settings->mistake)
        sg_wait_for(wait, SG_BAD_CONFIG, "%s", run->settings->mistake);
    else if (!sg_may_upgrade(run->guard, run->settings))
        return "no package is guarded";
    else if (sg_download_read(run->guard, &download, NULL) && is_for(&download, request) &&
             download.unit.status == SG_PACKAGES_NOTHING)
        return *download.line ? download.line : "none has an update";
    return NULL;
}

/* A refusal can last for weeks. Only an obstacle to a reboot may end unnoticed. */
static sg_usec retry_pause(const struct sg_run *run, const struct sg_request *request, int status)
{
    if (status == SG_PACKAGES_REFUSED && !run->settings->maintenance.reboots &&
        !sg_is_requested_by_hand(run->guard, SG_REBOOT_NAME))
        return SG_HOUR;
    return sg_min(FIRST_RETRY + (sg_now() - request->last_at) / 2, LAST_RETRY);
}

static void look_again(struct sg_run *run, struct sg_wait *wait)
{
    sg_download_forget(run->guard);
    sg_wait_for(wait, SG_DOWNLOAD, SG_LOOKING_FOR_UPDATES);
    sg_wake_at(wait, sg_now() + 100 * SG_MSEC);
}

/* An order takes what can be had now, so that a refusal does not hold up its reboot for weeks. */
static bool is_only_for_order(struct slurmguard *guard)
{
    return sg_order_behind(guard, SG_PACKAGES_NAME) && !sg_requested_upgrade(guard).versions.count;
}

static void prepare(struct sg_run *run, const struct sg_request *request, struct sg_wait *wait)
{
    struct sg_download download;
    const struct sg_task_unit *unit = &download.unit;

    if (!sg_download_read(run->guard, &download, &wait->cause) ||
        (unit->state == SG_TASK_ABSENT &&
         !sg_download_start(run->guard, run->settings, &wait->cause))) {
        sg_blocked(wait, SG_DOUBT);
        return;
    }

    sg_usec retry_at = unit->started_at + retry_pause(run, request, unit->status);

    if (unit->state != SG_TASK_ENDED) {
        sg_wait_for(wait, SG_DOWNLOAD, "%s", download.line);
        sg_wake_at(wait, unit->pid ? 0 : sg_now() + 100 * SG_MSEC);
        wait->pid = unit->pid;
    } else if (!is_for(&download, request) || unit->status == SG_PACKAGES_NOTHING ||
               (unit->status != 0 && sg_now() >= retry_at)) {
        look_again(run, wait);
    } else if (unit->status == SG_PACKAGES_REFUSED && is_only_for_order(run->guard)) {
        if (sg_end_request(run->guard, request, SLURMGUARD_REFUSED, download.line, wait))
            sg_wait_for(wait, SG_DOWNLOAD, "%s", download.line);
    } else if (unit->status != 0) {
        sg_wake_at(wait, retry_at);
        sg_wait_for(wait, SG_PREFLIGHT, "%s", download.line);
    }
}

/* With the kernel that its reboot would start, unless it changes which one that is. */
static bool versions(struct slurmguard *guard, const struct sg_request *request,
                     struct sg_versions *found, struct sg_error *error)
{
    struct sg_packages_answer download = sg_last_download(guard);

    (void)request;
    SG_EACH (version, &download.planned)
        SG_ADD(guard, found, version);
    SG_EACH (change, &download.changes)
        if (sg_is_kernel_package(change->name))
            return true;
    return !download.needs_reboot ||
           sg_type_of(SG_REBOOT)->versions(guard, &(struct sg_request){.name = SG_REBOOT_NAME},
                                           found, error);
}

bool sg_cure_by_going_back(struct sg_run *run, struct sg_wait *wait)
{
    struct slurmguard *guard = run->guard;
    struct sg_download download;
    struct sg_wait own = {0};

    if (run->driver != SG_RUNNER || !run->progress.fence.is_for_maintenance ||
        !sg_rejected_packages(guard).count)
        return false;

    const struct sg_request *request = sg_load_request(guard, SG_PACKAGES_NAME);

    if (!request || reason_to_end(run, request, &own) || own.obstacle)
        return false;
    prepare(run, request, &own);
    sg_wake_at(wait, own.pid ? sg_now() + SG_SEC : own.until);
    /* The reports show only the failure. */
    if (sg_download_read(guard, &download, NULL) && download.no_way_back)
        SG_EACH (action, &run->progress.plan)
            if (sg_is_failing(action) && action->condition >= SG_WORTH_A_RETRY)
                action->detail = sg_text(guard, "%s; %s", download.no_way_back, action->detail);
    return !own.obstacle && sg_plan_way_back(run, request);
}

/* A request may be installed more than once, and each run needs a unit of its own. */
static bool plan(struct sg_run *run, struct sg_draft *draft, const struct sg_entry *entry,
                 struct sg_wait *wait)
{
    struct sg_packages_answer download = sg_last_download(run->guard);

    /* Another download leaves that update out, and the others go on. */
    if (*draft->slurmd_unit && download.needs_reboot &&
        !sg_type_of(SG_REBOOT)->could_follow(run->guard, download.goes_back, NULL)) {
        look_again(run, wait);
        return false;
    }
    return sg_draft_maintenance(run, draft, entry->request.name, sg_now(), wait);
}

static enum sg_readiness inspect(struct sg_run *run, struct sg_action *action,
                                 union sg_target *target, struct sg_wait *wait)
{
    target->argv =
        sg_install_command(run->guard, run->settings, sg_last_download(run->guard).needs_reboot)
            .argv;
    if (!sg_may_upgrade(run->guard, run->settings))
        target->argv = NULL;
    return sg_inspect_command(run, action, target, wait);
}

/* With these statuses it has changed nothing. Each try closes the node, so the pauses grow fast. */
static void note_end(struct sg_run *run, struct sg_action *action, int status)
{
    struct sg_wait why = {0};

    sg_download_forget(run->guard);
    if (status == 0 || status == 1)
        action->changes = sg_installed_changes(run->guard);
    if (status != SG_PACKAGES_NOTHING && status != SG_PACKAGES_REFUSED &&
        status != SG_PACKAGES_NOT_NOW)
        return;
    /* A way back has the changes of the failure that it was to undo, and that still stands. */
    if (action->changes.count) {
        action->failure = "going back could not begin, and is tried again";
        action->failures = 1;
    } else {
        action->state = SG_NOT_MADE;
    }
    sg_wait_for(&why, SG_PREFLIGHT,
                "the installation could not begin, and is tried again; for the cause, run: "
                "journalctl -u '" SG_TASK_UNIT_PREFIX SG_PACKAGES_NAME "-*'");
    sg_put_off(run, SG_PACKAGES, &why,
               sg_back_off(FIRST_RETRY, SG_HOUR, 2 * run->put_off[SG_PACKAGES].tries++));
}

static enum sg_condition verify(struct sg_run *run, struct sg_action *action, struct sg_wait *found)
{
    enum sg_condition condition = sg_verify_command(run, action, note_end, found);

    /* Its id is a time of this boot, and the reboot that may follow waits for the request. */
    if (condition == SG_WELL && action->state == SG_ENDED && action->planned_at &&
        !(sg_request_end(run->guard, action->name, action->id, false, &found->cause) &&
          (*action->failure || sg_finish_way_back(run, &found->cause))))
        return SG_UNKNOWN;
    return condition;
}

static bool conclude(struct sg_run *run, struct sg_action *action, struct sg_error *cause)
{
    struct sg_packages_answer installation = sg_last_installation(run->guard);

    /* Else the node would seem current until the next scan. */
    if (installation.has_more)
        sg_upgrade_file(run->guard, &installation.upgrade, "the last upgrade", cause);

    const char *undone = run->progress.has_failed ? sg_find_undone(run->guard, run->settings) : "";

    if (*undone) {
        action->state = SG_GIVEN_UP;
        action->changes = (struct sg_names){0};
        action->detail =
            sg_text(run->guard,
                    "the upgrade of packages has failed, and someone has undone it for %s", undone);
        return true;
    }
    action->state = SG_DONE;
    action->detail =
        installation.goes_back
            ? sg_text(run->guard, "the node has gone back from %s", installation.goes_back)
            : sg_text(run->guard, "the packages are upgraded%s",
                      sg_name_upgraded(run->guard, &action->changes));
    return true;
}

const struct sg_action_type sg_packages_type = {
    .done = "upgraded",
    .event = SG_EVENT_UPGRADED,
    .needs_idle_node = true,
    .reason_to_end = reason_to_end,
    .prepare = prepare,
    .clean_up = sg_download_forget,
    .versions = versions,
    .find_known = sg_find_known_versions,
    .find_undone = sg_find_undone,
    .plan = plan,
    .inspect = inspect,
    .act = sg_start_command,
    .verify = verify,
    .conclude = conclude,
};
