/* Whether a new process would come up in place of the running one. These change nothing. */
#pragma once

#include "host/slurmd.h"
#include "host/unit.h"

struct sg_readiness {
    struct sg_slurmd slurmd;
    struct sg_site site;
    struct sg_node node;
    unsigned release; /* of the running slurmd, as 2411 */
};

/* For any service: systemd would accept the restart, and finds its files. */
bool sg_preflight_unit(const struct sg_unit *unit, struct sg_error *error);

/* For the one that runs slurmd. After a failure `ready` has what was learnt up to there. */
bool sg_preflight_slurmd(struct slurmguard *guard, const struct sg_unit *unit,
                         struct sg_readiness *ready, struct sg_error *error);

/* Runs the slurmd on disk with -V, which shows that its libraries load, and its release. */
bool sg_release_on_disk(struct slurmguard *guard, const struct sg_unit *unit,
                        const struct sg_slurmd *slurmd, unsigned *release, struct sg_error *error);
