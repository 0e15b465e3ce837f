/* The program LIBEXEC_DIR/packages, which alone knows apt and dnf. */
#pragma once

#include "base/names.h"
#include "base/spawn.h"

/* Its exit statuses besides 0. With each of these it has changed nothing. */
enum {
    SG_PACKAGES_NOTHING = 10,
    SG_PACKAGES_REFUSED = 11,
    SG_PACKAGES_NOT_NOW = 75,
};

#define SG_DOWNLOAD_UNIT "slurmguard-download.service"

struct sg_command sg_packages_command(struct slurmguard *guard, const char *verb,
                                      const struct sg_names *globs, sg_usec timeout);

/* Runs it, and gives the last line of its output. */
int sg_ask_packages(struct slurmguard *guard, const char *verb, const struct sg_names *globs,
                    const char **line);
