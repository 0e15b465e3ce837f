#include "runner/versions.h"

#include <string.h>

#include "runner/feature.h"
#include "runner/updates.h"

bool sg_is_any_barred(struct slurmguard *guard, const struct sg_versions *versions,
                      struct sg_wait *wait)
{
    SG_EACH (version, versions)
        SG_EACH_FEATURE (feature, bars)
            if ((*feature)->bars(guard, version, wait))
                return true;
    return false;
}

bool sg_is_awaited(struct slurmguard *guard, const struct sg_version *version)
{
    SG_EACH_FEATURE (feature, awaits)
        if ((*feature)->awaits(guard, version))
            return true;
    return false;
}

struct sg_names sg_rejected_updates(struct slurmguard *guard)
{
    struct sg_names updates = {0};

    SG_EACH_FEATURE (feature, add_rejected)
        (*feature)->add_rejected(guard, &updates);
    return updates;
}

struct sg_names sg_rejected_packages(struct slurmguard *guard)
{
    struct sg_names updates = sg_rejected_updates(guard), packages = {0};

    SG_EACH (update, &updates)
        if (strchr(*update, '=') || sg_is_kernel_release(*update))
            SG_ADD(guard, &packages, update);
    return packages;
}

const char *sg_order_behind(struct slurmguard *guard, const char *name)
{
    const char *order = NULL;

    SG_EACH_FEATURE (feature, order_behind)
        order = order ? order : (*feature)->order_behind(guard, name);
    return order;
}
