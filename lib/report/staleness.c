#include "report/report.h"

#include "runner/health/stale.h"
#include "systemd/guarded.h"

static void add_unit(struct slurmguard *guard, const char *name, struct sg_stale_report *report)
{
    struct sg_restart_need need = sg_find_restart_need(guard, name);
    struct sg_names files = need.staleness.files;

    if (need.state == SG_CANNOT_TELL)
        report->error = need.why;
    if (need.state == SG_CANNOT_TELL || need.unit.state != SG_UNIT_RUNNING)
        return;
    SG_EACH (file, &files)
        *file = sg_line(guard, *file);
    SG_ADD(guard, &report->units,
           &((struct slurmguard_stale){name, need.staleness.since, files.count, files.at}));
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
        add_unit(guard, *name, &report);
    return report;
}
