/* The services whose restart can cost jobs. */
#pragma once

#include "base/names.h"

struct sg_guarded {
    /* slurmd's units, those that `units =` names, and the default ones. The scan looks at these. */
    struct sg_names direct;
    /*
     * Also the running services whose restart systemd would propagate to those. Such a one may be,
     * like dbus, one that needrestart leaves alone on purpose.
     */
    struct sg_names all;
};

/* `patterns` is the value of `units =`. After a failure the lists have what was found. */
bool sg_guarded_units(struct slurmguard *guard, const struct sg_names *patterns,
                      struct sg_guarded *guarded, struct sg_error *error);
