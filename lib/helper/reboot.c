/* What the controller does about a reboot that takes too long, and undoing the harm of that. */
#include <string.h>

#include "helper/operations.h"

/* It is the controller's release that counts, which may be later than the node's. */
int describe_reboot_rules(char *node, char **arguments)
{
    struct sg_reboot_rules rules = {0};
    partition_info_msg_t *partitions = NULL;
    slurm_conf_t *conf = NULL;

    (void)arguments;
    if (slurm_load_ctl_conf(0, &conf) != SLURM_SUCCESS)
        return controller_failed("the controller refuses to answer");
    rules.undrains_late_node = strverscmp(conf->version, "23.11.6") < 0 && conf->ret2service == 2;
    if (strverscmp(conf->version, "26") < 0)
        return answer(&sg_reboot_rules_schema, &rules);
    if (slurm_load_partitions(0, &partitions, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return controller_failed("the controller refuses to answer");

    /* The longest of those that set one, even if the cluster's is longer. */
    for (uint32_t i = 0; i < partitions->record_count; i++) {
        const partition_info_t *partition = &partitions->partition_array[i];

        if (partition->resume_timeout != NO_VAL16 &&
            partition->resume_timeout >= rules.resume_timeout && has_host(partition->nodes, node)) {
            rules.partition = partition->name;
            rules.resume_timeout = partition->resume_timeout;
        }
    }
    return answer(&sg_reboot_rules_schema, &rules);
}

int drain_node(char *node, char **arguments)
{
    update_node_msg_t change;

    slurm_init_update_node_msg(&change);
    change.node_names = node;
    change.node_state = NODE_STATE_DRAIN;
    change.reason = arguments[0];
    return slurm_update_node(&change) == SLURM_SUCCESS
               ? SG_ANSWER_DONE
               : controller_failed("the controller did not drain the node");
}
