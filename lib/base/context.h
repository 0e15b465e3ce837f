/* What every call carries: where the state is, and the message for the caller. */
#pragma once

#include "base/pool.h"
#include "slurmguard.h"

struct slurmguard {
    const char *run_dir;
    const char *state_dir;
    const char *config_file;
    struct sg_pool pool;
    struct sd_bus *bus; /* opened on first use, by host/bus.c */
    void (*close_bus)(struct slurmguard *guard);
    slurmguard_listener *listener;
    void *listener_data;
    struct sg_error message; /* for slurmguard_message() alone */
};

/* Tells the listener. */
void sg_tell(struct slurmguard *guard, int priority, const char *format, ...) SG_PRINTF(3, 4);

bool sg_need_root(struct slurmguard *guard);
