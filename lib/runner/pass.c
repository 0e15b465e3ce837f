/* One look at what is pending, and as much progress as is safe now. */
#include "runner/run.h"

#include "host/controller.h"
#include "host/units.h"
#include "report/announce.h"

static bool answers(struct slurmguard *guard, const struct sg_unit *unit)
{
    struct sg_daemons running;
    struct sg_readiness ready;

    if (!sg_running_slurmds(guard, &running, &guard->message))
        return false;
    return !sg_names_has(&running.units, unit->name) ||
           (sg_slurmd_describe(guard, unit->name, &ready.slurmd, &ready.site, &guard->message) &&
            sg_greet_slurmd(guard, &ready.slurmd.address, &(struct sg_greeting){0},
                            &guard->message));
}

/* Sets `why` if the request needs no restart of ours. */
static enum sg_obstacle judge(struct sg_run *run, const struct sg_request *request,
                              const char **why)
{
    struct slurmguard *guard = run->guard;
    struct sg_staleness staleness;
    struct sg_unit unit;

    if (!sg_unit_read(guard, request->unit, &unit, &run->guard->message))
        return sg_blocked(run, SG_DOUBT);
    if (unit.state == SG_UNIT_CHANGING) {
        sg_explain(&guard->message, "systemd is starting or stopping %s", unit.name);
        return sg_blocked(run, SG_UNIT_BUSY);
    }
    if (unit.state != SG_UNIT_RUNNING) {
        *why = "it is not running";
        return SG_CLEAR;
    }
    if (!sg_stale_read(guard, &unit, &staleness, &run->guard->message))
        return sg_blocked(run, SG_DOUBT);

    bool has_started = unit.started_at > request->last_at;

    if (sg_is_incurable(guard, &unit, &staleness) && (request->if_stale || has_started))
        *why = "a restart has already left it stale in the same way";
    else if (!staleness.fingerprint && request->if_stale)
        *why = "it maps nothing stale";
    else if (!staleness.fingerprint && has_started && answers(guard, &unit))
        *why = "it has started since";
    return SG_CLEAR;
}

static bool end_request(struct sg_run *run, const char *unit, sg_usec until, const char *why)
{
    if (!sg_request_end(run->guard, unit, until, &run->guard->message))
        return false;
    sg_explain(&run->guard->message, "the request to restart " SG_UNIT_FORMAT " has ended: %s",
               SG_UNIT_LABEL(unit), why);
    sg_announce(run->guard, SG_EVENT_ENDED, unit, run->guard->message.text);
    return true;
}

/* Ends the requests that are moot, and names the units of the others. */
static enum sg_obstacle sift_requests(struct sg_run *run, sg_usec listed_at,
                                      struct sg_names *wanted)
{
    for (size_t i = 0; i < run->requests.count; i++) {
        const struct sg_request *request = &run->requests.at[i];
        const char *why = NULL;

        if (judge(run, request, &why))
            return run->wait.obstacle;
        if (!why)
            sg_names_add(wanted, request->unit);
        else if (!end_request(run, request->unit, listed_at, why))
            return sg_blocked(run, SG_NO_STORAGE);
    }
    return SG_CLEAR;
}

/* A unit that cannot be restarted must not keep the others stale. Alone, preflight reports it. */
static bool choose_units(struct sg_run *run, const struct sg_names *wanted, struct sg_plan *plan)
{
    struct sg_unit unit;

    for (size_t i = 0; wanted->count > 1 && i < wanted->count; i++) {
        if (!sg_unit_read(run->guard, wanted->at[i], &unit, &run->guard->message))
            return false;
        if (sg_equal(unit.name, plan->slurmd) || sg_preflight_unit(&unit, &run->guard->message))
            sg_names_add(&plan->units, wanted->at[i]);
    }
    if (plan->units.count == 0)
        plan->units = *wanted;
    return sg_units_sort(run->guard, &plan->units, &run->guard->message) &&
           sg_units_carried_along(run->guard, &plan->units, &run->settings.units, &plan->carried,
                                  &run->guard->message);
}

enum sg_obstacle sg_make_plan(struct sg_run *run, const struct sg_names *wanted,
                              struct sg_plan *plan)
{
    struct sg_daemons running;

    *plan = (struct sg_plan){0};
    if (!sg_running_slurmds(run->guard, &running, &run->guard->message))
        return sg_blocked(run, SG_DOUBT);
    if (running.units.count <= 1) {
        SG_COPY(plan->slurmd, running.units.count ? running.units.at[0] : "");
        return choose_units(run, wanted, plan) ? SG_CLEAR : sg_blocked(run, SG_DOUBT);
    }
    /* Each slurmd is a node of its own, and a fence covers one. */
    for (size_t i = 0; i < wanted->count; i++) {
        if (sg_names_has(&running.units, wanted->at[i])) {
            sg_names_add(&plan->units, wanted->at[i]);
            SG_COPY(plan->slurmd, wanted->at[i]);
            return SG_CLEAR;
        }
    }
    sg_explain(&run->guard->message,
               "%s serves several slurmd units, and one fence cannot cover them", wanted->at[0]);
    return sg_blocked(run, SG_PREFLIGHT);
}

static enum sg_obstacle await_permission(struct sg_run *run)
{
    int64_t now = sg_wall_seconds(), opens = sg_window_next(&run->settings.window, now);
    char date[SG_DATE_MAX];
    struct sg_hold hold;

    if (sg_hold_load(run->guard, &hold)) {
        sg_hold_describe(&hold, run->guard->message.text);
        if (hold.until)
            sg_wake_at(run, sg_now() + (sg_usec)(hold.until - now) * SG_SEC);
        return sg_blocked(run, SG_HOLD);
    }
    if (opens > now) {
        sg_explain(&run->guard->message, "the window opens at %s", sg_date(opens, date));
        sg_wake_at(run, sg_now() + (sg_usec)(opens - now) * SG_SEC);
        return sg_blocked(run, SG_WINDOW);
    }
    return SG_CLEAR;
}

/* Idle nodes that were upgraded together would all reserve at once. Busy ones end at random. */
static enum sg_obstacle await_stagger(struct sg_run *run)
{
    if (run->met_work)
        return SG_CLEAR;
    if (!run->staggered_until)
        run->staggered_until = sg_now() + sg_random(run->settings.stagger);
    if (sg_now() >= run->staggered_until)
        return SG_CLEAR;
    sg_wake_at(run, run->staggered_until);
    sg_explain(&run->guard->message, "a random delay spreads the restarts of idle nodes");
    return sg_blocked(run, SG_STAGGER);
}

static enum sg_obstacle refuse(struct sg_run *run, const struct sg_names *wanted, sg_usec listed_at)
{
    char why[SG_TEXT_MAX];

    SG_FORMAT(why, "when_busy = refuse, and %s", run->wait.detail);
    for (size_t i = 0; i < wanted->count; i++)
        if (!end_request(run, wanted->at[i], listed_at, why))
            return sg_blocked(run, SG_NO_STORAGE);
    return SG_CLEAR;
}

static void start_afresh(struct sg_run *run)
{
    run->met_work = false;
    run->staggered_until = 0;
}

static enum sg_obstacle serve(struct sg_run *run, const struct sg_names *wanted, sg_usec listed_at)
{
    struct sg_readiness ready;
    struct sg_plan plan;

    if (sg_make_plan(run, wanted, &plan))
        return sg_handle_overdue(run, NULL);
    /* A whole fleet comes out of a hold, or into a window, in the same minute. */
    if (await_permission(run)) {
        start_afresh(run);
        return sg_handle_overdue(run, &plan);
    }
    if (!sg_await_quiet(run, false) && !await_stagger(run) && !sg_preflight(run, &plan, &ready) &&
        !sg_attempt(run, &plan, &ready)) {
        start_afresh(run);
        return SG_CLEAR;
    }
    if (sg_is_work(run->wait.obstacle)) {
        run->met_work = true;
        if (run->settings.refuse_when_busy)
            return refuse(run, wanted, listed_at);
    }
    return sg_handle_overdue(run, &plan);
}

enum sg_obstacle sg_pass(struct sg_run *run)
{
    struct sg_names wanted = {0};
    struct sg_wait bad_config = {0};

    run->wake_at = 0;
    if (!sg_settings_load(run->guard, &run->settings, &run->guard->message)) {
        sg_blocked(run, SG_BAD_CONFIG);
        bad_config = run->wait;
    }

    /* What was begun comes first, whatever the settings now say. */
    sg_progress_load(run->guard, &run->progress);
    if (run->progress.units.count)
        return sg_verify(run);
    if (sg_unfence(run, false))
        return run->wait.obstacle;

    /* Before the list, so that a request that is repeated meanwhile does not end unseen. */
    sg_usec listed_at = sg_now();

    if (!sg_requests_list(run->guard, &run->requests, &run->guard->message))
        return sg_blocked(run, SG_NO_STORAGE);
    if (sift_requests(run, listed_at, &wanted))
        return sg_handle_overdue(run, NULL);
    if (wanted.count < run->requests.count)
        return SG_CLEAR;
    if (wanted.count == 0)
        return sg_unfence(run, true);
    if (bad_config.obstacle) {
        run->wait = bad_config;
        return sg_handle_overdue(run, NULL);
    }
    return serve(run, &wanted, listed_at);
}
