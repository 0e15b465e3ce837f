/* What the controller's view of the node means for a start of slurmd. */
#pragma once

#include "runner/obstacle.h"
#include "state/progress.h"

/* False if a start of slurmd would undo something that the site has ordered. */
bool sg_start_would_undo_nothing(const struct sg_node *node, struct sg_wait *wait);
bool sg_has_no_allocation(const struct sg_node *node, struct sg_wait *wait);

/* "Well" if the controller sees the node no worse than before. */
enum sg_condition sg_compare_views(const struct sg_node *before, const struct sg_node *node,
                                   struct sg_error *cause);
