/* What tasks, upgrades of packages and reboots have in common. Each happens once, or has failed. */
#pragma once

#include "runner/actions.h"
#include "systemd/transient.h"

/* Makes the preflight that all share, and adds the action. */
bool sg_draft_maintenance(struct sg_run *run, struct sg_draft *draft, const char *name, uint64_t id,
                          struct sg_wait *wait);

/* The unit that runs a task or an upgrade. If it exists, the command was started. */
const char *sg_unit_of(struct slurmguard *guard, const struct sg_action *action);
/* `target->argv` is NULL if the request is gone. */
enum sg_readiness sg_inspect_command(struct sg_run *run, struct sg_action *action,
                                     const union sg_target *target, struct sg_wait *wait);
bool sg_start_command(struct sg_run *run, struct sg_action *action, const union sg_target *target,
                      struct sg_wait *wait);
/* `note_end` may add to the action, or change its state, before the end is stored. */
enum sg_condition sg_verify_command(struct sg_run *run, struct sg_action *action,
                                    void (*note_end)(struct sg_run *run, struct sg_action *action,
                                                     int status),
                                    struct sg_wait *found);
