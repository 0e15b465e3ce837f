#include "doctor/doctor.h"

#include <stdarg.h>

SG_PRINTF(3, 0)
static void add(struct sg_checkup *checkup, struct slurmguard_finding given, const char *format,
                va_list list)
{
    struct slurmguard *guard = checkup->guard;
    struct slurmguard_finding *finding = sg_allocate(guard, sizeof(*finding));

    checkup->problem_count += given.is_problem;
    if (!finding)
        return;
    *finding = (struct slurmguard_finding){given.id, given.is_problem, sg_line(guard, given.file),
                                           sg_line(guard, sg_text_list(guard, format, list)),
                                           sg_line(guard, given.remedy)};
    SG_ADD(guard, &checkup->findings, &finding);
}

void sg_problem(struct sg_checkup *checkup, const char *id, const char *file, const char *remedy,
                const char *format, ...)
{
    va_list list;

    va_start(list, format);
    add(checkup, (struct slurmguard_finding){id, true, file, NULL, remedy}, format, list);
    va_end(list);
}

void sg_note(struct sg_checkup *checkup, const char *id, const char *file, const char *remedy,
             const char *format, ...)
{
    va_list list;

    va_start(list, format);
    add(checkup, (struct slurmguard_finding){id, false, file, NULL, remedy}, format, list);
    va_end(list);
}

const char *sg_enumerate(struct slurmguard *guard, const struct sg_names *names)
{
    const char *text = "";

    for (size_t i = 0; i < names->count; i++)
        text = sg_text(guard, "%s%s%s", text,
                       i == 0                 ? ""
                       : i + 1 < names->count ? ", "
                                              : " and ",
                       names->at[i]);
    return text;
}

struct slurmguard_diagnosis *slurmguard_doctor(struct slurmguard *guard)
{
    struct sg_checkup checkup = {.guard = guard};
    struct sg_error error;

    if (!sg_begin_call(guard))
        return NULL;
    if (!sg_settings_load(guard, &checkup.settings, &error))
        sg_problem(&checkup, "config", guard->config_file,
                   "Correct the file. slurmguard.conf(5) describes each key.",
                   "slurmguard restarts nothing, because its configuration has a mistake: %s",
                   error.text);
    if (!sg_running_slurmds(guard, &checkup.slurmds, &guard->message) ||
        !sg_guarded_units(guard, &checkup.settings.units, &checkup.guarded, &guard->message))
        return NULL;
    sg_check_files(&checkup);
    sg_check_our_units(&checkup);
    sg_check_applied(&checkup);
    sg_check_needrestart(&checkup);
    sg_check_slurm(&checkup);
    sg_check_exposure(&checkup);
    sg_check_services(&checkup);
    sg_check_reboots(&checkup);
    sg_check_progress(&checkup);

    size_t problems = checkup.problem_count;
    struct slurmguard_diagnosis diagnosis = {
        problems, checkup.findings.count,
        (const struct slurmguard_finding *const *)checkup.findings.at, checkup.is_intercepting};

    if (problems)
        sg_explain(&guard->message, "%zu problem%s found", problems, problems == 1 ? "" : "s");
    else
        sg_explain(&guard->message, "no problem found");
    return sg_hand_over(guard, &diagnosis, sizeof(diagnosis));
}

void slurmguard_diagnosis_free(struct slurmguard_diagnosis *diagnosis)
{
    sg_free_handed_over(diagnosis);
}
