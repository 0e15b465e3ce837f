#include "helper/operations.h"

static operation_function *const functions[SG_OPERATION_COUNT] = {
    [SG_READ_SITE] = describe_site,
    [SG_PING_SLURMD] = ping_slurmd,
    [SG_FILTER_HOSTS] = filter_hosts,
    [SG_ASK_NODE] = describe_node,
    [SG_PEEK_NODE] = describe_node,
    [SG_PEEK_PRESENCE] = find_presence,
    [SG_PEEK_COMMENT] = read_comment,
    [SG_PEEK_REBOOT_RULES] = describe_reboot_rules,
    [SG_SET_COMMENT] = set_comment,
    [SG_SET_REASON] = set_reason,
    [SG_DRAIN_NODE] = drain_node,
    [SG_ASK_JOBS_END] = find_jobs_end,
    [SG_PEEK_JOBS_END] = find_jobs_end,
    [SG_ASK_LAST_JOB_END] = find_last_job_end,
    [SG_ASK_JOBS] = list_jobs,
    [SG_SIGNAL_JOB] = signal_job,
    [SG_ASK_POWER_SAVING] = describe_power_saving,
    [SG_SET_KEPT_ON] = set_kept_on,
    [SG_COUNT_NODES] = count_nodes,
    [SG_LIST_NODES] = list_nodes,
    [SG_LIST_PARTITIONS] = list_partitions,
    [SG_ASK_CLUSTER] = describe_cluster,
    [SG_LIST_RESERVATIONS] = list_reservations,
    [SG_PEEK_RESERVATIONS] = list_reservations,
    [SG_MAKE_RESERVATION] = make_reservation,
    [SG_CHANGE_RESERVATION] = change_reservation,
    [SG_REMOVE_RESERVATION] = remove_reservation,
};

enum sg_operation find_operation(const char *name)
{
    enum sg_operation operation = 0;

    while (operation < SG_OPERATION_COUNT && !sg_equal(sg_operations[operation].name, name))
        operation++;
    return operation;
}

enum sg_answer serve(struct slurmguard *memory, enum sg_operation operation, const char *node,
                     const char *question, const char **output)
{
    const struct sg_operation_type *type = &sg_operations[operation];
    void *asked = type->question ? sg_allocate(memory, type->question->size) : NULL;
    struct call call = {.memory = memory,
                        .node = (char *)node,
                        .question = asked,
                        .answer = type->answer ? sg_allocate(memory, type->answer->size) : NULL};
    enum sg_answer status = SG_ANSWER_FAILED;

    if (asked && !sg_decode(memory, type->question, question, asked))
        sg_explain(&call.cause, "the question cannot be read");
    else if (sg_pool_is_whole(memory, NULL))
        status = functions[operation](&call);
    if (status != SG_ANSWER_DONE)
        *output = sg_copy(memory, call.cause.text);
    else
        *output = type->answer ? sg_encode(memory, type->answer, call.answer) : "";
    if (sg_pool_is_whole(memory, NULL))
        return status;
    *output = "out of memory";
    return SG_ANSWER_FAILED;
}
