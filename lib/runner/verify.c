/*
 * From the restart to the open node. All that this needs is in the progress file and in systemd,
 * so it serves the same after a crash at any point.
 */
#include "runner/run.h"

#include "host/controller.h"
#include "report/announce.h"

/* After that, a pass ends so that others get a turn. The next one goes on. */
#define SETTLE_PATIENCE (30 * SG_SEC)
#define ANSWER_PATIENCE (30 * SG_SEC)
/* A process that is stale this soon after its start was stale from the start. */
#define FRESH (5 * SG_SEC)

static void pause_briefly(struct sg_run *run, sg_usec since)
{
    sg_keep_fence(run);
    sg_sleep(sg_min(2 * SG_MSEC + (sg_now() - since) / 16, SG_SEC));
}

enum sg_obstacle sg_settle(struct sg_run *run, const char *name, struct sg_unit *unit)
{
    for (sg_usec since = sg_now();; pause_briefly(run, since)) {
        if (!sg_unit_read(run->guard, name, unit, &run->guard->message))
            return sg_blocked(run, SG_DOUBT);
        if (unit->state != SG_UNIT_CHANGING)
            return SG_CLEAR;
        if (sg_now() - since > SETTLE_PATIENCE) {
            sg_explain(&run->guard->message, "systemd is starting or stopping %s", unit->name);
            return sg_blocked(run, SG_UNIT_BUSY);
        }
    }
}

/* Down by our doing, and not because someone stopped it. */
static bool is_left_down(const struct sg_progress *progress, const struct sg_unit *unit)
{
    if (unit->state != SG_UNIT_STOPPED)
        return unit->state == SG_UNIT_FAILED;
    /* systemd can lose a reloading slurmd, and takes that for a clean exit. */
    return progress->reloaded_pid ||
           (sg_names_has(&progress->down, unit->name) && unit->active_at < progress->down_at);
}

/* A failed unit comes to look like a stopped one once it, or the unit that it needs, is reset. */
static bool note_who_is_down(struct sg_run *run)
{
    struct sg_progress *progress = &run->progress;
    struct sg_names down = {0};
    sg_usec now = sg_now();
    struct sg_unit unit;

    for (size_t i = 0; i < progress->units.count; i++) {
        if (!sg_unit_read(run->guard, progress->units.at[i], &unit, &run->guard->message))
            return false;
        if (is_left_down(progress, &unit))
            sg_names_add(&down, unit.name);
    }
    progress->down = down;
    progress->down_at = now;
    return true;
}

static bool is_new(const struct sg_progress *progress, const struct sg_unit *unit)
{
    if (unit->state != SG_UNIT_RUNNING)
        return false;
    return progress->reloaded_pid ? (uint64_t)unit->pid != progress->reloaded_pid
                                  : unit->started_at > progress->began_at;
}

/* Whether there is still something to hear from this unit; if so, the message says what. */
static bool is_awaited(struct sg_run *run, const struct sg_unit *unit)
{
    const struct sg_progress *progress = &run->progress;

    if (!sg_equal(unit->name, progress->slurmd) || unit->state != SG_UNIT_RUNNING)
        return false;
    if (!is_new(progress, unit)) {
        sg_explain(&run->guard->message, "it has not executed itself again, and PID %d carries on",
                   unit->pid);
        return progress->reloaded_pid;
    }
    return *progress->address.node &&
           !sg_greet_slurmd(run->guard, &progress->address, &(struct sg_greeting){0},
                            &run->guard->message);
}

static enum sg_obstacle examine(struct sg_run *run, const char *name, struct sg_unit *unit)
{
    const struct sg_progress *progress = &run->progress;

    for (sg_usec since = sg_now(); !sg_settle(run, name, unit); pause_briefly(run, since)) {
        sg_usec began = unit->active_at > progress->tried_at ? unit->active_at : progress->tried_at;

        if (is_left_down(progress, unit))
            sg_explain(&run->guard->message, "it is not running (systemd's result: %s)",
                       unit->result);
        else if (!is_awaited(run, unit))
            return SG_CLEAR;
        else if (sg_now() < began + ANSWER_PATIENCE)
            continue;
        sg_explain(&run->guard->message, "the %s of " SG_UNIT_FORMAT " failed: %s",
                   progress->reloaded_pid ? "reload" : "restart", SG_UNIT_LABEL(unit->name),
                   run->guard->message.text);
        return sg_blocked(run, SG_RESTART_FAILED);
    }
    return run->wait.obstacle;
}

/* Leaves in `unit` the first that is not well. */
static enum sg_obstacle examine_all(struct sg_run *run, struct sg_unit *unit)
{
    for (size_t i = 0; i < run->progress.units.count; i++)
        if (examine(run, run->progress.units.at[i], unit))
            return run->wait.obstacle;
    return SG_CLEAR;
}

static void report_failure(struct sg_run *run, const struct sg_unit *unit)
{
    struct sg_progress *progress = &run->progress;
    bool is_first = progress->failures == 0;

    progress->retry_at = sg_now() + sg_back_off(SG_SEC, SG_MINUTE, progress->failures++);
    note_who_is_down(run);
    sg_progress_save(run->guard, progress, &run->guard->message);
    sg_announce(run->guard, SG_EVENT_FAILED, unit->name, run->wait.detail);
    if (is_first)
        sg_notify(run->guard, &run->settings, SG_EVENT_FAILED, unit->name, run->wait.detail);
}

static bool may_disturb(struct sg_run *run)
{
    return (run->by_hand || !sg_hold_load(run->guard, &(struct sg_hold){0})) &&
           !sg_await_quiet(run, false) && !sg_close_node(run, false, 0);
}

/* Leaves `run->wait` as it was, since the failure is what the runner waits on. */
static bool try_again(struct sg_run *run, const struct sg_unit *unit)
{
    struct sg_progress *progress = &run->progress;
    struct sg_wait failure = run->wait;

    if (!run->by_hand && sg_now() < progress->retry_at)
        return false;

    /* Starting what is down costs no job. Restarting what runs is as risky as ever. */
    bool allowed = !sg_await_start_limit(run, unit) &&
                   (unit->state != SG_UNIT_RUNNING || may_disturb(run)) && note_who_is_down(run);

    run->wait = failure;
    if (allowed) {
        progress->tried_at = sg_now();
        progress->reloaded_pid = 0;
        sg_progress_save(run->guard, progress, &run->guard->message);
        sg_count_start(run, unit);
        sg_unit_restart(run->guard, unit, &run->guard->message);
    }
    return allowed;
}

bool sg_is_incurable(struct slurmguard *guard, const struct sg_unit *unit,
                     const struct sg_staleness *staleness)
{
    struct sg_unit_notes notes;

    if (!staleness->fingerprint)
        return false;
    sg_unit_notes_load(guard, unit->name, &notes);
    return notes.incurable == staleness->fingerprint && notes.incurable_start == unit->started_at;
}

struct outcome {
    bool worth_a_notice;
    enum sg_event event;
    char text[SG_TEXT_MAX];
};

/* The trace of an upgrade that has come and gone since the process started. */
static bool is_requested_anew(struct sg_run *run, const struct sg_unit *unit)
{
    struct sg_requests requests;

    if (!sg_requests_list(run->guard, &requests, &run->guard->message))
        return true;
    for (size_t i = 0; i < requests.count; i++)
        if (sg_equal(requests.at[i].unit, unit->name))
            return requests.at[i].last_at > unit->started_at;
    return false;
}

static void judge_new_process(struct sg_run *run, const struct sg_unit *unit,
                              const struct sg_staleness *staleness, struct outcome *outcome)
{
    const char *done = run->progress.reloaded_pid ? "reloaded" : "restarted";
    struct sg_wait wait = run->wait;
    struct sg_unit_notes notes;

    outcome->worth_a_notice = true;
    outcome->event = run->progress.reloaded_pid ? SG_EVENT_RELOADED : SG_EVENT_RESTARTED;
    SG_FORMAT(outcome->text, SG_UNIT_FORMAT " %s: ", SG_UNIT_LABEL(unit->name), done);
    sg_unit_notes_load(run->guard, unit->name, &notes);

    /* An upgrade may have passed without a trace since. One more restart tells. */
    bool deserves_another = !notes.left_stale && sg_now() > unit->active_at + FRESH;

    notes.left_stale = false;
    if (!staleness->fingerprint) {
        if (unit->pid)
            SG_APPEND(outcome->text, "PID %d maps nothing stale", unit->pid);
        else
            SG_APPEND(outcome->text, "it maps nothing stale");
        sg_request_end(run->guard, unit->name, unit->started_at, &run->guard->message);
    } else if (sg_await_upgrade(run) || is_requested_anew(run, unit)) {
        /* The request stays, for when this upgrade is over. */
        SG_APPEND(outcome->text, "an upgrade has since replaced %s", staleness->file);
    } else if (deserves_another) {
        notes.left_stale = true;
        SG_APPEND(outcome->text, "it is stale by now, in %s", staleness->file);
    } else {
        outcome->event = SG_EVENT_FAILED;
        SG_APPEND(outcome->text, "it is still stale, in %s; another restart would not help",
                  staleness->file);
        notes.incurable = staleness->fingerprint;
        notes.incurable_start = unit->started_at;
        sg_request_end(run->guard, unit->name, unit->started_at, &run->guard->message);
    }
    sg_unit_notes_save(run->guard, unit->name, &notes, &run->guard->message);
    run->wait = wait;
}

static enum sg_obstacle find_outcome(struct sg_run *run, const char *name, struct outcome *outcome)
{
    struct sg_staleness staleness;
    struct sg_unit unit;

    *outcome = (struct outcome){.event = SG_EVENT_ENDED};
    if (!sg_unit_read(run->guard, name, &unit, &run->guard->message) ||
        !sg_stale_read(run->guard, &unit, &staleness, &run->guard->message))
        return sg_blocked(run, SG_DOUBT);
    if (unit.state == SG_UNIT_CHANGING || is_left_down(&run->progress, &unit)) {
        sg_explain(&run->guard->message, "%s has just changed its state", unit.name);
        return sg_blocked(run, SG_UNIT_BUSY);
    }
    if (unit.state == SG_UNIT_STOPPED)
        SG_FORMAT(outcome->text, SG_UNIT_FORMAT " was stopped by someone else, and stays stopped",
                  SG_UNIT_LABEL(name));
    else if (is_new(&run->progress, &unit))
        judge_new_process(run, &unit, &staleness, outcome);
    return SG_CLEAR;
}

/* Every unit is well, or stopped on purpose. */
static enum sg_obstacle conclude(struct sg_run *run)
{
    struct outcome outcomes[SG_NAMES_MAX] = {0};
    struct sg_names units = run->progress.units;

    for (size_t i = 0; i < units.count; i++)
        if (find_outcome(run, units.at[i], &outcomes[i]))
            return run->wait.obstacle;
    run->result = SLURMGUARD_REFUSED;
    for (size_t i = 0; i < units.count; i++) {
        if (*outcomes[i].text)
            sg_announce(run->guard, outcomes[i].event, units.at[i], outcomes[i].text);
        if (outcomes[i].worth_a_notice && run->result != SLURMGUARD_FAILED)
            run->result = outcomes[i].event == SG_EVENT_FAILED ? SLURMGUARD_FAILED : SLURMGUARD_OK;
    }
    run->progress.units.count = 0;
    sg_progress_save(run->guard, &run->progress, &run->guard->message);

    /* The notify program may be slow, so the node opens first. */
    enum sg_obstacle obstacle = sg_unfence(run, run->result != SLURMGUARD_REFUSED);

    for (size_t i = 0; i < units.count; i++)
        if (outcomes[i].worth_a_notice)
            sg_notify(run->guard, &run->settings, outcomes[i].event, units.at[i], outcomes[i].text);
    return obstacle;
}

/* The old slurmd serves on, so nothing is left to mend. */
static enum sg_obstacle abandon_reload(struct sg_run *run, const struct sg_unit *unit)
{
    struct sg_wait failure = run->wait;

    run->progress.units.count = 0;
    sg_unfence(run, false);
    run->wait = failure;
    report_failure(run, unit);
    return SG_RESTART_FAILED;
}

enum sg_obstacle sg_verify(struct sg_run *run)
{
    struct sg_progress *progress = &run->progress;
    struct sg_names tried = {0};
    struct sg_unit unit = {0};
    bool reported = progress->failures > 0;
    enum sg_obstacle obstacle = examine_all(run, &unit);

    /* Once a unit is mended, one that it kept down is no new failure, and is started at once. */
    for (bool is_due = reported;
         obstacle == SG_RESTART_FAILED && is_due && try_again(run, &unit);) {
        sg_names_add(&tried, unit.name);
        obstacle = examine_all(run, &unit);
        is_due = unit.state == SG_UNIT_STOPPED && !sg_names_has(&tried, unit.name);
        reported = false;
    }
    if (obstacle == SG_CLEAR)
        obstacle = conclude(run);
    if (obstacle == SG_RESTART_FAILED && unit.state == SG_UNIT_RUNNING && !is_new(progress, &unit))
        return abandon_reload(run, &unit);
    if (obstacle == SG_RESTART_FAILED && !reported)
        report_failure(run, &unit);
    if (obstacle == SG_RESTART_FAILED && progress->retry_at > sg_now())
        sg_wake_at(run, progress->retry_at);
    if (progress->units.count)
        sg_keep_fence(run);
    return obstacle;
}
