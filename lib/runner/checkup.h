/* What `doctor` has found, and how a check adds to that. No check changes anything. */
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
    bool expects_maintenance; /* a feature has found that the node will get some */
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

#define SG_RUN_ENABLE "Run: slurmguard enable"
#define SG_REMOVE_CAUSE "Correct that fault."
