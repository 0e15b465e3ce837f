/* Whether [maintenance] intercept = yes is in force. */
#include "actions/packages/feature.h"

#include <unistd.h>

#include "actions/packages/apt.h"
#include "base/file.h"

#define UNGUARDED "A typed apt command can change a guarded package under running jobs, because "

void sg_check_apt(struct sg_checkup *checkup, const struct sg_names *guarded)
{
    const char *file = checkup->guard->config_file,
               *remedy = "Remove intercept from [maintenance] on this node.";

    if (!checkup->settings->maintenance.intercept)
        return;
    if (!sg_has_apt())
        sg_note(
            checkup, "apt-hook-unused", file, remedy,
            "intercept = yes in [maintenance] is for apt only. Nothing keeps a typed dnf or rpm "
            "command from changing a guarded package under running jobs.");
    else if (!guarded->count)
        sg_note(checkup, "apt-hook-unused", file, "Name the packages to guard in the key packages.",
                "intercept = yes in [maintenance] stops nothing, because no package is guarded.");
    else if (!sg_is_link_to(SG_APT_DROP_IN, SG_APT_DROP_IN_FILE))
        sg_problem(checkup, "apt-hook-missing", SG_APT_DROP_IN, SG_RUN_ENABLE,
                   UNGUARDED "apt's hook is missing.");
    else if (access(SG_APT_DROP_IN, R_OK) < 0 || access(SG_APT_HOOK, X_OK) < 0)
        sg_problem(checkup, "apt-hook-missing", SG_APT_HOOK, "Reinstall slurmguard.",
                   UNGUARDED "a file of apt's hook is missing.");
    else if (!sg_apt_calls_hook(checkup->guard))
        sg_problem(checkup, "apt-hook-missing", SG_APT_DROP_IN,
                   "Remove the #clear or the mistake in apt's configuration that undoes this file.",
                   UNGUARDED "apt-config dump does not show the hook.");
}
