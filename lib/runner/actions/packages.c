/* [maintenance] packages. They are downloaded while the node is open, and installed behind the
 * fence. */
#include "host/packages.h"
#include "base/file.h"
#include "runner/actions/maintenance.h"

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

/* Each scan that finds an update renews the request, and so has the download repeated. */
static const char *reason_to_end(struct sg_run *run, const struct sg_request *request,
                                 struct sg_wait *wait)
{
    struct slurmguard *guard = run->guard;
    struct sg_task_unit download;

    if (run->config.obstacle)
        return NULL;
    if (!run->settings.maintenance.packages.count)
        return "[maintenance] packages names none";
    if (!sg_task_unit_read(guard, SG_DOWNLOAD_UNIT, &download, &wait->cause)) {
        sg_blocked(wait, SG_DOUBT);
        return NULL;
    }

    sg_usec retry_at =
        download.started_at + sg_min(FIRST_RETRY + (sg_now() - request->last_at) / 2, LAST_RETRY);
    bool is_outdated = download.started_at < sg_max(request->last_at, run->install_at) ||
                       (download.status != 0 && sg_now() >= retry_at);

    if (sg_now() < run->install_at) {
        sg_wake_at(wait, run->install_at);
        sg_wait_for(wait, SG_PREFLIGHT,
                    "the installation could not begin, and is tried again; for the cause, run: "
                    "journalctl -u '" SG_TASK_UNIT_PREFIX SG_PACKAGES_NAME "-*'");
    } else if (download.state == SG_TASK_ABSENT) {
        start_download(run, wait);
    } else if (download.state == SG_TASK_RUNNING || is_outdated) {
        if (download.state == SG_TASK_ENDED)
            sg_task_unit_remove(guard, SG_DOWNLOAD_UNIT);
        sg_wait_for(wait, SG_DOWNLOAD, "the packages are being downloaded");
        sg_wake_at(wait, download.pid ? 0 : sg_now() + 100 * SG_MSEC);
        wait->pid = download.pid;
    } else if (download.status == SG_PACKAGES_NOTHING) {
        sg_task_unit_remove(guard, SG_DOWNLOAD_UNIT);
        return "none of them has an update";
    } else if (download.status != 0) {
        sg_wake_at(wait, retry_at);
        sg_wait_for(wait, SG_PREFLIGHT, "%s",
                    download.status < 0 ? "the download did not finish"
                                        : result_of_download(guard));
    }
    return NULL;
}

static bool plan(struct sg_run *run, struct sg_draft *draft, const char *name, struct sg_wait *wait)
{
    (void)wait;
    /* A request may be installed more than once, and each run needs a unit of its own. */
    return sg_draft_maintenance(run, draft,
                                &(struct sg_request){.name = name, .last_at = sg_now()});
}

static void begin(struct sg_run *run, struct sg_action *action, struct sg_wait *wait)
{
    const struct sg_names *globs = &run->settings.maintenance.packages;

    sg_begin_command(
        run, action,
        globs->count ? sg_packages_command(run->guard, "install", globs, 0).argv : NULL, wait);
}

static bool has_changed_nothing(int status)
{
    return status == SG_PACKAGES_NOTHING || status == SG_PACKAGES_REFUSED ||
           status == SG_PACKAGES_NOT_NOW;
}

static enum sg_finding verify(struct sg_run *run, struct sg_action *action, struct sg_error *cause)
{
    return sg_verify_command(run, action, has_changed_nothing, cause);
}

static bool conclude(struct sg_run *run, struct sg_action *action, struct sg_error *cause)
{
    bool has_booted = !action->planned_at;
    const char *names = result_of_download(run->guard);

    (void)cause;
    sg_task_unit_remove(run->guard, SG_DOWNLOAD_UNIT);
    if (!action->meets_until) {
        /* Each try closes the node. */
        action->outcome = SG_NOT_MADE;
        run->install_at =
            has_booted ? 0 : sg_now() + sg_back_off(FIRST_RETRY, SG_HOUR, 2 * run->install_tries++);
        return true;
    }
    run->install_tries = 0;
    action->outcome = SG_DONE;
    action->detail =
        sg_text(run->guard, "the packages are upgraded%s%s", *names ? ": " : "", names);
    return true;
}

const struct sg_action_type sg_packages_type = {
    .done = "upgraded",
    .event = SG_EVENT_UPGRADED,
    .needs_idle_node = true,
    .reason_to_end = reason_to_end,
    .plan = plan,
    .begin = begin,
    .verify = verify,
    .conclude = conclude,
};
