/* The checks of all that protection rests on. None changes anything. */
#pragma once

#include <limits.h>

#include "config/settings.h"
#include "host/unit.h"
#include "host/units.h"

#define SG_FINDINGS_MAX 128
#define SG_SCAN_UNIT "slurmguard-scan.service"

struct sg_finding {
    struct slurmguard_finding shown;
    char file[PATH_MAX];
    char effect[SG_TEXT_MAX];
    char remedy[SG_TEXT_MAX];
};

struct sg_checkup {
    struct slurmguard_diagnosis shown; /* first, and points into the rest */
    struct sg_finding findings[SG_FINDINGS_MAX];
    const struct slurmguard_finding *list[SG_FINDINGS_MAX];

    struct slurmguard *guard;
    struct sg_settings settings;
    struct sg_daemons slurmds;
    struct sg_names guarded;
};

/* `id` is a literal, and part of the interface. The effect is the formatted text. */
void sg_problem(struct sg_checkup *checkup, const char *id, const char *file, const char *remedy,
                const char *format, ...) SG_PRINTF(5, 6);
void sg_note(struct sg_checkup *checkup, const char *id, const char *file, const char *remedy,
             const char *format, ...) SG_PRINTF(5, 6);

/* The unit's last drop-in or environment file with a line that matches, or else its own file. */
void sg_find_origin(struct slurmguard *guard, const struct sg_unit *unit, const char *pattern,
                    char origin[PATH_MAX]);

/* Whether the sandbox of one of our services makes the folder read-only to it. */
bool sg_sandbox_protects(struct slurmguard *guard, const char *service, const char *folder);

void sg_check_files(struct sg_checkup *checkup);
void sg_check_our_units(struct sg_checkup *checkup);
void sg_check_needrestart(struct sg_checkup *checkup);
void sg_check_slurm(struct sg_checkup *checkup);
void sg_check_exposure(struct sg_checkup *checkup);
void sg_check_progress(struct sg_checkup *checkup); /* last */

#define SG_RUN_ENABLE "run: slurmguard enable"
