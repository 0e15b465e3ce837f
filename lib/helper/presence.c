/* What has become of another node. */
#include <errno.h>

#include "helper/operations.h"
#include "rollout/trials/trial.h"

static enum sg_presence presence_in(uint32_t state)
{
    uint32_t base = state & NODE_STATE_BASE;

    if (state & (NODE_STATE_REBOOT_ISSUED | NODE_STATE_POWERING_UP))
        return SG_IS_UP;
    /* Power saving also takes a node that has crashed, or does not resume. */
    if (base == NODE_STATE_DOWN)
        return SG_IS_DOWN;
    if (base == NODE_STATE_FUTURE || state & (NODE_STATE_POWERING_DOWN | NODE_STATE_POWERED_DOWN))
        return SG_IS_GONE;
    return state & NODE_STATE_NO_RESPOND ? SG_IS_DOWN : SG_IS_UP;
}

int find_presence(char *node, char **arguments)
{
    struct sg_number presence = {SG_IS_GONE};
    node_info_msg_t *nodes = NULL;

    (void)node;
    if (slurm_load_node_single(&nodes, arguments[0], SHOW_ALL) != SLURM_SUCCESS) {
        if (errno != ESLURM_INVALID_NODE_NAME)
            return controller_failed("the controller refuses to answer");
    } else if (nodes->record_count == 1 && nodes->node_array[0].name) {
        presence.value = presence_in(nodes->node_array[0].node_state);
    }
    return answer(&sg_number_schema, &presence);
}
