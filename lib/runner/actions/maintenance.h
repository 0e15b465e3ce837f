/* What tasks, upgrades of packages and reboots have in common. Each happens once, or has failed. */
#pragma once

#include "host/task_unit.h"
#include "runner/actions/actions.h"

/* The preflight that all share. */
bool sg_maintenance_may_begin(struct sg_run *run, const struct sg_draft *draft,
                              struct sg_wait *wait);
/* Adds the action, for whose request the draft is made. */
bool sg_draft_maintenance(struct sg_run *run, struct sg_draft *draft,
                          const struct sg_request *request);

/* The unit that runs a task or an upgrade. If it exists, the command was started. */
const char *sg_unit_of(struct slurmguard *guard, const struct sg_action *action);
/* `argv` is NULL if the request is gone. */
void sg_begin_command(struct sg_run *run, struct sg_action *action, const char *const *argv,
                      struct sg_wait *wait);
/* A status that `is_harmless` accepts is no failure, and leaves `meets_until` 0. It may be NULL. */
enum sg_finding sg_verify_command(struct sg_run *run, struct sg_action *action,
                                  bool (*is_harmless)(int status), struct sg_error *cause);
