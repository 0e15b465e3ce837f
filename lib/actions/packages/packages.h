/* The program LIBEXEC_DIR/packages, which alone knows apt and dnf. */
#pragma once

#include "base/names.h"
#include "base/spawn.h"
#include "config/settings.h"

/* Its exit statuses besides 0. With each of these it has changed nothing. */
enum {
    SG_PACKAGES_NOTHING = 10,
    SG_PACKAGES_REFUSED = 11,
    SG_PACKAGES_NOT_NOW = 75,
};

/* The old version of a package that is added, and the new one of a package that is removed. */
#define SG_NO_VERSION "-"

struct sg_package_change {
    const char *name, *from, *to;
};

struct sg_package_match {
    const char *glob;
    struct sg_names installed;
};

/* Why automatic updates do not reach this node, or are going to stop. */
struct sg_update_fault {
    bool has_stopped;
    const char *file, *cause, *remedy;
};

/* The file in which dpkg or rpm lists what is installed, and when it last changed. */
struct sg_package_database {
    const char *path, *time;
};

struct sg_packages_answer {
    int status;
    const char *line; /* the names of the packages to upgrade, or why there are none */
    struct SG_LIST_OF(struct sg_package_match) matches;  /* one for each glob, if it could look */
    struct SG_LIST_OF(struct sg_package_change) changes; /* by name, with the dependencies */
    struct sg_names kept_back; /* for each glob whose update is left out, a sentence on why */
    struct SG_LIST_OF(struct sg_update_fault) faults;
    struct sg_package_database database; /* as a download found it */
    bool has_more;                       /* an installation may have left an update */
};

/* For check, download and install. `option` can be NULL. */
struct sg_command sg_packages_command(struct slurmguard *guard, const char *verb,
                                      const char *option, const struct sg_settings *settings);

/* Runs it. apt and dnf do not work in the sandbox of the scan or the runner. */
struct sg_packages_answer sg_ask_packages(struct slurmguard *guard, const char *verb,
                                          const struct sg_names *globs);

/* What an upgrade would do now. It needs root, uses no network and changes nothing. */
struct sg_packages_answer sg_find_updates(struct slurmguard *guard,
                                          const struct sg_settings *settings);

/*
 * Why automatic updates do not reach this node, such as "apt-daily.timer is off". It is "" if they
 * do, if that cannot be told, or with updates = external. It needs root.
 */
const char *sg_why_updates_stopped(struct slurmguard *guard, const struct sg_settings *settings);

/* Reads the output of the program. */
struct sg_packages_answer sg_parse_packages(struct slurmguard *guard, const char *output);
/* Likewise from a file. A missing one is empty. */
struct sg_packages_answer sg_load_packages(struct slurmguard *guard, const char *path);

/* A glob covers every architecture. */
bool sg_is_guarded_package(struct slurmguard *guard, const struct sg_names *globs,
                           const char *name);
