/*
 * A SPANK plugin, listed once before and once, with a log file, after the one to be timed. In a
 * real slurmstepd, the pair logs how long that one took to load and how long its init ran.
 */
#include <sys/types.h>

#include "slurm/spank.h"

#include "samples.h"

SPANK_PLUGIN(stopwatch, 1)

static double loaded;

__attribute__((constructor)) static void note_load(void)
{
    loaded = microseconds();
}

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
    double now = microseconds();
    char text[64];

    (void)spank;
    if (spank_context() != S_CTX_REMOTE)
        return 0;
    if (argc == 0) {
        snprintf(text, sizeof(text), "%f %f", loaded, microseconds());
        return setenv("STOPWATCH", text, 1);
    }

    char *started = getenv("STOPWATCH");
    FILE *log = started ? fopen(argv[0], "ae") : NULL;

    if (log) {
        double first_loaded = strtod(started, &started);

        fprintf(log, "%.1f %.1f\n", loaded - first_loaded, now - strtod(started, NULL));
        fclose(log);
    }
    return 0;
}
