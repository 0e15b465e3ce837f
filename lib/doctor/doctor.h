/* The checks of all that protection rests on. None changes anything. */
#pragma once

#include "config/settings.h"
#include "systemd/daemons.h"
#include "systemd/guarded.h"
#include "systemd/unit.h"

struct sg_checkup {
    struct slurmguard *guard;
    struct SG_LIST_OF(struct slurmguard_finding *) findings;
    size_t problem_count;
    bool is_intercepting;

    const struct sg_settings *settings;
    struct sg_daemons slurmds;
    struct sg_guarded guarded;
    struct sg_names guarded_packages; /* from sg_check_packages() on */
};

/*
 * `id` is a literal, and part of the interface. The effect is the formatted text. Write it and the
 * remedy as whole sentences, with nothing after a command or a line that is to be copied. A cause
 * has one finding, which goes away once its remedy is applied.
 */
void sg_problem(struct sg_checkup *checkup, const char *id, const char *file, const char *remedy,
                const char *format, ...) SG_PRINTF(5, 6);
void sg_note(struct sg_checkup *checkup, const char *id, const char *file, const char *remedy,
             const char *format, ...) SG_PRINTF(5, 6);

/* Whether the sandbox of one of our services makes the folder read-only to it. */
bool sg_sandbox_protects(struct slurmguard *guard, const char *service, const char *folder);

void sg_check_files(struct sg_checkup *checkup);
void sg_check_our_units(struct sg_checkup *checkup);
void sg_check_applied(struct sg_checkup *checkup);
void sg_check_apt(struct sg_checkup *checkup);
void sg_check_packages(struct sg_checkup *checkup);
void sg_check_needrestart(struct sg_checkup *checkup);
void sg_check_slurm(struct sg_checkup *checkup);
void sg_check_exposure(struct sg_checkup *checkup);
void sg_check_services(struct sg_checkup *checkup);
void sg_check_reboots(struct sg_checkup *checkup);
void sg_check_deadline(struct sg_checkup *checkup);
void sg_check_trials(struct sg_checkup *checkup);
void sg_check_progress(struct sg_checkup *checkup); /* last */

#define SG_RUN_ENABLE "Run: slurmguard enable"
#define SG_REMOVE_CAUSE "Correct that fault."
