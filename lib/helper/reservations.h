/*
 * Each of these reservations covers this node alone:
 *
 *     slurmguard-node-NODE      the fence
 *     slurmguard-slot-N         the fence, when it is also a slot of [restart] max_concurrent
 *     slurmguard-maintenance-N  a slot of [maintenance] max_concurrent; see slots.h
 *     slurmguard-gap-N          an overdue node's gap in the schedule
 *
 * The controller refuses a name twice, which makes the numbered ones leases. A lease is ours if it
 * covers our node, so every operation can be repeated. Lengths go by the controller's clock.
 * No operation touches another node's fence.
 */
#pragma once

#include "helper/operations.h"

#define PREFIX "slurmguard-"
#define FENCE PREFIX "node-"
#define SLOT PREFIX "slot-"
#define MAINTENANCE PREFIX "maintenance-"
#define GAP PREFIX "gap-"

/* Its last_update is the controller's present time. Exits if there is no answer. */
reserve_info_msg_t *list_reservations(void);
/* Whether its name starts with `kind`, and it covers this node alone. */
bool is_ours(const reserve_info_t *reservation, const char *kind, const char *node);
/* The first such one, or NULL. */
const reserve_info_t *find_ours(const reserve_info_msg_t *all, const char *kind, const char *node);
bool is_taken(const reserve_info_msg_t *all, const char *name);

/* A copy with '_' for each unusual character: a name reaches the accounting database unquoted. */
char *safe_name(const char *text);
resv_desc_msg_t new_reservation(char *node, uint32_t minutes, bool over_jobs);

/* These return the exit status. */

/* Explains Slurm's error in errno, unless that is "taken". */
int refusal(void);
int all_taken(const char *kind, uint32_t leases);
int create(resv_desc_msg_t *wanted, char *name);
/* A `start` of 0 stays as it is. */
int reschedule(const reserve_info_t *reservation, time_t start, time_t end, bool over_jobs);
int lift(const reserve_info_t *reservation);
/* It does not explain "taken". */
int take_lease(const reserve_info_msg_t *all, const char *kind, uint32_t leases,
               resv_desc_msg_t *wanted);
