/* [maintenance] packages. They are downloaded while the node is open, and installed behind the
 * fence. */
#include "host/packages.h"
#include "base/file.h"
#include "runner/actions/maintenance.h"
#include "runner/plan.h"

#define DOWNLOAD_TIMEOUT (2 * SG_HOUR)
#define FIRST_RETRY (5 * SG_SEC)
#define LAST_RETRY (10 * SG_MINUTE)

static const char *output_file(struct slurmguard *guard)
{
    return sg_text(guard, "%s/download", guard->run_dir);
}

/* The names of the packages, or why there are none. */
static const char *result_of_download(struct slurmguard *guard)
{
    const char *output = sg_file_load(guard, output_file(guard), NULL);

    return sg_last_line(guard, output ? output : "");
}

static void start_download(struct sg_run *run, struct sg_wait *wait)
{
    struct slurmguard *guard = run->guard;
    struct sg_command command = sg_packages_command(
        guard, "download", &run->settings.maintenance.packages, DOWNLOAD_TIMEOUT);

    sg_file_remove(output_file(guard));
    if (sg_task_unit_start(guard, SG_DOWNLOAD_UNIT, &command, output_file(guard), &wait->cause))
        sg_wait_for(wait, SG_DOWNLOAD, "the packages are being downloaded");
    else
        sg_blocked(wait, SG_DOUBT);
}

static void clean_up(struct slurmguard *guard)
{
    sg_task_unit_remove(guard, SG_DOWNLOAD_UNIT);
}

/* Each scan that finds an update renews the request, and so has the download repeated. */
static bool is_for(const struct sg_task_unit *download, const struct sg_request *request)
{
    return download->state == SG_TASK_ENDED && download->started_at >= request->last_at;
}

static const char *reason_to_end(struct sg_run *run, const struct sg_request *request,
                                 struct sg_wait *wait)
{
    struct sg_task_unit download;

    if (run->config.obstacle)
        sg_wait_for(wait, SG_BAD_CONFIG, "%s", run->config.cause.text);
    else if (!run->settings.maintenance.packages.count)
        return "[maintenance] packages names none";
    else if (sg_task_unit_read(run->guard, SG_DOWNLOAD_UNIT, &download, NULL) &&
             is_for(&download, request) && download.status == SG_PACKAGES_NOTHING)
        return "none of them has an update";
    return NULL;
}

static void prepare(struct sg_run *run, const struct sg_request *request, struct sg_wait *wait)
{
    struct slurmguard *guard = run->guard;
    struct sg_task_unit download;

    if (!sg_task_unit_read(guard, SG_DOWNLOAD_UNIT, &download, &wait->cause)) {
        sg_blocked(wait, SG_DOUBT);
        return;
    }

    sg_usec retry_at =
        download.started_at + sg_min(FIRST_RETRY + (sg_now() - request->last_at) / 2, LAST_RETRY);

    if (download.state == SG_TASK_ABSENT) {
        start_download(run, wait);
    } else if (!is_for(&download, request) || download.status == SG_PACKAGES_NOTHING ||
               (download.status != 0 && sg_now() >= retry_at)) {
        if (download.state == SG_TASK_ENDED)
            clean_up(guard);
        sg_wait_for(wait, SG_DOWNLOAD, "the packages are being downloaded");
        sg_wake_at(wait, download.pid ? 0 : sg_now() + 100 * SG_MSEC);
        wait->pid = download.pid;
    } else if (download.status != 0) {
        sg_wake_at(wait, retry_at);
        sg_wait_for(wait, SG_PREFLIGHT, "%s",
                    download.status < 0 ? "the download did not finish"
                                        : result_of_download(guard));
    }
}

/* A request may be installed more than once, and each run needs a unit of its own. */
static bool plan(struct sg_run *run, struct sg_draft *draft, const char *name, struct sg_wait *wait)
{
    return sg_draft_maintenance(run, draft, name, sg_now(), wait);
}

static enum sg_readiness inspect(struct sg_run *run, struct sg_action *action,
                                 union sg_target *target, struct sg_wait *wait)
{
    const struct sg_names *globs = &run->settings.maintenance.packages;

    target->argv = globs->count ? sg_packages_command(run->guard, "install", globs, 0).argv : NULL;
    return sg_inspect_command(run, action, target, wait);
}

/* With these statuses it has changed nothing. Each try closes the node, so the pauses grow fast. */
static void note_end(struct sg_run *run, struct sg_action *action, int status)
{
    struct sg_wait why = {0};

    clean_up(run->guard);
    if (status != SG_PACKAGES_NOTHING && status != SG_PACKAGES_REFUSED &&
        status != SG_PACKAGES_NOT_NOW)
        return;
    action->state = SG_NOT_MADE;
    sg_wait_for(&why, SG_PREFLIGHT,
                "the installation could not begin, and is tried again; for the cause, run: "
                "journalctl -u '" SG_TASK_UNIT_PREFIX SG_PACKAGES_NAME "-*'");
    sg_put_off(run, SG_PACKAGES, &why,
               sg_back_off(FIRST_RETRY, SG_HOUR, 2 * run->put_off[SG_PACKAGES].tries++));
}

static enum sg_finding verify(struct sg_run *run, struct sg_action *action, struct sg_wait *found)
{
    enum sg_finding finding = sg_verify_command(run, action, note_end, found);

    /* Its id is a time of this boot, and the reboot that may follow waits for the request. */
    if (finding == SG_OVER && action->state == SG_ENDED && action->planned_at &&
        !sg_request_end(run->guard, action->name, action->id, false, &found->cause))
        return SG_UNKNOWN;
    return finding;
}

static bool conclude(struct sg_run *run, struct sg_action *action, struct sg_error *cause)
{
    const char *names = result_of_download(run->guard);

    (void)cause;
    action->state = SG_DONE;
    action->detail =
        sg_text(run->guard, "the packages are upgraded%s%s", *names ? ": " : "", names);
    return true;
}

const struct sg_action_type sg_packages_type = {
    .done = "upgraded",
    .event = SG_EVENT_UPGRADED,
    .needs_idle_node = true,
    .reason_to_end = reason_to_end,
    .prepare = prepare,
    .clean_up = clean_up,
    .plan = plan,
    .inspect = inspect,
    .act = sg_start_command,
    .verify = verify,
    .conclude = conclude,
};
