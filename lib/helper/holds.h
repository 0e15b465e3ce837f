/* Holds on the controller. Each is a marker, and a node is under at most one. */
#pragma once

#include "helper/markers.h"

/* Returns the exit status. */
int refuse_if_held(const reserve_info_msg_t *all, const char *node);
