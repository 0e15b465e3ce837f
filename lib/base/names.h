/* Lists of names, and the names of systemd's services. */
#pragma once

#include "base/context.h"

struct sg_names SG_LIST_OF(const char *);

bool sg_names_has(const struct sg_names *names, const char *name);
/* Adds a copy of the name, unless it is there. */
void sg_names_add(struct slurmguard *guard, struct sg_names *names, const char *name);
void sg_names_add_all(struct slurmguard *guard, struct sg_names *names,
                      const struct sg_names *more);

/* For a sentence: "a", "a and b", "a, b and c". */
const char *sg_enumerate(struct slurmguard *guard, const struct sg_names *names);

const char *sg_join(struct slurmguard *guard, const struct sg_names *names, const char *separator);

/* The parts of `text` between any of the `separators`, without the empty ones. */
struct sg_names sg_split(struct slurmguard *guard, const char *text, const char *separators);

/* The last one that is not empty, made harmless; "" if there is none. */
const char *sg_last_line(struct slurmguard *guard, const char *text);
/* Other people's text as one harmless line of at most 160 bytes. */
const char *sg_short_line(struct slurmguard *guard, const char *text);
/* A copy that ends with NULL. If memory ran out, it has one empty word. */
const char *const *sg_as_argv(struct slurmguard *guard, const struct sg_names *words);

/* Turns "munge" or "munge.service" into the latter. NULL if it cannot be a service's name. */
const char *sg_service_name(struct slurmguard *guard, const char *given);
/* Likewise, but it may be a glob such as "nvidia-*". */
const char *sg_service_pattern(struct slurmguard *guard, const char *given);
bool sg_is_glob(const char *pattern);
/* slurmd.service, slurmd-*.service and slurmd@*.service. */
bool sg_is_slurmd_name(const char *unit);

/* A unit as messages name it: without ".service". */
const char *sg_label(struct slurmguard *guard, const char *unit);
