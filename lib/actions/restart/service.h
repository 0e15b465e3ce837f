/* What a restart and a reload have in common: both give a service a new process. */
#pragma once

#include "runner/actions.h"
#include "runner/health/health.h"
#include "systemd/unit.h"

const char *sg_reason_to_end_restart(struct sg_run *run, const struct sg_request *request,
                                     struct sg_wait *wait);

bool sg_plan_another_restart(struct sg_run *run, struct sg_action *action, struct sg_wait *wait);

/* A new slurmd would come up, and its start would undo nothing. */
bool sg_slurmd_passes_preflight(struct sg_run *run, struct sg_draft *draft, struct sg_wait *wait);

/* Whether the unit is down because of our action, and not because someone stopped it. */
bool sg_is_left_down(const struct sg_action *action, const struct sg_unit *unit);

/* The condition for a unit that is changing or left down; for any other, "well". */
enum sg_condition sg_verify_unit(struct sg_run *run, struct sg_action *action,
                                 const struct sg_unit *unit, struct sg_error *cause);

/* Concludes an action whose unit is stopped, or `is_new`. Otherwise it leaves the outcome. */
bool sg_conclude_unit(struct sg_run *run, struct sg_action *action, const struct sg_unit *unit,
                      bool is_new, struct sg_error *cause);

/* overdue_action = reload */
bool sg_plan_overdue_reload(struct sg_run *run, struct sg_wait *wait);

/* start_limit.c: staying within a unit's StartLimitBurst= and StartLimitIntervalSec=. systemd does
 * not show its count, and leaves the unit down when a restart exceeds it. So we keep a count of our
 * own, and clear systemd's, to which others may have added. */

/* When the unit can next be started; 0 if it can now. */
sg_usec sg_next_start_at(struct slurmguard *guard, const struct sg_unit *unit);
/* Before each start; those of one plan count as one. False if systemd's count was not cleared. */
bool sg_count_start(struct slurmguard *guard, const struct sg_unit *unit, bool is_first,
                    struct sg_error *error);
