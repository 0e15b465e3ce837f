/* Reads plugstack.conf and what it includes, by Slurm's rules. */
#pragma once

#include "base/context.h"

enum sg_plugstack_kind {
    SG_PLUGSTACK_INCLUDE,
    SG_PLUGSTACK_OPTIONAL,
    SG_PLUGSTACK_REQUIRED,
};

struct sg_plugstack_line {
    enum sg_plugstack_kind kind;
    const char *path; /* a plugin as written, or an include's absolute pattern */
    const char *file; /* where the line stands */
};

/* Returns false, with a message, to end the walk. */
typedef bool sg_plugstack_visitor(struct slurmguard *guard, const struct sg_plugstack_line *line,
                                  void *data);

/* A missing file has no lines. */
bool sg_plugstack_walk(struct slurmguard *guard, const char *file, sg_plugstack_visitor *visit,
                       void *data);
