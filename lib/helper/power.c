#include "helper/power.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"

#define CAN_EXCLUDE (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0))
#define HARM "power saving could switch the node off during the work, and "

bool saves_power(void)
{
    return configuration()->suspend_program;
}

static const slurm_conf_t *load_settings(void)
{
    slurm_conf_t *in_force = NULL;

    if (slurm_load_ctl_conf(0, &in_force) != SLURM_SUCCESS)
        exit(controller_failed("the controller refuses to answer"));
    return in_force;
}

/* With "NODES:COUNT" the controller picks the nodes that stay on. */
static bool has_counts(const slurm_conf_t *conf)
{
    return conf->suspend_exc_nodes && strchr(conf->suspend_exc_nodes, ':');
}

static bool is_listed(const slurm_conf_t *conf, const char *node)
{
    return !has_counts(conf) && has_host(conf->suspend_exc_nodes, node);
}

static bool spares_reserved_nodes(const slurm_conf_t *conf)
{
#if CAN_EXCLUDE
    struct sg_names states =
        sg_split(memory, conf->suspend_exc_states ? conf->suspend_exc_states : "", ",");

    SG_EACH (state, &states)
        if (strncasecmp(*state, "RESERVED", sg_max(strlen(*state), 3)) == 0)
            return true;
#endif
    (void)conf;
    return false;
}

/* NO_VAL unless the node has a SuspendTime of its own, which overrules the others. */
static uint32_t own_suspend_time(const char *node)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
    node_info_msg_t *nodes = NULL;

    if (slurm_load_node_single(&nodes, (char *)node, SHOW_ALL) != SLURM_SUCCESS)
        exit(controller_failed("the controller refuses to answer"));
    if (nodes->record_count == 1)
        return nodes->node_array[0].suspend_time;
#endif
    (void)node;
    return NO_VAL;
}

/* Of the partitions that have a SuspendTime, the longest counts. */
static bool has_suspend_time(const slurm_conf_t *conf, const char *node)
{
    const partition_info_msg_t *all = list_partitions();
    struct sg_names spared =
        sg_split(memory, conf->suspend_exc_parts ? conf->suspend_exc_parts : "", ",");
    uint32_t time = NO_VAL;

    for (uint32_t i = 0; i < all->record_count; i++) {
        const partition_info_t *one = &all->partition_array[i];

        if (!has_host(one->nodes, node))
            continue;
        if (sg_names_has(&spared, one->name))
            return false;
        if (one->suspend_time != NO_VAL && (time == NO_VAL || one->suspend_time > time))
            time = one->suspend_time;
    }

    uint32_t own = own_suspend_time(node);

    return (own != NO_VAL ? own : time != NO_VAL ? time : conf->suspend_time) != INFINITE;
}

static bool may_power_down(const slurm_conf_t *conf, const char *node)
{
    return conf->suspend_program && !spares_reserved_nodes(conf) && !is_listed(conf, node) &&
           has_suspend_time(conf, node);
}

static const char *why_not_excluded(const slurm_conf_t *conf)
{
    if (!CAN_EXCLUDE)
        return HARM "Slurm before 23.02 lets no node prevent that; in slurm.conf, add the node to "
                    "SuspendExcNodes or its partition to SuspendExcParts";
    return has_counts(conf) ? HARM "Slurm lets no node join a SuspendExcNodes that has counts; in "
                                   "slurm.conf, add RESERVED to SuspendExcStates"
                            : NULL;
}

const char *why_not_kept_on(const char *node)
{
    const slurm_conf_t *conf = saves_power() ? load_settings() : NULL;

    return conf && may_power_down(conf, node) ? why_not_excluded(conf) : NULL;
}

static bool set_excluded(const char *node, bool is_excluded)
{
#if CAN_EXCLUDE
    return slurm_update_suspend_exc_nodes((char *)node, is_excluded ? UPDATE_ADD : UPDATE_REMOVE) ==
           SLURM_SUCCESS;
#else
    (void)node;
    return !is_excluded;
#endif
}

const char *keep_on(const reserve_info_msg_t *all, const char *node)
{
    const slurm_conf_t *conf = saves_power() ? load_settings() : NULL;
    const struct sg_marker *marker = find_marker(all, SG_POWER_MARKER, node);
    time_t now = all->last_update;
    int status = marker ? renew_marker(marker, 0, now) : SG_ANSWER_DONE;

    if (status)
        exit(status);
    if (!conf || !may_power_down(conf, node))
        return NULL;
    if (why_not_excluded(conf))
        return why_not_excluded(conf);
    if (!marker && (status = make_marker(&(struct sg_marker){.kind = SG_POWER_MARKER,
                                                             .key = node,
                                                             .nodes = node,
                                                             .since = now,
                                                             .until = now + GONE_SECONDS})))
        exit(status);
    return set_excluded(node, true)
               ? NULL
               : sg_text(memory, HARM "the controller did not add it to SuspendExcNodes: %s",
                         slurm_strerror(errno));
}

int let_power_down(const struct sg_marker *marker)
{
    /* The site may have listed the node itself meanwhile, or have made the list unchangeable. */
    if (!is_listed(configuration(), marker->nodes) && is_listed(load_settings(), marker->nodes) &&
        !set_excluded(marker->nodes, false))
        return controller_failed("the controller did not take the node off SuspendExcNodes");
    return remove_marker(marker);
}
