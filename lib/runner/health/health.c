#include "runner/health/health.h"

#include "runner/fence.h"
#include "slurm/controller.h"
#include "systemd/transient.h"
#include "systemd/unit.h"

/* What Slurm allows its HealthCheckProgram. */
#define VERIFY_TIMEOUT SG_MINUTE
/* On a cloud node, a boot script starts slurmd. */
#define BOOT_TIME (5 * SG_MINUTE)
/* What systemd allows a service or a mount by default. */
#define START_TIME (90 * SG_SEC)

/* slurmd runs the HealthCheckProgram before it serves or registers. */
static enum sg_condition unless_early(const struct sg_run *run, const struct sg_unit *unit)
{
    const struct sg_progress *progress = &run->progress;
    sg_usec since = sg_max(sg_max(unit->active_at, unit->process_started_at), run->doubted_at);

    return sg_now() < since + SG_SETTLE_TIME + progress->health_check_timeout ? SG_UNDER_WAY
                                                                              : SG_WORTH_A_RETRY;
}

static bool has_registered(const struct sg_progress *progress, const struct sg_unit *unit,
                           const struct sg_node *node)
{
    if (unit->process_started_at < progress->planned_at)
        return true;
    /* This way a stepped clock does not matter. */
    if (progress->before.slurmd_started)
        return node->slurmd_started && node->slurmd_started != progress->before.slurmd_started;
    return node->slurmd_started >= sg_wall_time_of(unit->process_started_at);
}

/* Whoever stops slurmd during a restart means it. Maintenance must leave it running. */
static enum sg_condition check_stopped(const struct sg_progress *progress,
                                       const struct sg_unit *unit, struct sg_error *cause)
{
    bool has_booted = !progress->planned_at;

    if (!progress->fence.is_for_maintenance || sg_find_unfinished(&progress->plan, unit->name))
        return SG_WELL;
    sg_explain(cause, "%s is not running; start it", unit->name);
    return sg_now() < progress->acted_at + (has_booted ? BOOT_TIME : SG_SETTLE_TIME) ? SG_UNDER_WAY
                                                                                     : SG_BROKEN;
}

enum sg_condition sg_check_slurmd_and_controller(struct sg_run *run, struct sg_error *cause)
{
    const struct sg_progress *progress = &run->progress;
    struct sg_node node;
    struct sg_unit unit;

    if (!*progress->slurmd)
        return SG_WELL;
    if (progress->fence.is_for_maintenance && !sg_boot_is_over(run->guard, cause))
        return SG_UNDER_WAY;
    if (!sg_read_planned_unit(run, progress->slurmd, &unit, cause))
        return SG_UNKNOWN;
    if (unit.state == SG_UNIT_STOPPED)
        return check_stopped(progress, &unit, cause);
    if (unit.state != SG_UNIT_RUNNING) {
        sg_explain(cause,
                   unit.state == SG_UNIT_CHANGING ? "systemd is starting or stopping %s"
                                                  : "%s is not running",
                   unit.name);
        return unit.state == SG_UNIT_CHANGING ? SG_UNDER_WAY : SG_BROKEN;
    }
    if (sg_ask(run->guard, &progress->address, SG_PING_SLURMD, &progress->address,
               &(struct sg_slurmd_reply){0}, cause) != SG_ANSWER_DONE)
        return unless_early(run, &unit);
    if (!sg_ask_node(run->guard, &progress->address, &node, cause)) {
        run->doubted_at = sg_now();
        return SG_UNKNOWN;
    }
    sg_note_job_that_got_in(run, &node);
    if (!has_registered(progress, &unit, &node)) {
        sg_explain(cause, "the new slurmd has not registered with the controller");
        return unless_early(run, &unit);
    }

    enum sg_condition condition = sg_follow_site_reboot(run, &unit, &node, cause);

    return condition == SG_WELL ? sg_compare_views(&progress->before, &node, cause) : condition;
}

bool sg_note_baseline(struct sg_run *run, struct sg_wait *wait)
{
    return sg_take_baseline(run->guard, run->progress.since, &run->progress.before,
                            &run->settings->units, &wait->cause) ||
           sg_blocked(wait, SG_DOUBT);
}

enum sg_condition sg_run_verify_program(struct sg_run *run, struct sg_error *cause)
{
    const struct sg_progress *progress = &run->progress;
    const char *program = run->settings->verify;
    struct sg_command command = {(const char *[]){program, NULL},
                                 (const char *[]){SG_SAFE_PATH, NULL}, VERIFY_TIMEOUT};
    struct sg_error complaint;
    enum sg_condition condition =
        progress->fence.is_for_maintenance
            ? sg_compare_with_baseline(run->guard, progress->since, &progress->address,
                                       progress->acted_at + START_TIME, cause)
            : SG_WELL;

    if (condition != SG_WELL)
        return condition;
    /* The mistake may hide the program. Only a forced or intercepted restart begins despite one. */
    if (!*program && run->settings->mistake &&
        (progress->has_failed || !(progress->is_forced || progress->plan.at->is_propagated))) {
        sg_explain(cause, "the node cannot be verified: %s", run->settings->mistake);
        return SG_BROKEN;
    }
    if (!*program)
        return SG_WELL;
    sg_keep_fence(run, &(struct sg_wait){0});

    int status = sg_run_in_unit(run->guard, &command, NULL, &complaint);

    if (status == 0)
        return SG_WELL;
    if (status == SG_SYSTEMD_IS_SILENT) {
        sg_explain(cause, "the verify program %s cannot be run: %s", program, complaint.text);
        return SG_UNKNOWN;
    }
    sg_explain(cause, "the verify program %s does not pass: %s", program, complaint.text);
    return SG_BROKEN;
}

bool sg_has_verify_program(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_error cause;

    return !*run->settings->verify || sg_is_program(run->settings->verify, &cause) ||
           sg_wait_for(wait, SG_PREFLIGHT, "verify must name a program, without arguments: %s",
                       cause.text);
}

bool sg_read_planned_unit(struct sg_run *run, const char *name, struct sg_unit *unit,
                          struct sg_error *error)
{
    struct sg_unit needed;

    if (!sg_unit_read(run->guard, name, unit, error))
        return false;

    const struct sg_action *own = sg_find_unfinished(&run->progress.plan, name);
    const struct sg_action *failure =
        sg_find_unfinished(&run->progress.plan, unit->failed_dependency);

    /* A reload is no start, so no other unit's failure can have prevented it. */
    if (own && own->kind == SG_RELOAD && *unit->failed_dependency)
        unit->state = SG_UNIT_STOPPED;
    if (!*unit->failed_dependency)
        return true;
    if (!sg_unit_read(run->guard, unit->failed_dependency, &needed, error))
        return false;

    /* The other unit has not come up since this time. If this one has, someone has stopped it. */
    sg_usec down_at = failure && failure->down_at ? failure->down_at : needed.started_at;

    if (needed.active_at < down_at && unit->active_at >= down_at)
        unit->state = SG_UNIT_STOPPED;
    return true;
}
