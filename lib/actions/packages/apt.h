/* apt's hook for [maintenance] intercept, and what apt tells it before dpkg starts. */
#pragma once

#include "actions/packages/answer.h"

/* Late in the alphabet: it outlasts a "#clear" of the site's, and looks just before dpkg starts. */
#define SG_APT_DROP_IN "/etc/apt/apt.conf.d/zz-slurmguard-intercept"
#define SG_APT_DROP_IN_FILE DATA_DIR "/apt.conf"
#define SG_APT_HOOK LIBEXEC_DIR "/apt-hook"
#define SG_APT_OPTION "Slurmguard::Intercept"

/* Whether apt manages this host's packages. It can also be installed as a mere tool. */
bool sg_has_apt(void);

/* Whether apt's configuration, as apt itself reads it, names the hook. */
bool sg_apt_calls_hook(struct slurmguard *guard);

struct sg_apt_plan {
    bool is_forced;      /* by -o SG_APT_OPTION=no */
    bool brings_version; /* `versions` has more than removals */
    struct SG_LIST_OF(struct sg_package_change) changes;
    /* "NAME=VERSION" for those changes, for the packages that were typed, and for all removals. */
    struct sg_names versions;
};

/*
 * Reads version 2 of the protocol of DPkg::Pre-Install-Pkgs, and keeps what would be done to the
 * installed packages that one of `globs` matches.
 */
bool sg_apt_plan_read(struct slurmguard *guard, const char *text, const struct sg_names *globs,
                      struct sg_apt_plan *plan, struct sg_error *error);
