/* Whether power saving can take a node, and its list of those that it leaves on. */
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "helper/operations.h"

/* With "NODES:COUNT" the controller picks the nodes that stay on. */
static bool has_counts(const slurm_conf_t *conf)
{
    return conf->suspend_exc_nodes && strchr(conf->suspend_exc_nodes, ':');
}

static bool is_listed(const slurm_conf_t *conf, const char *node)
{
    return !has_counts(conf) && has_host(conf->suspend_exc_nodes, node);
}

/* A node that joined this list would make it invalid. */
static bool spares_all_nodes(const slurm_conf_t *conf)
{
    return SINCE(23, 2) && conf->suspend_exc_nodes &&
           strcasecmp(conf->suspend_exc_nodes, SG_ALL_NODES) == 0;
}

static bool spares_reserved_nodes(struct call *call, const slurm_conf_t *conf)
{
#if SINCE(23, 2)
    struct sg_names states =
        sg_split(call->memory, conf->suspend_exc_states ? conf->suspend_exc_states : "", ",");

    SG_EACH (state, &states)
        if (strncasecmp(*state, "RESERVED", sg_max(strlen(*state), 3)) == 0)
            return true;
#endif
    (void)call;
    (void)conf;
    return false;
}

/* The node's own overrules the others. Of the partitions that have one, the longest counts. */
static enum sg_answer find_suspend_time(struct call *call, const slurm_conf_t *conf, uint32_t *time)
{
    struct sg_names spared =
        sg_split(call->memory, conf->suspend_exc_parts ? conf->suspend_exc_parts : "", ",");
    partition_info_msg_t *all = NULL;
    enum sg_answer status = load_partitions(call, &all);
    uint32_t longest = NO_VAL;

    for (uint32_t i = 0; !status && i < all->record_count; i++) {
        const partition_info_t *one = &all->partition_array[i];

        if (!has_host(one->nodes, call->node))
            continue;
        if (sg_names_has(&spared, one->name)) {
            *time = INFINITE;
            return SG_ANSWER_DONE;
        }
        if (one->suspend_time != NO_VAL && (longest == NO_VAL || one->suspend_time > longest))
            longest = one->suspend_time;
    }
    *time = longest != NO_VAL ? longest : conf->suspend_time;
#if SINCE(26, 5)
    node_info_msg_t *nodes = NULL;

    if (slurm_load_node_single(&nodes, call->node, SHOW_ALL) != SLURM_SUCCESS)
        return controller_failed(call, REFUSES_TO_ANSWER);
    if (nodes->record_count == 1 && nodes->node_array[0].suspend_time != NO_VAL)
        *time = nodes->node_array[0].suspend_time;
#endif
    return status;
}

enum sg_answer describe_power_saving(struct call *call)
{
    struct sg_power_saving *power = call->answer;
    enum sg_answer status = SG_ANSWER_DONE;
    uint32_t suspend_time = INFINITE;
    slurm_conf_t *conf = NULL;

    if (!configuration()->suspend_program)
        return SG_ANSWER_DONE;
    if (slurm_load_ctl_conf(0, &conf) != SLURM_SUCCESS)
        return controller_failed(call, REFUSES_TO_ANSWER);
    if (conf->suspend_program && !spares_all_nodes(conf) && !is_listed(conf, call->node))
        status = find_suspend_time(call, conf, &suspend_time);
    *power = (struct sg_power_saving){
        .is_in_use = true,
        .may_power_down = suspend_time != INFINITE && !spares_reserved_nodes(call, conf),
        .may_power_down_idle = suspend_time != INFINITE,
        .suspend_seconds = suspend_time,
        .is_listed = is_listed(conf, call->node),
        .is_listed_on_disk = is_listed(configuration(), call->node),
        .list_has_counts = has_counts(conf),
        .slurm_can_change_list = SINCE(23, 2),
    };
    return status;
}

enum sg_answer set_kept_on(struct call *call)
{
#if SINCE(23, 2)
    bool is_kept_on = *(const bool *)call->question;

    if (slurm_update_suspend_exc_nodes(call->node, is_kept_on ? UPDATE_ADD : UPDATE_REMOVE) ==
        SLURM_SUCCESS)
        return SG_ANSWER_DONE;
    return controller_failed(
        call, is_kept_on ? "the controller did not add it to SuspendExcNodes"
                         : "the controller did not take the node off SuspendExcNodes");
#else
    return complain(call, SG_ANSWER_DENIED, "Slurm before 23.02 cannot change SuspendExcNodes");
#endif
}
