/* Whether updates reach this node, and whether the guarded ones are kept from its jobs. */
#include "doctor/doctor.h"

#include "actions/packages/packages.h"

#define OTHER_MEANS                                                                                \
    "If you update it by other means, set updates = external in the section [maintenance] of %s."

static void check_automatic_updates(struct sg_checkup *checkup)
{
    struct slurmguard *guard = checkup->guard;
    struct sg_packages_answer answer = sg_ask_packages(guard, "automatic", &(struct sg_names){0});

    if (answer.status != 0)
        sg_note(checkup, "updates-unknown", guard->config_file,
                sg_text(guard, OTHER_MEANS, guard->config_file),
                "slurmguard cannot tell whether updates reach this node: %s", answer.line);
    SG_EACH (fault, &answer.faults)
        if (fault->has_stopped)
            sg_problem(checkup, "updates-stopped", fault->file, fault->remedy,
                       "Updates do not reach this node: %s. " OTHER_MEANS, fault->cause,
                       guard->config_file);
        else
            sg_note(checkup, "updates-at-risk", fault->file, fault->remedy,
                    "Updates can stop reaching this node: %s.", fault->cause);
}

static void check_guarded_packages(struct sg_checkup *checkup, const struct sg_names *globs)
{
    struct slurmguard *guard = checkup->guard;
    struct sg_packages_answer answer = sg_ask_packages(guard, "excluded", globs);
    struct sg_names unmatched = {0};

    if (answer.status != 0)
        sg_problem(
            checkup, "packages-not-excluded", guard->config_file, SG_RUN_ENABLE,
            "Automatic updates can install the packages of [maintenance] under running jobs: %s",
            answer.line);
    answer = sg_ask_packages(guard, "matches", globs);
    SG_EACH (match, &answer.matches)
        if (!match->installed.count)
            sg_names_add(guard, &unmatched, match->glob);
    /* Only a note, since one file serves nodes with and without GPUs. */
    if (unmatched.count)
        sg_note(checkup, "packages-unmatched", guard->config_file,
                "If this node has such packages, correct the spelling in [maintenance] packages.",
                "No installed package matches %s.", sg_enumerate(guard, &unmatched));
}

void sg_check_packages(struct sg_checkup *checkup)
{
    if (!checkup->settings->maintenance.has_external_updates)
        check_automatic_updates(checkup);
    if (checkup->settings->maintenance.packages.count)
        check_guarded_packages(checkup, &checkup->settings->maintenance.packages);
}
