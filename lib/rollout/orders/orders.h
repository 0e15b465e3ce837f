/* Orders: goals on the controller, with which each node compares itself. */
#pragma once

#include "slurm/reservations.h"

/* In `guard->filed.name`, before the key of an order. No request can have such a name. */
#define SG_ORDER_PREFIX "order/"

/* Follows the order with that key, for slurmguard_wait(). It ends the call. */
enum slurmguard_result sg_await_order(struct slurmguard *guard, const char *key, sg_usec deadline);

/* Fills in the orders that concern any of `nodes`. */
enum sg_answer sg_show_orders(struct slurmguard *guard, const struct sg_reservations *list,
                              const char *nodes, struct slurmguard_fleet *fleet,
                              struct sg_error *error);
