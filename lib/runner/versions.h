/* What a request would bring to the node, and whether a feature has something against it. */
#pragma once

#include "base/names.h"
#include "runner/obstacle.h"

/* A version of a source package, a kernel or a task's command. */
struct sg_version {
    const char *request;      /* the name of the request that brings it */
    struct sg_names identity; /* "SOURCE=VERSION", the kernel's release or the command */
    /* What people call it: "SOURCE=VERSION" and then its packages likewise, or one name. */
    struct sg_names words;
};

struct sg_versions SG_LIST_OF(struct sg_version);

/* The first one that is barred fills `wait` with the reason. It asks no controller. */
bool sg_is_any_barred(struct slurmguard *guard, const struct sg_versions *versions,
                      struct sg_wait *wait);

/* Whether the node should take it before a newer one, once it is not barred. */
bool sg_is_awaited(struct slurmguard *guard, const struct sg_version *version);

/* The updates that no node may have, and those of them that are no task. It asks no controller. */
struct sg_names sg_rejected_updates(struct slurmguard *guard);
struct sg_names sg_rejected_packages(struct slurmguard *guard);

/*
 * "order-KEY" while an order asks the node for that request, or else NULL. That includes a reboot
 * that it is going to ask for again after a further upgrade.
 */
const char *sg_order_behind(struct slurmguard *guard, const char *name);
