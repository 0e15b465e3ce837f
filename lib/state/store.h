/* What slurmguard remembers besides requests: one line of JSON in each file. */
#pragma once

#include <limits.h>

#include "base/clock.h"
#include "base/context.h"
#include "controller/protocol.h"

/*
 * STATE_DIR/progress: what has been, or is about to be, done to the node. It is written before each
 * act, and slurmguard.path starts the runner while it exists. It outlives a reboot so that
 * reservations are still removed; the rest of it does not.
 */
struct sg_progress {
    char slurmd[SG_NAME_MAX]; /* the unit; "" if no slurmd was running */
    struct sg_address address;

    bool fenced; /* a fence may exist */
    sg_usec fence_length;
    sg_usec renew_at;
    int64_t slot_until; /* if it is one of max_concurrent slots; by the wall clock */
    bool gap;           /* an overdue reservation may exist */

    struct sg_names units; /* those that must come up again; none between restarts */
    uint64_t reloaded_pid; /* the slurmd that was told to reload; 0 in a restart */
    sg_usec began_at;
    sg_usec tried_at;
    uint64_t failures;
    sg_usec retry_at;
    struct sg_names down; /* those of `units` that were found down by our doing */
    sg_usec down_at;      /* when */
};

void sg_progress_load(struct slurmguard *guard, struct sg_progress *progress);
/* Removes the file when there is nothing to finish or undo. */
bool sg_progress_save(struct slurmguard *guard, const struct sg_progress *progress,
                      struct sg_error *error);

/* STATE_DIR/history */
struct sg_history {
    uint64_t restarts, reloads, failures;
    int64_t time; /* this and the rest: of the last one */
    char unit[SG_NAME_MAX];
    char result[16];
    char detail[SG_TEXT_MAX];
};

void sg_history_load(struct slurmguard *guard, struct sg_history *history);
bool sg_history_save(struct slurmguard *guard, const struct sg_history *history,
                     struct sg_error *error);

/* STATE_DIR/hold */
struct sg_hold {
    char who[SG_NAME_MAX];
    char reason[512];
    int64_t since, until;
};

/* True if a hold is in force. One that cannot be read is. */
bool sg_hold_load(struct slurmguard *guard, struct sg_hold *hold);
/* NULL releases. */
bool sg_hold_save(struct slurmguard *guard, const struct sg_hold *hold, struct sg_error *error);
const char *sg_hold_describe(const struct sg_hold *hold, char text[SG_TEXT_MAX]);

/* RUN_DIR/UNIT: what our earlier restarts of a unit bear on the next. */
struct sg_unit_notes {
    sg_usec counted_since;
    uint64_t starts;
    bool left_stale; /* by the last one, for no known reason */
    /* Identifies the files that were still stale after a restart, and that start. */
    uint64_t incurable;
    sg_usec incurable_start;
};

void sg_unit_notes_load(struct slurmguard *guard, const char *unit, struct sg_unit_notes *notes);
bool sg_unit_notes_save(struct slurmguard *guard, const char *unit,
                        const struct sg_unit_notes *notes, struct sg_error *error);

/* RUN_DIR/waiting, or in STATE_DIR if that is full: what the runner last waited for. */
struct sg_waiting {
    uint64_t pid;
    char obstacle[32];
    char detail[SG_TEXT_MAX];
    char overdue[SG_TEXT_MAX]; /* what was done about it, or why nothing was */
};

/* False if the runner that wrote it is gone. */
bool sg_waiting_load(struct slurmguard *guard, struct sg_waiting *waiting);
/* NULL removes it. */
bool sg_waiting_save(struct slurmguard *guard, const struct sg_waiting *waiting);
