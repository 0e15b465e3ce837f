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

/* Returns false, with an error, to end the walk. */
typedef bool sg_plugstack_visitor(const struct sg_plugstack_line *line, void *data,
                                  struct sg_error *error);

/* A missing file has no lines. */
bool sg_plugstack_walk(struct slurmguard *guard, const char *file, sg_plugstack_visitor *visit,
                       void *data, struct sg_error *error);
