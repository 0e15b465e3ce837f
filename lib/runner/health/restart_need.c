#include "runner/health/stale.h"

#include "state/notes.h"

static bool stays_stale(struct slurmguard *guard, const struct sg_restart_need *need)
{
    struct sg_unit_notes notes;

    sg_unit_notes_load(guard, need->unit.name, &notes);
    return notes.stale_files == need->staleness.fingerprint &&
           notes.stale_process_started_at == need->unit.process_started_at;
}

struct sg_restart_need sg_find_restart_need(struct slurmguard *guard, const char *name)
{
    struct sg_restart_need need = {
        .state = SG_CANNOT_TELL, .unit.name = name, .staleness.file = ""};
    struct sg_error error;

    if (!sg_unit_read(guard, name, &need.unit, &error) ||
        (need.unit.state == SG_UNIT_RUNNING &&
         !sg_stale_read(guard, &need.unit, &need.staleness, &error))) {
        need.why = sg_copy(guard, error.text);
    } else if (need.unit.state == SG_UNIT_CHANGING) {
        need.state = SG_CHANGING;
        need.why = sg_text(guard, "systemd is starting or stopping %s", need.unit.name);
    } else if (need.unit.state != SG_UNIT_RUNNING) {
        need.state = SG_NOT_RUNNING;
        need.why = "it is not running";
    } else if (!need.staleness.fingerprint) {
        need.state = SG_NOT_STALE;
        need.why = "it is not stale";
    } else if (stays_stale(guard, &need)) {
        need.state = SG_STAYS_STALE;
        need.why = sg_text(guard, "its last restart left it stale in %s, and another would too",
                           need.staleness.file);
    } else {
        need.state = SG_STALE;
        need.why = sg_text(guard, "it is stale in %s", need.staleness.file);
    }
    return need;
}
