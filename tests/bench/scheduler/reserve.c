/*
 * Makes a reservation on each of the nodes fFIRST to fLAST, which scontrol would take too long for.
 * They begin at random within SPREAD seconds from AHEAD seconds on. With a RECORD they are markers,
 * and have no nodes.
 *
 *     reserve PREFIX FIRST LAST AHEAD SPREAD MINUTES [RECORD]
 */
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    long first, last, ahead, spread, minutes;
    long *numbers[] = {&first, &last, &ahead, &spread, &minutes};

    if (argc != 7 && argc != 8)
        return 2;
    for (int i = 0; i < 5; i++)
        *numbers[i] = strtol(argv[i + 2], NULL, 10);
    slurm_init(NULL);
    for (long number = first; number <= last; number++) {
        char name[128], node[32];
        resv_desc_msg_t wanted;

        snprintf(name, sizeof(name), "%s%ld", argv[1], number);
        snprintf(node, sizeof(node), "f%ld", number);
        slurm_init_resv_desc_msg(&wanted);
        wanted.name = name;
        wanted.node_list = node;
        wanted.users = "root";
        wanted.flags = RESERVE_FLAG_OVERLAP | RESERVE_FLAG_IGN_JOBS;
        if (argc == 8) {
            wanted.node_list = NULL;
            wanted.flags = RESERVE_FLAG_OVERLAP | RESERVE_FLAG_ANY_NODES;
            wanted.burst_buffer = argv[7];
        }
        wanted.start_time = time(NULL) + ahead + lrand48() % spread;
        wanted.duration = (uint32_t)minutes;
        if (!slurm_create_reservation(&wanted)) {
            perror(name);
            return 1;
        }
    }
    return 0;
}
