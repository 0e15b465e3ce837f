#include "doctor/doctor.h"

#include <stdarg.h>

#include "slurm/role.h"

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

static bool check_node(struct sg_checkup *checkup, struct sg_error *error)
{
    if (!sg_running_slurmds(checkup->guard, &checkup->slurmds, error) ||
        !sg_guarded_units(checkup->guard, &checkup->settings->units, &checkup->guarded, error))
        return false;
    sg_check_files(checkup);
    sg_check_our_units(checkup);
    sg_check_applied(checkup);
    sg_check_packages(checkup);
    sg_check_apt(checkup);
    sg_check_needrestart(checkup);
    sg_check_slurm(checkup);
    sg_check_exposure(checkup);
    sg_check_services(checkup);
    sg_check_reboots(checkup);
    sg_check_deadline(checkup);
    sg_check_trials(checkup);
    sg_check_progress(checkup);
    return true;
}

static void check_other_host(struct sg_checkup *checkup, const char *noun)
{
    sg_note(checkup, "not-a-node", checkup->guard->config_file,
            "Run doctor on a compute node. From this host, use " SG_FOR_OTHER_HOSTS ".",
            "This host is %s, not a compute node. It has no jobs to guard, so slurmguard restarts, "
            "upgrades and reboots nothing here.",
            noun);
}

struct slurmguard_diagnosis *slurmguard_doctor(struct slurmguard *guard)
{
    struct sg_checkup checkup = {.guard = guard};

    if (!sg_begin_call(guard))
        return NULL;
    checkup.settings = sg_settings(guard);
    if (checkup.settings->mistake)
        sg_problem(&checkup, "config", guard->config_file,
                   "Correct the file. slurmguard.conf(5) describes each key.",
                   "slurmguard restarts nothing, because its configuration has a mistake: %s",
                   checkup.settings->mistake);

    enum sg_role role = sg_find_role(guard);

    if (role != SG_COMPUTE_NODE)
        check_other_host(&checkup, sg_role_words[role].noun);
    else if (!check_node(&checkup, &guard->message))
        return NULL;

    size_t problems = checkup.problem_count;
    struct slurmguard_diagnosis diagnosis = {
        problems, checkup.findings.count,
        (const struct slurmguard_finding *const *)checkup.findings.at, checkup.is_intercepting,
        sg_role_words[role].word};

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
