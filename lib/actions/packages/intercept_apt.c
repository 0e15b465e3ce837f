/* intercept-apt: stops apt before it changes a guarded package under jobs. In doubt apt goes on. */
#include <stdlib.h>
#include <syslog.h>
#include <systemd/sd-daemon.h>
#include <systemd/sd-login.h>

#include "actions/packages/apt.h"
#include "actions/packages/feature.h"
#include "actions/packages/packages.h"
#include "runner/announce.h"
#include "runner/wake.h"
#include "slurm/controller.h"
#include "slurm/slurmd.h"
#include "state/requests.h"
#include "systemd/daemons.h"
#include "systemd/transient.h"
#include "witness/witness.h"

#define JOBS_NAMED 50
#define UNCHECKED "apt goes on unchecked: %s"

/* Our upgrades and tasks run behind the fence, where a health check must not fail them. */
static bool is_in_our_task(void)
{
    char *unit = NULL;
    bool is_ours = sd_pid_get_unit(0, &unit) >= 0 && sg_starts_with(unit, SG_TASK_UNIT_PREFIX);

    free(unit);
    return is_ours;
}

static void name_jobs(const struct sg_steps *steps, struct sg_report *work)
{
    char ids[SG_TEXT_MAX] = "";
    size_t jobs = 0;

    for (size_t i = 0; i < steps->count; i++) {
        uint32_t job = steps->at[i].record.job_id;

        if ((i == 0 || job != steps->at[i - 1].record.job_id) && ++jobs <= JOBS_NAMED)
            SG_APPEND(ids, "%s%u", i ? ", " : "", job);
    }
    if (jobs > JOBS_NAMED)
        SG_APPEND(ids, " and %zu more", jobs - JOBS_NAMED);
    SG_FORMAT(work->reason, jobs == 1 ? "job %s is running" : "jobs %s are running", ids);
}

/* A job of several nodes may have no step here just now. */
static void look_for_allocation(struct slurmguard *guard, struct sg_report *work)
{
    struct sg_daemons running = {0};
    struct sg_slurmd slurmd;
    struct sg_error error;

    sg_running_slurmds(guard, &running, NULL);
    SG_EACH (one, &running) {
        if (!sg_slurmd_describe(guard, one->unit, &slurmd, &error) ||
            !sg_slurmd_locate(guard, &slurmd, &error)) {
            sg_tell(guard, LOG_WARNING, "no step is running, and apt goes on, but %s", error.text);
        } else if (slurmd.node.allocated) {
            work->verdict = SLURMGUARD_BUSY;
            SG_FORMAT(work->reason, "a job holds it without a step; see: squeue -w %s",
                      slurmd.node.name);
            return;
        }
    }
}

static void look_for_work(struct slurmguard *guard, struct sg_report *work)
{
    struct sg_steps steps;

    sg_look(guard, SG_LOOK_PAST_ANCESTORS, work, &steps);
    if (steps.count) {
        qsort(steps.at, steps.count, sizeof(*steps.at), sg_step_compare);
        name_jobs(&steps, work);
    } else if (work->verdict == SLURMGUARD_IDLE) {
        look_for_allocation(guard, work);
    }
    free(steps.at);
}

static void request_upgrade(struct slurmguard *guard, const struct sg_apt_plan *plan)
{
    struct sg_upgrade upgrade = {.versions = plan->versions};
    struct sg_error error;

    if (!sg_upgrade_file(guard, &upgrade, "an apt command that was stopped", &error)) {
        sg_tell(guard, LOG_ERR, "upgrade of packages not requested: %s", error.text);
        return;
    }
    sg_confirm_request(guard, SG_PACKAGES_NAME, "upgrade of packages");
    sg_tell(
        guard, LOG_WARNING,
        "upgrade of packages requested: once the node is idle, it gets %s; see: slurmguard status",
        sg_name_versions(guard, &plan->versions));
}

static enum slurmguard_result stop_apt(struct slurmguard *guard, const struct sg_apt_plan *plan,
                                       const char *work)
{
    const char *names = "";

    SG_EACH (change, &plan->changes) {
        names = sg_text(guard, "%s %s", names, change->name);
        sg_tell(guard, LOG_WARNING, "guarded package: %s %s -> %s", change->name, change->from,
                sg_equal(change->to, SG_NO_VERSION) ? "(removed)" : change->to);
    }
    if (plan->is_forced) {
        sg_announce(guard, SG_EVENT_FORCED, SG_PACKAGES_NAME,
                    sg_text(guard, "apt is told to go on, and jobs may be lost: %s; it changes%s",
                            work, names));
        return sg_end_call(guard, SLURMGUARD_OK, "%s", "");
    }
    if (plan->brings_version)
        request_upgrade(guard, plan);
    else
        sg_tell(guard, LOG_WARNING,
                "nothing is requested; to run the command once the node is idle, use: slurmguard "
                "request --task NAME -- COMMAND");
    sg_record(guard, SG_EVENT_INTERCEPTED, SG_PACKAGES_NAME,
              sg_text(guard, "apt is stopped: %s; it would change%s", work, names));
    sg_tell(guard, LOG_WARNING, "apt is stopped before dpkg starts, because the node has work: %s",
            work);
    return sg_end_call(guard, SLURMGUARD_REFUSED,
                       "to go on anyway, repeat the command with: -o " SG_APT_OPTION "=no");
}

enum slurmguard_result slurmguard_intercept_apt(struct slurmguard *guard, const char *input)
{
    struct sg_apt_plan plan;
    struct sg_report work;
    struct sg_error error;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;

    const struct sg_settings *settings = sg_settings(guard);

    if (settings->mistake)
        return sg_end_call(guard, SLURMGUARD_INVALID, UNCHECKED, settings->mistake);

    struct sg_packages_answer answer = sg_ask_packages(guard, "groups", settings);
    struct sg_names guarded = sg_grouped_packages(guard, &answer);

    if (answer.status != 0)
        return sg_end_call(guard, SLURMGUARD_CANNOT_TELL, UNCHECKED, answer.line);
    if (!sg_apt_plan_read(guard, input, &guarded, &plan, &error))
        return sg_end_call(guard, SLURMGUARD_INVALID, UNCHECKED, error.text);
    /* Without systemd this is an image in a chroot, whose packages no job uses. */
    if (!settings->maintenance.intercept || !plan.changes.count || sd_booted() <= 0 ||
        is_in_our_task())
        return sg_end_call(guard, SLURMGUARD_OK, "%s", "");
    look_for_work(guard, &work);
    if (work.verdict == SLURMGUARD_UNKNOWN)
        return sg_end_call(guard, SLURMGUARD_CANNOT_TELL, UNCHECKED, work.reason);
    return work.verdict == SLURMGUARD_BUSY ? stop_apt(guard, &plan, work.reason)
                                           : sg_end_call(guard, SLURMGUARD_OK, "%s", "");
}
