/* Everything that needs libslurm, through slurmguard-controller and under a deadline. */
#pragma once

#include "base/clock.h"
#include "base/context.h"
#include "slurm/protocol.h"

/*
 * slurm/protocol.h gives each operation's types of `question` and `answer`; where it has none, pass
 * NULL. Without an `address`, Slurm is found as sinfo would find it.
 */
enum sg_answer sg_ask(struct slurmguard *guard, const struct sg_address *address,
                      enum sg_operation operation, const void *question, void *answer,
                      struct sg_error *error);

/* The commonest question. */
static inline bool sg_ask_node(struct slurmguard *guard, const struct sg_address *address,
                               struct sg_node *node, struct sg_error *error)
{
    return sg_ask(guard, address, SG_ASK_NODE, NULL, node, error) == SG_ANSWER_DONE;
}

/* One filter, whose `within` may be NULL for all. It does not go to the controller. */
enum sg_answer sg_filter_nodes(struct slurmguard *guard, const struct sg_address *address,
                               struct sg_host_filter filter, const char **result,
                               struct sg_error *error);

/* Checks what a command was given: a host list or a partition, of which the other is NULL. */
bool sg_check_selection(const char *nodes, const char *partition, struct sg_error *error);

/* For asking about another node. */
static inline struct sg_address sg_address_of(const struct sg_address *own, const char *node)
{
    return (struct sg_address){node, "", own->conf, own->library_path, 0};
}

/* The result of a command that the controller has not served. */
static inline enum slurmguard_result sg_result_of(enum sg_answer answer)
{
    return answer == SG_ANSWER_INVALID  ? SLURMGUARD_INVALID
           : answer == SG_ANSWER_FAILED ? SLURMGUARD_CANNOT_TELL
                                        : SLURMGUARD_FAILED;
}

/* False if the helper is gone, or cannot load its libraries. */
bool sg_helper_starts(struct slurmguard *guard, const struct sg_address *address);
