#include "base/clock.h"

#include <errno.h>
#include <sys/random.h>
#include <time.h>

static sg_usec read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (sg_usec)now.tv_sec * SG_SEC + (sg_usec)now.tv_nsec / 1000;
}

sg_usec sg_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

sg_usec sg_wall_clock(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t sg_wall_seconds(void)
{
    return (int64_t)(read_clock(CLOCK_REALTIME) / SG_SEC);
}

int64_t sg_wall_time_of(sg_usec time)
{
    return (int64_t)((read_clock(CLOCK_REALTIME) - (sg_now() - time)) / SG_SEC);
}

void sg_sleep(sg_usec duration)
{
    struct timespec left = {(time_t)(duration / SG_SEC), (long)(duration % SG_SEC * 1000)};

    while (nanosleep(&left, &left) < 0 && errno == EINTR)
        continue;
}

uint64_t sg_random(uint64_t below)
{
    uint64_t bits = 0;

    if (below == 0 || getrandom(&bits, sizeof(bits), GRND_NONBLOCK) < 0)
        return 0;
    return bits % below;
}
