/* request, for a restart.  */
#include "actions/restart/request.h"

#include "runner/feature.h"
#include "slurm/role.h"
#include "verbs/verbs.h"

enum slurmguard_result slurmguard_request(struct slurmguard *guard, const char *unit,
                                          unsigned flags)
{
    struct sg_error error;
    const char *name, *line;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    if (!(flags & SLURMGUARD_IF_STALE) && !sg_is_node(guard, &error))
        return sg_end_call(guard, SLURMGUARD_INVALID, "%s", error.text);

    enum slurmguard_result result = sg_find_target(guard, unit, &name, &error);

    /* The mistake may hide the line that guards this unit, whose hook has called us. */
    if (result == SLURMGUARD_INVALID && sg_settings(guard)->mistake) {
        if (unit && flags & SLURMGUARD_IF_STALE && (name = sg_service_name(guard, unit)))
            result = SLURMGUARD_OK;
        sg_explain(&error, "%s", sg_settings(guard)->mistake);
    }
    /* Without systemd a unit that was named is taken on trust. */
    if (result == SLURMGUARD_INVALID || (result != SLURMGUARD_OK && !unit))
        return sg_end_call(guard, result, "%s", error.text);
    /* apt waits for the hook, which therefore does not ask the controller. */
    if (!(flags & SLURMGUARD_IF_STALE))
        sg_refresh_features(guard);
    result = sg_request_restart(guard, name, flags & SLURMGUARD_IF_STALE, "", &line);
    return sg_end_call(guard, result, "%s", line);
}
