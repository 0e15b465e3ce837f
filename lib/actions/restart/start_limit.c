#include "actions/restart/service.h"

#include "state/notes.h"

static bool is_limited(const struct sg_unit *unit)
{
    return unit->start_burst > 0 && unit->start_interval > 0;
}

static bool is_recent(const struct sg_unit *unit, sg_usec time)
{
    return time > 0 && sg_now() - time <= unit->start_interval;
}

static void load_count(struct slurmguard *guard, const struct sg_unit *unit,
                       struct sg_unit_notes *notes)
{
    sg_unit_notes_load(guard, unit->name, notes);
    if (is_recent(unit, notes->counted_since))
        return;
    notes->starts = is_recent(unit, unit->started_at);
    notes->counted_since = notes->starts ? unit->started_at : sg_now();
}

sg_usec sg_next_start_at(struct slurmguard *guard, const struct sg_unit *unit)
{
    struct sg_unit_notes notes;

    load_count(guard, unit, &notes);
    return !is_limited(unit) || notes.starts < unit->start_burst
               ? 0
               : notes.counted_since + sg_min(unit->start_interval, SG_DAY) + 1;
}

bool sg_count_start(struct slurmguard *guard, const struct sg_unit *unit, bool is_first,
                    struct sg_error *error)
{
    struct sg_unit_notes notes;

    if (!is_limited(unit))
        return true;
    if (is_first) {
        load_count(guard, unit, &notes);
        notes.starts++;
        sg_unit_notes_save(guard, unit->name, &notes);
    }
    return sg_unit_forget_starts(guard, unit, error);
}
