/* What the program LIBEXEC_DIR/packages prints. */
#pragma once

#include "runner/versions.h"
#include "state/requests.h"

/* Its exit statuses besides 0. With each of these it has changed nothing. */
enum {
    SG_PACKAGES_NOTHING = 10,
    SG_PACKAGES_REFUSED = 11,
    SG_PACKAGES_UNKNOWN = 12,
    SG_PACKAGES_NOT_NOW = 75,
};

/* The old version of a package that is added, and the new one of a package that is removed. */
#define SG_NO_VERSION "-"

struct sg_package_change {
    const char *name, *from, *to;
};

/* The packages that are upgraded together, or those that a glob matches. */
struct sg_package_set {
    const char *name;
    struct sg_names installed;
};

struct sg_package_sets SG_LIST_OF(struct sg_package_set);

enum sg_update_fault_kind {
    SG_UPDATES_STOPPED,
    SG_UPDATES_AT_RISK, /* of stopping */
    SG_PACKAGES_EXPOSED,
};

/* What is wrong with the automatic updates. */
struct sg_update_fault {
    enum sg_update_fault_kind kind;
    const char *file, *cause, *remedy;
};

/* The file in which dpkg or rpm lists what is installed, and when it last changed. */
struct sg_package_database {
    const char *path, *time;
};

struct sg_packages_answer {
    int status;
    const char *line; /* the names of the packages to upgrade, or why there are none */
    struct sg_package_sets groups;
    struct sg_package_sets matches;                      /* one for each glob, if it could look */
    struct SG_LIST_OF(struct sg_package_change) changes; /* by name, with the dependencies */
    struct sg_versions planned;                          /* the guarded packages among those */
    struct sg_versions offered; /* that a download has fetched, barred or not */
    struct sg_names bars;       /* that it was given */
    struct sg_names rejected;   /* likewise */
    struct sg_names kept_back;  /* for each group whose update is left out, a sentence on why */
    struct sg_names undone;     /* the packages of those that a reboot has undone */
    struct SG_LIST_OF(struct sg_update_fault) faults;
    struct sg_package_database database; /* as a download found it */
    struct sg_upgrade upgrade; /* as it is meant, or what an installation has left of it */
    const char *goes_back;     /* the rejected updates that the changes undo, or NULL */
    const char *no_way_back;   /* why they do not, or NULL */
    bool needs_reboot;         /* the changes of a download or of a way back do */
    bool has_more;             /* an installation may have left an update */
};

/* Reads the output of the program. */
struct sg_packages_answer sg_parse_packages(struct slurmguard *guard, const char *output);
/* Likewise from a file. A missing one is empty. */
struct sg_packages_answer sg_load_packages(struct slurmguard *guard, const char *path);

/* The installed packages of all groups. */
struct sg_names sg_grouped_packages(struct slurmguard *guard,
                                    const struct sg_packages_answer *answer);
