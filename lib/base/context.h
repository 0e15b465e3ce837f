/* What every call carries: where the state is, and the message for the caller. */
#pragma once

#include "base/text.h"
#include "slurmguard.h"

struct slurmguard {
    const char *run_dir;
    const char *state_dir;
    const char *config_file;
    struct sd_bus *bus; /* opened on first use, by host/bus.c */
    void (*close_bus)(struct slurmguard *guard);
    slurmguard_listener *listener;
    void *listener_data;
    char message[SG_TEXT_MAX];
};

/* Sets the message, which may itself be an argument. */
void sg_say(struct slurmguard *guard, const char *format, ...) SG_PRINTF(2, 3);

/* The library's one way to fail: `return sg_fail(guard, "cannot ...")`. */
#define sg_fail(guard, ...) (sg_say(guard, __VA_ARGS__), false)

/* Tells the listener, and leaves the message as it is. */
void sg_tell(struct slurmguard *guard, int priority, const char *format, ...) SG_PRINTF(3, 4);

bool sg_need_root(struct slurmguard *guard);
