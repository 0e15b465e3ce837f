/* What can be requested. A request and its action have one name, which also tells their kind. */
#pragma once

#include "base/clock.h"
#include "base/context.h"

enum sg_action_kind {
    SG_RESTART, /* UNIT.service */
    SG_RELOAD,  /* likewise; it is never requested */
    SG_TASK,    /* NAME.task */
    SG_PACKAGES,
    SG_REBOOT,
    SG_KIND_COUNT,
};

/* How the kinds differ. What each one does is in actions/. */
struct sg_kind {
    unsigned rank; /* the lowest goes first */
    /* It runs alone and at most once, and takes a slot of [maintenance] max_concurrent. */
    bool is_maintenance;
    /* It completes or cures maintenance. No new work follows it until the node is verified. */
    bool completes;
    enum {
        SG_BOOT_RESTARTS_IT,
        SG_BOOT_INTERRUPTS_IT,
        SG_BOOT_FULFILS_IT,
    } boot;
    /* How long its request waits for the download of one that goes first, to share its fence. */
    sg_usec awaits_download;
};

extern const struct sg_kind sg_kinds[SG_KIND_COUNT];

#define SG_TASK_SUFFIX ".task"
#define SG_PACKAGES_NAME "packages"
#define SG_REBOOT_NAME "reboot"

/* By kind, as stored and as shown. Ends with NULL. */
extern const char *const sg_kind_words[];

enum sg_action_kind sg_kind_of(const char *name);

static inline bool sg_is_maintenance(enum sg_action_kind kind)
{
    return sg_kinds[kind].is_maintenance;
}

/* Turns "firmware" into "firmware.task". NULL if no task can have that name. */
const char *sg_task_name(struct slurmguard *guard, const char *given);
#define SG_TASK_NAME_HINT                                                                          \
    "up to 64 letters, digits, '_', '.' and '-', starting with a letter or digit"
/* The reverse. */
const char *sg_task_label(struct slurmguard *guard, const char *name);

/* For messages: "the restart of slurmd", "the task firmware". */
const char *sg_subject(struct slurmguard *guard, enum sg_action_kind kind, const char *name);
