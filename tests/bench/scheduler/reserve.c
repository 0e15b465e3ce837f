/*
 * Puts each of the nodes f1 to fCOUNT into the gap that slurmguard's rule gives an overdue node,
 * whose jobs end at a random time within SPREAD seconds. It prints how many gaps that makes.
 *
 *     reserve COUNT SPREAD
 */
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>

#include "rollout/gaps/rule.h"

#define MOST_GAPS 4096

static struct gap {
    struct sg_span span;
    void *nodes;
} gaps[MOST_GAPS];
static size_t gap_count;

static struct gap *find_gap(struct sg_span span)
{
    for (struct gap *gap = gaps; gap < gaps + gap_count; gap++)
        if (gap->span.start == span.start && gap->span.end == span.end)
            return gap;
    if (gap_count == MOST_GAPS)
        exit(1);
    gaps[gap_count] = (struct gap){span, slurm_hostlist_create(NULL)};
    return &gaps[gap_count++];
}

static void reserve(const struct gap *gap)
{
    static char name[64], nodes[1 << 20];
    resv_desc_msg_t wanted;

    snprintf(name, sizeof(name), "slurmguard-gap-%ld-%ld", gap->span.start, gap->span.end);
    slurm_hostlist_ranged_string(gap->nodes, sizeof(nodes), nodes);
    slurm_init_resv_desc_msg(&wanted);
    wanted.name = name;
    wanted.node_list = nodes;
    wanted.users = "root";
    wanted.flags = RESERVE_FLAG_OVERLAP | RESERVE_FLAG_IGN_JOBS;
    wanted.start_time = gap->span.start;
    wanted.end_time = gap->span.end;
    if (!slurm_create_reservation(&wanted)) {
        perror(name);
        exit(1);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;

    long count = strtol(argv[1], NULL, 10), spread = strtol(argv[2], NULL, 10), now = time(NULL);
    struct sg_gap_need need = {.window = &sg_always_open, .room = 3600, .is_overdue = true};

    slurm_init(NULL);
    for (long number = 1; number <= count; number++) {
        struct sg_gap_node node = {.jobs_end = now + 1 + lrand48() % spread};
        char name[32];

        snprintf(name, sizeof(name), "f%ld", number);
        slurm_hostlist_push_host(find_gap(sg_place_gap(&need, &node, now))->nodes, name);
    }
    for (size_t i = 0; i < gap_count; i++)
        reserve(&gaps[i]);
    printf("%zu\n", gap_count);
    return 0;
}
