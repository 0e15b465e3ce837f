/* An update as people name it: "PACKAGE=VERSION", a kernel's release or a task's name. */
#pragma once

#include "base/names.h"
#include "slurm/marker.h"

/* Whether it has only the characters of such a name, so that it is safe in a pattern or a file. */
bool sg_is_update(const char *word);
bool sg_is_kernel_release(const char *word);
/* Whether it names a reboot by its order or by its need. Nodes cannot go back from that. */
#define SG_NEED_PREFIX "need-"
bool sg_is_reboot_cause(const char *word);
/* Ten hexadecimal digits, which are the same on each node and in each release. */
const char *sg_hash_words(struct slurmguard *guard, const struct sg_names *words);
/* Whether a package with that name can bring a kernel. */
bool sg_is_kernel_package(const char *name);
bool sg_is_own_package(const char *name);
/* A glob covers every architecture, and none of slurmguard's own packages. */
bool sg_is_guarded_package(struct slurmguard *guard, const struct sg_names *globs,
                           const char *name);

/* Whether `given` is `update`, or leaves out only its version, its epoch or its revision. */
bool sg_means(struct slurmguard *guard, const char *given, const char *update);

/* A marker has a space in place of the '='. These convert from its form, and to it. */
struct sg_names sg_updates_in(struct slurmguard *guard, const struct sg_marker *marker);
struct sg_names sg_for_marker(struct slurmguard *guard, const struct sg_names *updates);

/* What `given` can mean among the updates that nodes must not take, or among those that passed. */
struct sg_names sg_find_meant(struct slurmguard *guard, const struct sg_markers *markers,
                              const char *given, bool has_passed);
