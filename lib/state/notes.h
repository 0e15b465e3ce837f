/* What slurmguard remembers besides requests and progress: one line of JSON in each file. */
#pragma once

#include "base/clock.h"
#include "base/names.h"

/* STATE_DIR/history */
struct sg_history {
    uint64_t restarts, reloads, tasks, upgrades, reboots, failures;
    int64_t time; /* this and the rest: of the last one */
    const char *unit, *result, *detail;
};

void sg_history_load(struct slurmguard *guard, struct sg_history *history);
bool sg_history_save(struct slurmguard *guard, const struct sg_history *history,
                     struct sg_error *error);

/* RUN_DIR/UNIT: what the next restart of a unit must know about the earlier ones. */
struct sg_unit_notes {
    sg_usec counted_since;
    uint64_t starts;
    bool left_stale; /* by the last one, for no known reason */
    /* The fingerprint of the files that no restart renews, and the process that showed it. */
    uint64_t stale_files;
    sg_usec stale_process_started_at;
};

void sg_unit_notes_load(struct slurmguard *guard, const char *unit, struct sg_unit_notes *notes);
void sg_unit_notes_save(struct slurmguard *guard, const char *unit,
                        const struct sg_unit_notes *notes);

/* RUN_DIR/NAME.ended: how the last request of that name ended, for `request --wait`. */
struct sg_ending {
    sg_usec at;
    uint64_t result; /* as the exit status */
    const char *text;
};

/* Only so many of the latest tasks keep theirs: twice as many as can be pending. */
#define SG_TASK_ENDINGS_MAX 128

bool sg_ending_load(struct slurmguard *guard, const char *name, struct sg_ending *ending);
void sg_ending_save(struct slurmguard *guard, const char *name, enum slurmguard_result result,
                    const char *text);

/* What one request waits for, where that is not what the others wait for. */
struct sg_own_wait {
    const char *name, *obstacle, *detail;
};

struct sg_own_waits SG_LIST_OF(struct sg_own_wait);

/* RUN_DIR/waiting, or in STATE_DIR if that is full: what the runner last waited for. */
struct sg_waiting {
    uint64_t pid;
    const char *obstacle, *detail;
    const char *overdue; /* what was done about it, or why nothing was */
    struct sg_own_waits own;
    bool is_exiting;   /* it will not look for requests again */
    sg_usec looked_at; /* when its last steps began */
};

/* False if the runner that wrote it is gone. */
bool sg_waiting_load(struct slurmguard *guard, struct sg_waiting *waiting);
/* NULL removes the file. A failed write removes it too, since the old text would be untrue. */
void sg_waiting_save(struct slurmguard *guard, const struct sg_waiting *waiting);
