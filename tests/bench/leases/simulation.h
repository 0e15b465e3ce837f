/* What the parts of the simulated fleet share. Times are in seconds since the epoch. */
#pragma once

#include <stdint.h>

#define NODES 100

/* The program is linked with --wrap=NAME for each. This has the compiler compare the types. */
#define STAND_IN(name) __typeof__(name) __wrap_##name

extern int64_t now;

/* controller.c */

/* The controller's load. */
extern uint64_t requests, writes;

/* When the node's gap begins; 0 if it has none. */
int64_t gap_start(const char *node);
unsigned count_gaps(void);
