/* What makes a simulation repeatable, and shows what it did. */
#include "world.h"

#include <time.h>
#include <unistd.h>

struct world world;
struct findings findings;
static uint64_t chance;

void *__real_calloc(size_t count, size_t size);
_Noreturn void __real_exit(int status);

void seed_dice(uint64_t seed)
{
    chance = seed;
    /* Without this, the same draw of neighbouring seeds would be nearly the same number. */
    for (int round = 0; round < 3; round++)
        chance = (chance ^ chance >> 29) * 0x9e3779b97f4a7c15U;
}

/* A linear congruential generator, of which only the high bits are good. */
unsigned dice(unsigned sides)
{
    chance = chance * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((chance >> 32) * sides >> 32);
}

void trace(const struct node *node, const char *format, ...)
{
    unsigned second = (unsigned)(world.now % SG_DAY / SG_SEC);
    va_list list;

    findings.tally->trace_lines++;
    if (!findings.is_traced)
        return;
    fprintf(findings.output, "%02u:%02u:%02u.%04u %-2s %-10s ", second / 3600, second / 60 % 60,
            second % 60, (unsigned)(world.now % SG_SEC / 100), node ? node->name : "",
            current && current->guard ? current->name : "");
    va_start(list, format);
    vfprintf(findings.output, format, list);
    va_end(list);
    fputc('\n', findings.output);
}

/* By exit(), so that a build for coverage stores its counts. */
void end_simulation(int status)
{
    current = NULL;
    fflush(findings.output);
    if (seteuid(0) < 0)
        trace(NULL, "the simulation ends");
    __real_exit(status);
}

void break_promise(const char *what)
{
    findings.is_traced |= findings.tells_breach;
    trace(current ? current->node : NULL, "BROKEN: %s", what);
    SG_COPY(findings.tally->broken_promise, what);
    end_simulation(findings.expected && sg_equal(findings.expected, what) ? EXIT_SUCCESS
                                                                          : EXIT_FAILURE);
}

void not_simulated(const char *what)
{
    break_promise(text_of("used what the simulator does not fake: %s", what));
}

bool count_if(bool occurs, const char *kind, const char *name)
{
    struct draw *draws = findings.tally->draws, *draw;
    size_t place = ((uintptr_t)kind * 31 + (uintptr_t)name) * 0x9e3779b97f4a7c15U >> 40;

    do
        draw = &draws[place++ % SG_COUNT(findings.tally->draws)];
    while (draw->name && (draw->name != name || draw->kind != kind));
    *draw = (struct draw){kind, name, draw->count + occurs};
    return occurs;
}

void *allocate(size_t size)
{
    void *memory = __real_calloc(1, size);

    if (!memory)
        abort();
    return memory;
}

char *text_of(const char *format, ...)
{
    char *text;
    va_list list;

    va_start(list, format);
    if (vasprintf(&text, format, list) < 0)
        abort();
    va_end(list);
    return text;
}

/* A process that is killed frees nothing. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "detect_leaks=0:detect_stack_use_after_return=0";
}
