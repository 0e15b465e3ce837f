/* slurmguard-controller does one operation and exits, so it frees nothing that libslurm returns. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "controller/operations.h"

// clang-format off
static const struct {
    const char *name;
    operation *run;
    int arguments; /* at least */
} operations[] = {
    {"site", describe_site, 0},
    {"check-site", check_site, 1},     /* DYNAMIC */
    {"check-plugin", check_plugin, 1}, /* FILE */
    {"node", describe_node, 0},
    {"greet", greet_slurmd, 2}, /* PORT ON_LOCALHOST */
    {"count-nodes", count_nodes, 0},
    {"jobs-end", find_jobs_end, 0},   /* JOB... */
    {"fence", raise_fence, 3},        /* SECONDS SLOTS OVER_JOBS */
    {"gap-lease", find_gap_lease, 1}, /* LEASES */
    {"gap", reserve_gap, 2},          /* START LEASES */
    {"lift", lift_reservations, 1},   /* GAP_TOO */
    {"check-right", check_right, 0},
};
// clang-format on

int answer(const struct sg_schema *schema, const void *object)
{
    char json[SG_JSON_MAX];

    if (!sg_encode(schema, object, json, sizeof(json)) || fputs(json, stdout) < 0 ||
        fflush(stdout) != 0)
        return complain(EXIT_FAILURE, "cannot write the answer");
    return SG_ANSWER_DONE;
}

int complain(int status, const char *format, ...)
{
    va_list list;

    va_start(list, format);
    vfprintf(stderr, format, list);
    va_end(list);
    fputc('\n', stderr);
    return status;
}

int slurm_failed(const char *what)
{
    return complain(EXIT_FAILURE, "%s: %s", what, slurm_strerror(errno));
}

uint32_t number_argument(const char *text)
{
    uint64_t number;

    if (!text || !sg_take_number(&text, UINT32_MAX, &number) || *text)
        exit(complain(2, "a number is missing"));
    return (uint32_t)number;
}

slurm_conf_t *configuration(void)
{
    slurm_conf_t *conf = slurm_conf_lock();

    slurm_conf_unlock();
    return conf;
}

int main(int argc, char **argv)
{
    for (size_t i = 0; i < SG_COUNT(operations); i++) {
        if (argc >= 3 + operations[i].arguments && sg_equal(argv[1], operations[i].name)) {
            slurm_init(NULL);
            return operations[i].run(argv[2], argv + 3);
        }
    }
    return complain(2, "this program serves slurmguard(8), and is not meant to be run by hand");
}
