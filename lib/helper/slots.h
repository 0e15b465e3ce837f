/*
 * The slots of [maintenance] max_concurrent. Each is a marker beside the node's fence, so it
 * outlasts the fence of a node that is gone. In release 1.1 the slot was the fence itself, under
 * the same name; such a one counts too.
 */
#pragma once

#include "helper/markers.h"

/* These return the exit status. `partitions` is as in struct sg_fence_order. */

/* Takes the slots that the node lacks: one for each named partition, or else a common one. */
int take_slots(const reserve_info_msg_t *all, const char *node, uint64_t slots,
               const char *partitions);
int renew_slots(const reserve_info_msg_t *all, const char *node, bool has_failed);
int check_partitions(const char *partitions);

/*
 * Whether every slot that the node could take is held by one that has failed or is gone. A node of
 * release 1.1 does not say so, and counts as that once it has been closed for `seconds`.
 */
bool slots_are_stuck(const reserve_info_msg_t *all, const char *node, uint64_t slots,
                     const char *partitions, time_t seconds);
