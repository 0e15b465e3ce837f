/* Whether updates reach this node, and whether the guarded ones are kept from its jobs. */
#include "actions/packages/feature.h"

#include "actions/packages/packages.h"
#include "systemd/unit.h"

#define OR_GUARD_NONE "or set this line in the section [maintenance]: packages = none"
#define OTHER_MEANS                                                                                \
    "If you update it by other means, set updates = external in the section [maintenance] of %s."

static void check_automatic_updates(struct sg_checkup *checkup)
{
    struct slurmguard *guard = checkup->guard;
    struct sg_packages_answer answer = sg_ask_packages(guard, "automatic", checkup->settings);

    if (answer.status != 0)
        sg_note(checkup, "updates-unknown", guard->config_file,
                sg_text(guard, OTHER_MEANS, guard->config_file),
                "slurmguard cannot tell whether updates reach this node: %s", answer.line);
    SG_EACH (fault, &answer.faults)
        if (fault->kind == SG_UPDATES_STOPPED)
            sg_problem(checkup, "updates-stopped", fault->file, fault->remedy,
                       "Updates do not reach this node: %s. " OTHER_MEANS, fault->cause,
                       guard->config_file);
        else
            sg_note(checkup, "updates-at-risk", fault->file, fault->remedy,
                    "Updates can stop reaching this node: %s.", fault->cause);
}

static void check_exclusion(struct sg_checkup *checkup)
{
    struct slurmguard *guard = checkup->guard;
    struct sg_packages_answer answer = sg_ask_if_excluded(guard, checkup->settings);
    struct sg_update_fault fault = {SG_PACKAGES_EXPOSED, guard->config_file, answer.line,
                                    SG_REMOVE_CAUSE};

    if (answer.faults.count)
        fault = answer.faults.at[0];
    if (answer.status != 0)
        sg_problem(checkup, "packages-not-excluded", fault.file, fault.remedy,
                   "An automatic update can cost running jobs: %s.", fault.cause);
}

/* Only a note, since one file serves nodes with and without GPUs. */
static void check_globs(struct sg_checkup *checkup, const struct sg_package_sets *matches)
{
    struct sg_names unmatched = {0};

    SG_EACH (match, matches)
        if (!match->installed.count)
            sg_names_add(checkup->guard, &unmatched, match->name);
    if (unmatched.count)
        sg_note(checkup, "packages-unmatched", checkup->guard->config_file,
                "If this node has such packages, correct the spelling in [maintenance] packages.",
                "No installed package matches %s.", sg_enumerate(checkup->guard, &unmatched));
}

/* What is kept from automatic updates, only slurmguard installs. */
static void check_that_we_install(struct sg_checkup *checkup)
{
    const char *file = checkup->guard->config_file;

    if (sg_unit_is_active(checkup->guard, SG_PATH_UNIT) &&
        !sg_unit_is_active(checkup->guard, SG_TIMER_UNIT))
        sg_problem(checkup, "updates-held-back", file, "Run slurmguard enable, " OR_GUARD_NONE,
                   "Guarded packages are kept from automatic updates, and without the hourly scan "
                   "slurmguard does not look for their updates.");
    else if (checkup->slurmds.count > 1)
        sg_problem(checkup, "updates-held-back", file, "Run only one slurmd, " OR_GUARD_NONE,
                   "Guarded packages are kept from automatic updates, and slurmguard cannot "
                   "upgrade them on a host with several slurmds.");
}

/* Asks what the default settings would guard besides. */
static void check_unguarded(struct sg_checkup *checkup, const struct sg_names *guarded)
{
    struct slurmguard *guard = checkup->guard;
    struct sg_settings defaults = *checkup->settings;
    struct sg_names unguarded = {0};

    defaults.fence = defaults.maintenance.guards_system_packages = true;

    struct sg_packages_answer answer = sg_ask_packages(guard, "groups", &defaults);

    SG_EACH (group, &answer.groups)
        if (group->installed.count && !sg_names_has(guarded, group->installed.at[0]))
            sg_names_add(guard, &unguarded, group->name);
    /* The site may keep them out by its own means. */
    if (!unguarded.count || sg_ask_if_excluded(guard, &defaults).status == 0)
        return;
    if (checkup->settings->maintenance.guards_system_packages)
        sg_problem(checkup, "packages-not-excluded", guard->config_file,
                   "Set fence = reservation, " OR_GUARD_NONE,
                   "With fence = none slurmguard upgrades no package, so automatic updates still "
                   "install %s under running jobs.",
                   sg_enumerate(guard, &unguarded));
    else
        sg_note(checkup, "packages-unguarded", guard->config_file,
                "Remove the word none from [maintenance] packages.",
                "Automatic updates install %s under running jobs, which can cost those jobs.",
                sg_enumerate(guard, &unguarded));
}

/* Returns the installed packages that are guarded. */
static struct sg_names check_guarded(struct sg_checkup *checkup)
{
    struct sg_packages_answer answer = sg_ask_packages(checkup->guard, "groups", checkup->settings);

    struct sg_names guarded = sg_grouped_packages(checkup->guard, &answer);
    check_globs(checkup, &answer.matches);
    if (answer.status != 0 || guarded.count)
        check_exclusion(checkup);
    if (guarded.count)
        check_that_we_install(checkup);
    return guarded;
}

static void check_undone(struct sg_checkup *checkup)
{
    struct sg_needs needs = sg_stored_needs(checkup->guard);

    SG_EACH (need, &needs)
        if (need->has_come_back && sg_equal(need->name, SG_PACKAGES_NAME))
            sg_problem(checkup, "upgrade-undone", checkup->guard->state_dir,
                       "Put the updates into the node's image, and reboot it.",
                       "The node is not up to date: %s.", need->why);
}

void sg_check_packages(struct sg_checkup *checkup)
{
    const struct sg_settings *settings = checkup->settings;
    struct sg_names guarded = {0};

    if (!settings->maintenance.has_external_updates)
        check_automatic_updates(checkup);
    if (sg_guards_packages(settings))
        guarded = check_guarded(checkup);
    if (!settings->fence || !settings->maintenance.guards_system_packages)
        check_unguarded(checkup, &guarded);
    sg_check_apt(checkup, &guarded);
    check_undone(checkup);
    checkup->expects_maintenance |= guarded.count > 0;
}
