#include "runner/versions.h"

#include "runner/feature.h"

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
