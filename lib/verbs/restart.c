/* restart: the runner's stages once, now. If this is killed half way, the runner takes over. */
#include <unistd.h>

#include "report/metrics.h"
#include "runner/run.h"
#include "state/folders.h"
#include "verbs/target.h"

/* The controller holds a job for a moment after its last step. That is not yet a refusal. */
#define CONTROLLER_GRACE SG_SEC
/* Nor is the stock start limit, of five in ten seconds. */
#define START_LIMIT_GRACE (15 * SG_SEC)

static bool is_worth_a_wait(const struct sg_run *run, sg_usec began)
{
    if (run->wait.obstacle == SG_START_LIMIT && run->wake_at < began + START_LIMIT_GRACE) {
        sg_sleep(sg_until(run->wake_at));
        return true;
    }
    if (run->wait.obstacle == SG_CONTROLLER_JOB && sg_now() < began + CONTROLLER_GRACE) {
        sg_sleep(sg_obstacles[SG_CONTROLLER_JOB].first_retry);
        return true;
    }
    return false;
}

static enum sg_obstacle go_through_stages(struct sg_run *run, const struct sg_names *wanted)
{
    struct sg_readiness ready;
    struct sg_plan plan;
    sg_usec began = sg_now();

    do {
        run->wake_at = 0;
        if (!sg_make_plan(run, wanted, &plan) && !sg_await_quiet(run, false) &&
            !sg_preflight(run, &plan, &ready) && !sg_attempt(run, &plan, &ready))
            return SG_CLEAR;
    } while (is_worth_a_wait(run, began));
    return run->wait.obstacle;
}

/* A slow stop or start outlasts one verification. */
static enum sg_obstacle see_through(struct sg_run *run, enum sg_obstacle obstacle)
{
    while (obstacle == SG_UNIT_BUSY && run->progress.units.count)
        obstacle = sg_verify(run);
    return obstacle;
}

static enum slurmguard_result sum_up(struct sg_run *run, const char *name,
                                     enum sg_obstacle obstacle)
{
    struct slurmguard *guard = run->guard;

    if (run->progress.units.count) {
        sg_explain(&guard->message,
                   "%s" SG_UNIT_FORMAT " is not verified, and is left to the runner%s",
                   obstacle == SG_RESTART_FAILED ? "" : "cannot tell: ", SG_UNIT_LABEL(name),
                   run->progress.fenced ? ", with the node reserved" : "");
        return SLURMGUARD_FAILED;
    }
    /* The outcome itself has been announced. */
    if (!obstacle || obstacle == SG_FENCE_STAYS) {
        sg_explain(&guard->message, "%s", obstacle ? run->wait.detail : "");
        if (run->flags & SLURMGUARD_DRY_RUN)
            sg_explain(&guard->message, SG_UNIT_FORMAT " would be restarted; nothing was changed",
                       SG_UNIT_LABEL(name));
        return run->result;
    }
    sg_explain(&guard->message, SG_UNIT_FORMAT " restart refused: %s", SG_UNIT_LABEL(name),
               run->wait.detail);
    return sg_obstacles[obstacle].result;
}

static bool has_started_since(struct slurmguard *guard, const char *name, sg_usec time)
{
    struct sg_unit unit;

    return sg_unit_read(guard, name, &unit, &guard->message) && unit.started_at > time;
}

static enum slurmguard_result restart_in_turn(struct sg_run *run, const char *given)
{
    struct slurmguard *guard = run->guard;
    struct sg_names wanted = {.count = 1};
    struct sg_unit unit;
    enum slurmguard_result found = sg_find_target(guard, &run->settings, given, wanted.at[0]);

    if (found != SLURMGUARD_OK)
        return found;

    /* An earlier restart that is unfinished comes first, and may be all that was wanted. */
    sg_progress_load(guard, &run->progress);
    if (run->progress.units.count) {
        sg_usec began = sg_now();

        if (run->flags & SLURMGUARD_DRY_RUN) {
            sg_explain(&guard->message,
                       "an earlier restart is unfinished, and would be seen to first");
            return SLURMGUARD_REFUSED;
        }

        enum sg_obstacle obstacle = see_through(run, sg_verify(run));

        if (run->progress.units.count)
            return sum_up(run, run->progress.units.at[0], obstacle);
        /* Only now that it runs can a slurmd unit of another name be found. */
        found = sg_find_target(guard, &run->settings, given, wanted.at[0]);
        if (found != SLURMGUARD_OK)
            return found;
        if (run->result != SLURMGUARD_REFUSED && has_started_since(guard, wanted.at[0], began))
            return sum_up(run, wanted.at[0], obstacle);
    }

    if (sg_settle(run, wanted.at[0], &unit))
        return sum_up(run, wanted.at[0], run->wait.obstacle);
    if (unit.state != SG_UNIT_RUNNING) {
        sg_explain(&guard->message, SG_UNIT_FORMAT " restart refused: it is not running",
                   SG_UNIT_LABEL(unit.name));
        return SLURMGUARD_REFUSED;
    }
    SG_COPY(wanted.at[0], unit.name);
    return sum_up(run, unit.name, see_through(run, go_through_stages(run, &wanted)));
}

enum slurmguard_result slurmguard_restart(struct slurmguard *guard, const char *unit,
                                          unsigned flags)
{
    struct sg_run run = {.guard = guard, .flags = flags, .by_hand = true};

    if (!sg_need_root(guard))
        return SLURMGUARD_FAILED;
    if (!sg_settings_load(guard, &run.settings, &guard->message))
        return SLURMGUARD_INVALID;

    int turn = sg_take_turn(guard, SG_TURN_PATIENCE, &guard->message);

    if (turn < 0)
        return SLURMGUARD_FAILED;

    enum slurmguard_result result = restart_in_turn(&run, unit);

    close(turn);
    sg_requests_poke(guard);
    if (!(flags & SLURMGUARD_DRY_RUN))
        sg_metrics_refresh(guard);
    return result;
}
