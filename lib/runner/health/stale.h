/* Whether a unit runs code that has been deleted or replaced on disk. */
#pragma once

#include "base/names.h"
#include "systemd/unit.h"

struct sg_staleness {
    uint64_t fingerprint; /* 0: nothing is stale; else the same for the same files */
    const char *file;     /* one of them */
    struct sg_names files;
    int64_t since; /* by the wall clock, and at the latest; 0 if unknown */
};

/* Looks at the processes that a restart would renew. No process is not stale. */
bool sg_stale_read(struct slurmguard *guard, const struct sg_unit *unit,
                   struct sg_staleness *staleness, struct sg_error *error);

struct sg_mapping {
    const char *path;
    uint64_t inode;
    bool deleted;
};

/* Parses, and cuts up, a line of /proc/PID/maps. False unless it maps a program or a library. */
bool sg_mapping_parse(char *line, struct sg_mapping *mapping);

/* restart_need.c: the one answer to whether a unit needs a restart. */

struct sg_restart_need {
    enum {
        SG_NOT_RUNNING,
        SG_NOT_STALE,
        SG_STAYS_STALE, /* our last restart left it so, and another would not help */
        SG_STALE,
        SG_CHANGING, /* systemd is starting or stopping it */
        SG_CANNOT_TELL,
    } state;
    const char *why;
    struct sg_unit unit; /* it has its name even if systemd does not answer */
    struct sg_staleness staleness;
};

struct sg_restart_need sg_find_restart_need(struct slurmguard *guard, const char *name);
