/*
 * The slots of [maintenance] max_concurrent. Each is a marker beside the node's fence, so it
 * outlasts the fence of a node that is gone.
 */
#pragma once

#include "slurm/reservations.h"

/* How long maintenance is taken to keep a slot. */
#define SG_SLOT_TURN_SECONDS 1200
/* A job that ends so many seconds before an order is due leaves its node enough time. */
#define SG_LAST_TURN_SECONDS INT64_C(2700)

struct sg_slot_limits {
    uint64_t common;        /* in nodes; 0: none */
    const char *partitions; /* those with slots of their own, as "big:1,gpu:10%"; or "" */
};

/* Takes the slots that the node lacks: one for each named partition, or else a common one. */
enum sg_answer sg_take_slots(struct slurmguard *guard, const struct sg_reservations *list,
                             struct sg_slot_limits limits, struct sg_error *error);
/* Renews its slots, in which other nodes see that it has failed, or tries to get lost ones back. */
void sg_keep_slots(struct slurmguard *guard, const struct sg_reservations *list,
                   struct sg_slot_limits limits, bool has_failed);
/* Whether its node has failed or is gone. */
bool sg_is_slot_stuck(const struct sg_reservations *list, const struct sg_marker *slot);
bool sg_has_failed_slot(const struct sg_reservations *list);
/* "Stuck" if every slot that the node could take is held by one that has failed or is gone. */
enum sg_answer sg_check_slots(struct slurmguard *guard, const struct sg_reservations *list,
                              struct sg_slot_limits limits, struct sg_error *error);
/* Whether the limits leave room for the node, beside those that are closed and the `coming`. */
bool sg_has_room_beside(struct slurmguard *guard, const struct sg_reservations *list,
                        struct sg_slot_limits limits, const char *coming);
/* "Invalid" if Slurm lacks one of them. */
enum sg_answer sg_check_partitions(struct slurmguard *guard, const struct sg_address *address,
                                   const char *partitions, struct sg_error *error);
/* Whether the marker is the slot of a node that Slurm no longer has. */
bool sg_is_slot_of_deleted_node(struct slurmguard *guard, const struct sg_reservations *list,
                                const struct sg_marker *marker);
