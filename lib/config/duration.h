#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* Parses a time span as systemd writes it: "0", "90m", "1.5h", "2d 12h". At most 100 years. */
bool sg_duration_parse(const char *text, sg_usec *duration);

#define SG_DURATION_HINT "a duration such as 5s, 90m or 7d (write M as min or month)"
