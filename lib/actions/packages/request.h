/* request --packages. */
#pragma once

#include "base/names.h"

/*
 * Files the upgrade to `given`, which are NAME or NAME=VERSION; with none, that of all packages.
 * `what` then names it for a sentence. Unless the result is OK, nothing has changed.
 */
enum slurmguard_result sg_request_packages(struct slurmguard *guard, const char *const *given,
                                           const char **what, struct sg_error *error);

/* For a sentence: those of the "NAME=VERSION" that are no removal. */
const char *sg_name_versions(struct slurmguard *guard, const struct sg_names *versions);
