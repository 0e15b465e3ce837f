/*
 * The operation "comment". Each write cuts a backfill cycle short, so a Comment that is right
 * already stays. Slurm has no compare-and-set: reading and writing follow as closely as they can.
 */
#include "base/clock.h"
#include "helper/operations.h"
#include "rollout/fleet/comment_line.h"

static int write_comment(char *node, const char *text)
{
    update_node_msg_t change;

    slurm_init_update_node_msg(&change);
    change.node_names = node;
    change.comment = (char *)text;
    if (!sg_pool_is_whole(memory, NULL))
        return complain(SG_ANSWER_FAILED, "out of memory");
    return slurm_update_node(&change) == SLURM_SUCCESS
               ? SG_ANSWER_DONE
               : controller_failed("the controller refuses the change");
}

/* Empty news clear the Comment. */
int set_comment(char *node, char **arguments)
{
    const char *news = arguments[0];
    int64_t now = sg_wall_seconds();
    const char *line = *news ? sg_comment_format(memory, news, now) : "";
    node_info_msg_t *nodes = NULL;
    struct sg_comment ours, next;

    if (slurm_load_node_single(&nodes, node, SHOW_ALL) != SLURM_SUCCESS)
        return controller_failed("the controller refuses to answer");
    if (nodes->record_count != 1 || !nodes->node_array[0].name)
        return complain(SG_ANSWER_DENIED, "the controller knows no node %s", node);

    const node_info_t *info = &nodes->node_array[0];

    if (!info->comment || !*info->comment)
        return *line ? write_comment(info->name, line) : SG_ANSWER_DONE;
    if (!sg_comment_parse(memory, info->comment, &ours))
        return complain(SG_ANSWER_TAKEN, "the site uses the Comment");
    /* The fleet of release 1.1 disregards a line that is older than slurmd. */
    if (sg_comment_parse(memory, line, &next) && sg_comments_agree(&ours, &next) &&
        !sg_comment_is_older(&ours, info->slurmd_start_time, now) &&
        !sg_comment_is_older(&ours, info->boot_time, now))
        return SG_ANSWER_DONE;
    return write_comment(info->name, line);
}
