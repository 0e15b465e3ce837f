/* Points in time as people write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Parses a local date ("2026-03-01", "2026-03-01 14:00"), one with a zone ("2026-03-01T14:00:00Z"),
 * seconds since the epoch ("@1772373600"), or a time before `now` ("2d", "2d ago", "yesterday").
 */
bool sg_moment_parse(const char *text, int64_t now, int64_t *moment);

#define SG_MOMENT_HINT                                                                             \
    "a time such as 2026-03-01, \"2026-03-01 14:00\", @1772373600, yesterday or 2d (two days ago)"

/* Likewise, but a duration counts from `now` on ("2d", "now+2d", "tomorrow 12:00"). */
bool sg_moment_parse_ahead(const char *text, int64_t now, int64_t *moment);

#define SG_AHEAD_HINT                                                                              \
    "a time such as 2026-03-01, \"2026-03-01 14:00\", @1772373600, tomorrow or 2d (in two days)"
