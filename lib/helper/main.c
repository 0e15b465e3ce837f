/* slurmguard-controller does one operation and exits, so it frees nothing that libslurm returns. */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "helper/operations.h"

// clang-format off
static const struct {
    const char *name;
    operation *run;
    int arguments; /* at least */
} operations[] = {
    {"site", describe_site, 0},
    {"node", describe_node, 0},
    {"reboot-rules", describe_reboot_rules, 0},
    {"drain", drain_node, 1}, /* REASON */
    {"ping", ping_slurmd, 2}, /* PORT ADDRESS */
    {"count-nodes", count_nodes, 0},
    {"jobs-end", find_jobs_end, 0},   /* JOB... */
    {"fence", raise_fence, 1},        /* ORDER */
    {"gap", reserve_gap, 1},          /* PLAN */
    {"lift", lift_reservations, 1},   /* GAP_TOO */
    {"count-reservations", count_reservations, 0},
    {"tidy", tidy_reservations, 0},
    {"check-maintenance", check_maintenance, 1}, /* PARTITIONS */
    {"markers", list_markers, 0},
    {"marker", write_marker, 2},      /* VERB MARKER */
    {"presence", find_presence, 1}, /* OTHER_NODE */
    {"hold", hold_nodes, 1},          /* ORDER */
    {"release", release_nodes, 1},    /* ORDER */
    {"reason", set_reason, 1},        /* REASON */
    {"check-right", check_right, 0},
    {"comment", set_comment, 1},  /* NEWS */
    {"fleet", describe_fleet, 3}, /* SINCE BY PARTITION; its NODE is a host list, or "" for all */
};
// clang-format on

struct slurmguard *const memory = &(struct slurmguard){0};

/* The first one, which is the cause of any others. */
static struct sg_error complaint;

int answer(const struct sg_schema *schema, const void *object)
{
    const char *json = sg_encode(memory, schema, object);

    if (!sg_pool_is_whole(memory, NULL))
        return complain(SG_ANSWER_FAILED, "out of memory");
    return fputs(json, stdout) < 0 || fflush(stdout) != 0 ? SG_ANSWER_FAILED : SG_ANSWER_DONE;
}

int complain(enum sg_answer status, const char *format, ...)
{
    va_list list;

    va_start(list, format);
    if (!*complaint.text)
        sg_explain_list(&complaint, format, list);
    va_end(list);
    return (int)status;
}

void forget_complaint(void)
{
    *complaint.text = '\0';
}

static void print_complaint(void)
{
    fputs(complaint.text, stdout);
}

uint32_t number_argument(const char *text)
{
    uint64_t number;

    if (!text || !sg_take_number(&text, UINT32_MAX, &number) || *text)
        exit(complain(SG_ANSWER_FAILED, "a number is missing"));
    return (uint32_t)number;
}

void object_argument(const char *json, const struct sg_schema *schema, void *object)
{
    if (!sg_decode(memory, schema, json, object))
        exit(complain(SG_ANSWER_FAILED, "an argument cannot be read"));
}

int main(int argc, char **argv)
{
    for (size_t i = 0; i < SG_COUNT(operations); i++) {
        if (argc >= 3 + operations[i].arguments && sg_equal(argv[1], operations[i].name)) {
            atexit(print_complaint);
            slurm_init(NULL);
            return operations[i].run(argv[2], argv + 3);
        }
    }
    fputs("this program serves slurmguard(8), and is not meant to be run by hand\n", stderr);
    return SG_HELPER_USAGE;
}
