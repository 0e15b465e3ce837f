/* The out-of-tree kernel modules that are loaded, against those on disk. */
#pragma once

#include "base/names.h"

/* The release of the kernel that would boot, as `uname -r` would print it. */
bool sg_next_kernel(struct slurmguard *guard, const char **release, struct sg_error *error);

/* Adds a reason for a reboot for each loaded module that was replaced on disk. */
bool sg_find_replaced_modules(struct slurmguard *guard, struct sg_names *reasons,
                              struct sg_error *error);

/* `lack` is "" if the kernel that would boot has or will get each module that is loaded now. */
bool sg_find_lacking_modules(struct slurmguard *guard, bool nvidia_too, const char **lack,
                             struct sg_error *error);

/* NVIDIA's libraries need the module of their own version. `mismatch` is "" if that is loaded. */
bool sg_find_nvidia_mismatch(struct slurmguard *guard, const char **mismatch,
                             struct sg_error *error);
