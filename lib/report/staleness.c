#include "report/staleness.h"

#include "actions/restart/stale.h"
#include "systemd/guarded.h"

static bool add_unit(struct slurmguard *guard, const char *name, struct sg_stale_report *report,
                     struct sg_error *error)
{
    struct sg_staleness staleness;
    struct sg_unit unit;

    if (!sg_unit_read(guard, name, &unit, error))
        return false;
    if (unit.state != SG_UNIT_RUNNING)
        return true;
    if (!sg_stale_read(guard, &unit, &staleness, error))
        return false;
    SG_EACH (file, &staleness.files)
        *file = sg_line(guard, *file);
    SG_ADD(guard, &report->units,
           &((struct slurmguard_stale){name, staleness.since, staleness.files.count,
                                       staleness.files.at}));
    return true;
}

struct sg_stale_report sg_gather_staleness(struct slurmguard *guard,
                                           const struct sg_settings *settings)
{
    struct sg_stale_report report = {0};
    struct sg_guarded guarded;
    struct sg_error error;

    if (!sg_guarded_units(guard, &settings->units, &guarded, &error))
        return (struct sg_stale_report){.error = sg_copy(guard, error.text)};
    SG_EACH (name, &guarded.all)
        if (!add_unit(guard, *name, &report, &error))
            report.error = sg_copy(guard, error.text);
    return report;
}
