/* What every call carries: where the state is, its memory, and who listens. */
#pragma once

#include "base/pool.h"
#include "slurmguard.h"

/* The request that the last call filed, for slurmguard_wait(). */
struct sg_filed {
    char name[256]; /* "" if there is none */
    uint64_t at;    /* just before, on the monotonic clock; 0 if none was needed */
};

/*
 * What one step or one command has read. Each fact is read when it is first needed, by the function
 * that is named here, and lives in the pool.
 */
struct sg_view {
    const struct sg_settings *settings;  /* sg_settings() */
    const struct sg_report *work;        /* sg_work() */
    const struct sg_description *slurmd; /* sg_slurmd_describe() */
};

struct slurmguard {
    const char *run_dir;
    const char *state_dir;
    const char *config_file;
    const char *boot_id_file;
    struct sg_pool pool;
    struct sg_view view;
    struct sd_bus *bus; /* opened on first use, by systemd/bus.c */
    void (*close_bus)(struct slurmguard *guard);
    slurmguard_listener *listener;
    void *listener_data;
    struct sg_filed filed;
    struct sg_error message; /* for slurmguard_message(); the library never reads it */
};

/* Frees what was allocated since the pool was as `earlier`, and has each fact read afresh. */
void sg_begin_view(struct slurmguard *guard, struct sg_pool earlier);

/* Begins each public call, and frees what the last one left. False, with a message, unless root. */
bool sg_begin_call(struct slurmguard *guard);
void sg_begin_call_as_anyone(struct slurmguard *guard);
/* And ends so: this sets the message, and returns `result`. */
enum slurmguard_result sg_end_call(struct slurmguard *guard, enum slurmguard_result result,
                                   const char *format, ...) SG_PRINTF(3, 4);

/* No call leaves its connection open: systemd would queue every signal for it. */
void sg_disconnect(struct slurmguard *guard);

/* Tells the listener. */
void sg_tell(struct slurmguard *guard, int priority, const char *format, ...) SG_PRINTF(3, 4);
