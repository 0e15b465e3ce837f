/*
 * Time and random numbers. Every deadline is on the monotonic clock, in microseconds as in systemd,
 * so a stepped clock moves none. The wall clock serves for display, holds and the window.
 */
#pragma once

#include <stdint.h>

typedef uint64_t sg_usec;

#define SG_MSEC UINT64_C(1000)
#define SG_SEC (1000 * SG_MSEC)
#define SG_MINUTE (60 * SG_SEC)
#define SG_HOUR (60 * SG_MINUTE)
#define SG_DAY (24 * SG_HOUR)
#define SG_FOREVER UINT64_MAX

sg_usec sg_now(void);
int64_t sg_wall_seconds(void);
sg_usec sg_wall_clock(void);
/* The wall-clock second of a past monotonic time. */
int64_t sg_wall_time_of(sg_usec time);
void sg_sleep(sg_usec duration);
/* From 0 to `below` - 1; 0 if `below` is. */
uint64_t sg_random(uint64_t below);

static inline uint64_t sg_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t sg_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* The same for seconds of the wall clock. */
static inline int64_t sg_earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t sg_later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* The time left until `deadline`, or 0. */
static inline sg_usec sg_until(sg_usec deadline)
{
    sg_usec now = sg_now();

    return deadline > now ? deadline - now : 0;
}

/* Likewise until a second of the wall clock. */
static inline sg_usec sg_until_wall(int64_t second)
{
    sg_usec now = sg_wall_clock(), time = (sg_usec)second * SG_SEC;

    return time > now ? time - now : 0;
}

/* `first`, doubled once for each earlier try, up to `most`. */
static inline sg_usec sg_back_off(sg_usec first, sg_usec most, uint64_t earlier_tries)
{
    return sg_min(first << sg_min(earlier_tries, 20), most);
}
