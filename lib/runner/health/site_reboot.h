/*
 * A reboot that the site orders while the node is closed. The controller tells slurmd once, and
 * does not notice if slurmd is away just then.
 */
#pragma once

#include "runner/actions.h"

/*
 * Call it when slurmd answers and has registered. It makes a reboot that slurmd has missed, and
 * accepts the state that the site's order gives the node. "Well" if nothing is left to do about it.
 */
enum sg_condition sg_follow_site_reboot(struct sg_run *run, const struct sg_unit *slurmd,
                                        const struct sg_node *node, struct sg_error *cause);
