/* What can be requested. A request and its action have one name, which also tells their kind. */
#pragma once

#include "base/context.h"

enum sg_action_kind {
    SG_RESTART, /* UNIT.service */
    SG_RELOAD,  /* likewise; it is never requested */
    SG_TASK,    /* NAME.task */
    SG_PACKAGES,
    SG_REBOOT,
};

#define SG_TASK_SUFFIX ".task"
#define SG_PACKAGES_NAME "packages"
#define SG_REBOOT_NAME "reboot"

/* By kind, as stored and as shown. Ends with NULL. */
extern const char *const sg_kind_words[];

enum sg_action_kind sg_kind_of(const char *name);

/* These disturb more than one service, and take a slot of [maintenance] max_concurrent. */
static inline bool sg_is_maintenance(enum sg_action_kind kind)
{
    return kind >= SG_TASK;
}

/* Turns "firmware" into "firmware.task". NULL if no task can have that name. */
const char *sg_task_name(struct slurmguard *guard, const char *given);
#define SG_TASK_NAME_HINT                                                                          \
    "up to 64 letters, digits, '_', '.' and '-', starting with a letter or digit"
/* The reverse. */
const char *sg_task_label(struct slurmguard *guard, const char *name);

/* For messages: "the restart of slurmd", "the task firmware". */
const char *sg_subject(struct slurmguard *guard, enum sg_action_kind kind, const char *name);
