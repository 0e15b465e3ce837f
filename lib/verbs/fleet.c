/* slurmguard_fleet(). It needs neither root nor a slurmd. */
#include "rollout/fleet/fleet.h"
#include "config/moment.h"
#include "rollout/holds/holds.h"
#include "rollout/orders/orders.h"
#include "runner/feature.h"
#include "slurm/slurmd.h"

static enum sg_answer survey(struct slurmguard *guard, const struct sg_selection *selection,
                             struct slurmguard_fleet *fleet, struct sg_error *error)
{
    const struct sg_address *address = sg_address_for_commands(guard);
    struct sg_reservations list;
    struct sg_cluster cluster;
    const char *nodes = "";
    enum sg_answer answer = sg_ask(guard, address, SG_ASK_CLUSTER, selection, &cluster, error);

    if (answer != SG_ANSWER_DONE)
        return answer;
    if (cluster.nodes.count == 0 && *selection->partition) {
        sg_explain(error, "the partition %s has no node%s%s", selection->partition,
                   *selection->nodes ? " of " : "", selection->nodes);
        return SG_ANSWER_INVALID;
    }
    answer = sg_list_reservations(guard, address, SG_LIST_RESERVATIONS, &list, error);
    if (answer == SG_ANSWER_DONE)
        answer = sg_show_nodes(guard, &cluster, &list, fleet, &nodes, error);
    if (answer == SG_ANSWER_DONE)
        answer = sg_show_holds(guard, &list, nodes, fleet, error);
    if (answer == SG_ANSWER_DONE)
        answer = sg_show_orders(guard, &list, nodes, fleet, error);
    SG_EACH_FEATURE (feature, add_to_fleet)
        (*feature)->add_to_fleet(guard, &list, fleet);
    return answer;
}

enum slurmguard_result slurmguard_fleet_select(struct slurmguard *guard, const char *nodes,
                                               const char *partition, const char *since,
                                               const char *by, struct slurmguard_fleet **fleet)
{
    struct slurmguard_fleet found = {0};
    struct sg_error error;

    *fleet = NULL;
    sg_begin_view(guard, (struct sg_pool){0});
    if (since && !sg_moment_parse(since, sg_wall_seconds(), &found.since))
        return sg_end_call(guard, SLURMGUARD_INVALID, "expected " SG_MOMENT_HINT ", not \"%s\"",
                           since);
    if (by && !sg_moment_parse_ahead(by, sg_wall_seconds(), &found.by))
        return sg_end_call(guard, SLURMGUARD_INVALID, "expected " SG_AHEAD_HINT ", not \"%s\"", by);
    if (nodes && !*nodes)
        return sg_end_call(guard, SLURMGUARD_INVALID, "the list of nodes is empty");
    if (partition && !*partition)
        return sg_end_call(guard, SLURMGUARD_INVALID, "the name of the partition is empty");

    struct sg_selection selection = {nodes ? nodes : "", partition ? partition : "", found.by};
    enum sg_answer answer = survey(guard, &selection, &found, &error);

    if (answer != SG_ANSWER_DONE)
        return sg_end_call(
            guard, answer == SG_ANSWER_INVALID ? SLURMGUARD_INVALID : SLURMGUARD_CANNOT_TELL, "%s",
            error.text);
    sg_explain(&guard->message, "%zu node%s", found.node_count, found.node_count == 1 ? "" : "s");
    *fleet = sg_hand_over(guard, &found, sizeof(found));
    return *fleet ? SLURMGUARD_OK : SLURMGUARD_FAILED;
}

enum slurmguard_result slurmguard_fleet(struct slurmguard *guard, const char *nodes,
                                        const char *since, struct slurmguard_fleet **fleet)
{
    return slurmguard_fleet_select(guard, nodes, NULL, since, NULL, fleet);
}

void slurmguard_fleet_free(struct slurmguard_fleet *fleet)
{
    sg_free_handed_over(fleet);
}
