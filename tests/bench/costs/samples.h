/* A series of timings, summed up as its median and quartiles. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline double microseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static inline int by_size(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;

    return (left > right) - (left < right);
}

/* Prints "MEDIAN LOWER UPPER". */
static inline void print_summary(double *samples, size_t count)
{
    qsort(samples, count, sizeof(*samples), by_size);
    printf("%.1f %.1f %.1f", samples[count / 2], samples[count / 4], samples[count * 3 / 4]);
}
