#include "doctor/doctor.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

SG_PRINTF(3, 0)
static void add(struct sg_checkup *checkup, const struct slurmguard_finding *given,
                const char *format, va_list list)
{
    size_t index = checkup->shown.finding_count;

    checkup->shown.problem_count += given->is_problem;
    if (index == SG_FINDINGS_MAX)
        return;

    struct sg_finding *finding = &checkup->findings[index];

    SG_COPY(finding->file, given->file);
    SG_COPY(finding->remedy, given->remedy);
    vsnprintf(finding->effect, sizeof(finding->effect), format, list);
    sg_make_line(finding->file);
    sg_make_line(finding->remedy);
    sg_make_line(finding->effect);
    finding->shown = (struct slurmguard_finding){given->id, given->is_problem, finding->file,
                                                 finding->effect, finding->remedy};
    checkup->list[checkup->shown.finding_count++] = &finding->shown;
}

void sg_problem(struct sg_checkup *checkup, const char *id, const char *file, const char *remedy,
                const char *format, ...)
{
    va_list list;

    va_start(list, format);
    add(checkup, &(struct slurmguard_finding){id, true, file, NULL, remedy}, format, list);
    va_end(list);
}

void sg_note(struct sg_checkup *checkup, const char *id, const char *file, const char *remedy,
             const char *format, ...)
{
    va_list list;

    va_start(list, format);
    add(checkup, &(struct slurmguard_finding){id, false, file, NULL, remedy}, format, list);
    va_end(list);
}

struct slurmguard_diagnosis *slurmguard_doctor(struct slurmguard *guard)
{
    struct sg_error error = {""};
    if (!sg_need_root(guard))
        return NULL;

    struct sg_checkup *checkup = calloc(1, sizeof(*checkup));

    if (!checkup) {
        sg_explain(&guard->message, "out of memory");
        return NULL;
    }
    checkup->guard = guard;
    checkup->shown.findings = checkup->list;
    if (!sg_settings_load(guard, &checkup->settings, &error))
        sg_problem(checkup, "config", guard->config_file, "mend it; see slurmguard.conf(5)",
                   "no restart is made: %s", error.text);
    if (!sg_running_slurmds(guard, &checkup->slurmds, &error) ||
        !sg_guarded_units(guard, &checkup->settings.units, &checkup->guarded, &error)) {
        free(checkup);
        guard->message = error;
        return NULL;
    }
    sg_check_files(checkup);
    sg_check_our_units(checkup);
    sg_check_needrestart(checkup);
    sg_check_slurm(checkup);
    sg_check_exposure(checkup);
    sg_check_progress(checkup);

    size_t problems = checkup->shown.problem_count;

    if (problems)
        sg_explain(&guard->message, "%zu problem%s found", problems, problems == 1 ? "" : "s");
    else
        sg_explain(&guard->message, "no problem found");
    return &checkup->shown;
}

void slurmguard_diagnosis_free(struct slurmguard_diagnosis *diagnosis)
{
    free(diagnosis);
}
