/*
 * Staying within a unit's StartLimitBurst= and StartLimitIntervalSec=. systemd does not show its
 * count, and leaves the unit down when a restart exceeds it. So we keep a count of our own, and
 * clear systemd's, to which others may have added.
 */
#include "runner/run.h"

static bool is_limited(const struct sg_unit *unit)
{
    return unit->start_burst > 0 && unit->start_interval > 0;
}

static bool is_recent(const struct sg_unit *unit, sg_usec time)
{
    return time > 0 && sg_now() - time <= unit->start_interval;
}

static void load_count(struct sg_run *run, const struct sg_unit *unit, struct sg_unit_notes *notes)
{
    sg_unit_notes_load(run->guard, unit->name, notes);
    if (is_recent(unit, notes->counted_since))
        return;
    notes->starts = is_recent(unit, unit->started_at);
    notes->counted_since = notes->starts ? unit->started_at : sg_now();
}

enum sg_obstacle sg_await_start_limit(struct sg_run *run, const struct sg_unit *unit)
{
    struct sg_unit_notes notes;

    load_count(run, unit, &notes);
    if (!is_limited(unit) || notes.starts < unit->start_burst)
        return SG_CLEAR;
    sg_wake_at(run, notes.counted_since + sg_min(unit->start_interval, SG_DAY) + 1);
    sg_explain(&run->guard->message,
               "%s has used up the starts that its StartLimitBurst= allows for now", unit->name);
    return sg_blocked(run, SG_START_LIMIT);
}

void sg_count_start(struct sg_run *run, const struct sg_unit *unit)
{
    struct sg_unit_notes notes;

    if (!is_limited(unit))
        return;
    load_count(run, unit, &notes);
    notes.starts++;
    sg_unit_notes_save(run->guard, unit->name, &notes, &run->guard->message);
    sg_unit_forget_starts(run->guard, unit, &run->guard->message);
}
