/* holders COUNT: keeps that many live records, made by the plugin's own code, until it is killed.
 */
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "table.h"

int main(int argc, char **argv)
{
    uint32_t count = argc > 1 ? (uint32_t)strtoul(argv[1], NULL, 10) : 0;

    for (uint32_t job = 1; job <= count; job++) {
        if (fork() == 0) {
            struct sg_record record = {.job_id = job, .name = "benchmark"};

            prctl(PR_SET_PDEATHSIG, SIGKILL);
            if (sg_table_enter("/run/slurmguard/" SG_TABLE_NAME, &record) < 0)
                return 1;
            break;
        }
    }
    return pause();
}
