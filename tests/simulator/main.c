/* Runs the cases and the seeds, each in a process of its own. README has the usage. */
#include "site.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define USUAL_RUNS 300
/* In so many, even the rarest draw must occur. */
#define MANY_RUNS 20000
#define NOBODY 65534
/* Seconds of CPU after which a simulation is taken to be in an endless loop, also under ASan. */
#define TOO_LONG 150
/* Automake's status for a test that cannot be run here. */
#define CANNOT_RUN 77

void *__real_mmap(void *address, size_t size, int access, int flags, int fd, off_t offset);
uid_t __real_geteuid(void);
int __real_setenv(const char *name, const char *value, int replaces);

static struct test {
    const char *name;
    void (*body)(void);
} cases[256];
static size_t case_count;

static struct failure {
    char promise[sizeof(findings.tally->broken_promise)];
    uint64_t count, seed;
    unsigned trace_lines;
} failures[128];

void add_case(const char *name, void (*body)(void))
{
    cases[case_count++] = (struct test){name, body};
}

static void live(void *test)
{
    current->argument = NULL;
    ((const struct test *)test)->body();
}

/* Returns whether it has kept all promises. */
static bool run(const struct test *test, uint64_t seed, bool is_traced)
{
    int status = 1;

    findings.tally->trace_lines = 0;
    SG_COPY(findings.tally->broken_promise, "crashed, or never ended");
    fflush(stdout);
    if (fork() == 0) {
        /* A call that is not faked must not be able to change this machine. */
        if (__real_geteuid() == 0 && seteuid(NOBODY) < 0)
            perror("cannot give up root");
        if (!getenv("SLURMGUARD_TEST_NODES")) {
            alarm(4 * TOO_LONG);
            setrlimit(RLIMIT_CPU, &(struct rlimit){TOO_LONG, TOO_LONG});
        }
        findings.is_traced = is_traced;
        seed_dice(seed);
        simulate(live, (void *)test);
    }
    wait(&status);
    return status == 0;
}

static bool run_cases(const char *only)
{
    size_t count = 0, failed = 0;

    for (const struct test *test = cases; test < cases + case_count; test++) {
        if (only && !sg_equal(only, test->name))
            continue;
        count++;
        if (run(test, 1, only))
            continue;
        if (!only)
            run(test, 1, true);
        printf("case %s: %s\n", test->name, findings.tally->broken_promise);
        failed++;
    }
    printf("report: %zu of %zu cases pass\n", count - failed, count);
    return count && !failed;
}

static void note_failure(uint64_t seed)
{
    const struct tally *tally = findings.tally;
    struct failure *failure = failures;

    printf("seed %" PRIu64 ": %s\n", seed, tally->broken_promise);
    while (failure->count && !sg_equal(failure->promise, tally->broken_promise) &&
           failure < &failures[SG_COUNT(failures) - 1])
        failure++;
    if (!failure->count++ || tally->trace_lines < failure->trace_lines) {
        SG_COPY(failure->promise, tally->broken_promise);
        failure->seed = seed;
        failure->trace_lines = tally->trace_lines;
    }
}

/* A draw that never occurs proves nothing. */
static unsigned percent_drawn(bool names_the_rest)
{
    unsigned named = 0, occurred = 0;

    EACH (draw, findings.tally->draws) {
        bool has_occurred = false;

        /* The same words may stand at several addresses. */
        EACH (same, findings.tally->draws)
            has_occurred |= draw->name && same->count && sg_equal(same->name, draw->name) &&
                            sg_equal(same->kind, draw->kind);
        named += draw->name != NULL;
        occurred += has_occurred;
        if (draw->name && !has_occurred && names_the_rest)
            printf("never drawn: %s: %s\n", draw->kind, draw->name);
    }
    return named ? 100 * occurred / named : 0;
}

static bool run_seeds(uint64_t first, uint64_t runs)
{
    const struct test test = {"a seed", live_one_seed};
    const struct failure *shortest = failures;

    for (uint64_t seed = first; seed < first + runs; seed++)
        if (!run(&test, seed, runs == 1))
            note_failure(seed);
    EACH (failure, failures)
        if (failure->count && failure->trace_lines < shortest->trace_lines)
            shortest = failure;
    if (shortest->count && runs > 1)
        run(&test, shortest->seed, true);
    EACH (failure, failures)
        if (failure->count)
            printf("%" PRIu64 " times, as with seed %" PRIu64 ": %s\n", failure->count,
                   failure->seed, failure->promise);
    unsigned percent = percent_drawn(runs > USUAL_RUNS);

    printf("report: %" PRIu64 " simulated clusters met %u%% of the draws\n", runs, percent);
    return !shortest->count && (runs < USUAL_RUNS || percent >= (runs < MANY_RUNS ? 80 : 100));
}

static bool read_number(const char *text, uint64_t *number)
{
    return sg_take_number(&text, INT64_MAX, number) && !*text;
}

int main(int argc, char **argv)
{
    const char *usual = getenv("SLURMGUARD_TEST_RUNS");
    uint64_t first = 1, runs = argc > 1 ? 1 : USUAL_RUNS;

    /* There libc's calls have other names than those that are faked. */
    if (sizeof(long) < sizeof(off_t))
        return CANNOT_RUN;
    __real_setenv("TZ", "UTC0", true);
    findings.output = stdout;
    findings.tally = __real_mmap(NULL, sizeof(*findings.tally), PROT_READ | PROT_WRITE,
                                 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (argc == 2 && !read_number(argv[1], &first))
        return !run_cases(argv[1]);
    if (argc == 2 || (argc == 3 && read_number(argv[1], &first) && read_number(argv[2], &runs)))
        return !run_seeds(first, runs);
    if (argc > 1 || (usual && !read_number(usual, &runs))) {
        fputs("usage: simulator [CASE | SEED [RUNS]]\n", stderr);
        return 2;
    }
    bool have_cases_passed = run_cases(NULL);

    return !(run_seeds(first, runs) && have_cases_passed);
}
