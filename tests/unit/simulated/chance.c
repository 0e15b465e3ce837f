#include "chance.h"

#include <inttypes.h>
#include <stdio.h>

#include "node.h"

struct simulation simulation;

static struct draw {
    const char *kind, *name;
    uint64_t count;
} draws[256];

void seed_dice(uint64_t seed)
{
    simulation = (struct simulation){.chance = seed};
    /* Without this, the same draw of neighbouring seeds would be nearly the same number. */
    for (int round = 0; round < 3; round++)
        simulation.chance = (simulation.chance ^ simulation.chance >> 29) * 0x9e3779b97f4a7c15U;
}

/* A linear congruential generator, of which only the high bits are good. */
unsigned dice(unsigned sides)
{
    simulation.chance = simulation.chance * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((simulation.chance >> 32) * sides >> 32);
}

void trace(const char *format, ...)
{
    va_list list;

    simulation.trace_lines++;
    if (!simulation.is_traced)
        return;
    printf("%11.4f  ", (double)node.now / SG_SEC);
    va_start(list, format);
    vprintf(format, list);
    va_end(list);
    putchar('\n');
}

void promise(bool is_kept, const char *otherwise)
{
    if (is_kept)
        return;
    trace("BROKEN: %s", otherwise);
    simulation.broken_promise = otherwise;
    longjmp(simulation.finished, 1);
}

bool count_if(bool occurs, const char *kind, const char *name)
{
    struct draw *draw = draws;

    while (draw->name && (draw->name != name || draw->kind != kind))
        promise(++draw < draws + SG_COUNT(draws), "there are too many kinds of draw");
    *draw = (struct draw){kind, name, draw->count + occurs};
    return occurs;
}

unsigned percent_drawn(void)
{
    unsigned named = 0, occurred = 0;

    EACH (draw, draws) {
        named += draw->name != NULL;
        occurred += draw->count != 0;
    }
    return named ? 100 * occurred / named : 0;
}

void print_draws(void)
{
    EACH (draw, draws)
        if (draw->name)
            printf("%10" PRIu64 "  %s: %s\n", draw->count, draw->kind, draw->name);
}
