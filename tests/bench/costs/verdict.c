/* Times the library's verdict inside a process. It must be busy. */
#include <slurmguard.h>

#include "samples.h"

#define ROUNDS 20000

int main(void)
{
    static double samples[ROUNDS];
    struct slurmguard *guard = slurmguard_new();

    for (size_t i = 0; i < ROUNDS; i++) {
        double began = microseconds();

        if (slurmguard_check(guard) != SLURMGUARD_BUSY)
            return 1;
        samples[i] = microseconds() - began;
    }
    print_summary(samples, ROUNDS);
    putchar('\n');
    slurmguard_free(guard);
    return 0;
}
