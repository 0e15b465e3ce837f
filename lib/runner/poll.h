/* The node's regular look at the controller, which takes one request if there is nothing to do. */
#pragma once

#include "base/context.h"

/*
 * Has a fence that the node has no record of verified, and shows the list to each feature. With
 * `tidies` it also lifts what is left over. False if the controller could not be asked.
 */
bool sg_poll(struct slurmguard *guard, bool tidies, struct sg_error *error);
