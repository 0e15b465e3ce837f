/* What makes a simulation repeatable, and shows what it did. */
#pragma once

#include <setjmp.h>
#include <stdint.h>

#include "base/text.h"

extern struct simulation {
    uint64_t chance;
    bool is_traced;
    unsigned trace_lines; /* counted also when they are not printed */
    jmp_buf killed, finished;
    const char *broken_promise;
} simulation;

/* The same seed gives the same numbers everywhere. */
void seed_dice(uint64_t seed);
unsigned dice(unsigned sides);

void trace(const char *format, ...) SG_PRINTF(1, 2);
/* Ends the simulation unless the promise is kept. */
void promise(bool is_kept, const char *otherwise);

/*
 * Counts a draw over all seeds, and returns `occurs`. The two strings are constants that name it.
 * A draw that is named here and never occurs fails a long run, as it would prove nothing.
 */
bool count_if(bool occurs, const char *kind, const char *name);
/* The share of them that has occurred. */
unsigned percent_drawn(void);
void print_draws(void);
