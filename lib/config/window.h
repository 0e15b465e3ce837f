/* When automatic actions may begin, in the local time of the node. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SG_WEEK_MINUTES (7 * 24 * 60)
#define SG_WINDOW_HINT                                                                             \
    "days and times such as Mon-Fri 9-17 or Mon..Fri 22:00-06:00, Sat,Sun (24-hour clock)"

/* A bit for each minute from Monday 00:00. All zero is always open. */
struct sg_window {
    uint8_t closed[SG_WEEK_MINUTES / 8];
};

/*
 * Days, then the times on those days, as often as needed. No days is every day; no times is all
 * day; no text is always. A range that passes midnight belongs to the day on which it starts.
 */
bool sg_window_parse(const char *text, struct sg_window *window);

/* The first moment from `time` on when the window is open, in seconds since the epoch. */
int64_t sg_window_next(const struct sg_window *window, int64_t time);

/* For how many seconds from `time` on it stays open, up to `most`. */
int64_t sg_window_room(const struct sg_window *window, int64_t time, int64_t most);

/*
 * The first moment from `time` on when it stays open for `length` seconds. If it never does, the
 * first of the longest openings.
 */
int64_t sg_window_fit(const struct sg_window *window, int64_t time, int64_t length);

/* The last moment up to `time` that sg_window_fit() would give. */
int64_t sg_window_last_fit(const struct sg_window *window, int64_t time, int64_t length);
