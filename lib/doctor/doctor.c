#include "doctor/doctor.h"

#include "runner/feature.h"
#include "slurm/role.h"
#include "systemd/unit.h"

#define LONGEST_APPLY (20 * SG_SEC)

/* Right after a change of the settings, all that is being applied would pass for a problem. */
static void await_apply(struct slurmguard *guard)
{
    sg_usec deadline = sg_now() + LONGEST_APPLY;
    struct sg_unit apply;

    while (sg_unit_read(guard, SG_APPLY_UNIT, &apply, NULL) &&
           (apply.state == SG_UNIT_CHANGING || apply.state == SG_UNIT_RUNNING) &&
           sg_now() < deadline)
        sg_sleep(100 * SG_MSEC);
}

static bool check_node(struct sg_checkup *checkup, struct sg_error *error)
{
    await_apply(checkup->guard);
    if (!sg_running_slurmds(checkup->guard, &checkup->slurmds, error) ||
        !sg_guarded_units(checkup->guard, &checkup->settings->units, &checkup->guarded, error))
        return false;
    sg_check_files(checkup);
    sg_check_our_units(checkup);
    SG_EACH_FEATURE (feature, check)
        (*feature)->check(checkup);
    sg_check_needrestart(checkup);
    sg_check_slurm(checkup);
    sg_check_exposure(checkup);
    sg_check_services(checkup);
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
