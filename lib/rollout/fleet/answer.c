/*
 * The helper's answer to "fleet": the summary as a line of JSON, then a line for each node with
 * tabs between the fields. As JSON, the nodes would cost more than asking the controller does.
 * Every field is a harmless line, and so holds no tab.
 */
#include "rollout/fleet/fleet.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/schema.h"

// clang-format off
static const struct sg_schema group_schema = SG_SCHEMA(1, slurmguard_node_group,
    SG_MEMBER(slurmguard_node_group, SG_STRING, state),
    SG_MEMBER(slurmguard_node_group, SG_STRING, detail),
    SG_MEMBER(slurmguard_node_group, SG_STRING, nodes),
    SG_MEMBER(slurmguard_node_group, SG_NUMBER, count),
    SG_MEMBER(slurmguard_node_group, SG_NUMBER, free_by),
    SG_MEMBER(slurmguard_node_group, SG_NUMBER, open_ended));

static const struct sg_schema job_schema = SG_SCHEMA(1, slurmguard_job,
    SG_MEMBER(slurmguard_job, SG_NUMBER, job_id),
    SG_MEMBER(slurmguard_job, SG_NUMBER, uid),
    SG_MEMBER(slurmguard_job, SG_NUMBER, end),
    SG_MEMBER(slurmguard_job, SG_STRING, nodes));

static const struct sg_schema marker_schema = SG_SCHEMA(1, slurmguard_marker,
    SG_MEMBER(slurmguard_marker, SG_STRING, nodes),
    SG_MEMBER(slurmguard_marker, SG_STRING, detail),
    SG_MEMBER(slurmguard_marker, SG_NUMBER, since),
    SG_MEMBER(slurmguard_marker, SG_NUMBER, until));

static const struct sg_schema summary_schema = SG_SCHEMA(1, sg_fleet_summary,
    SG_MEMBER(sg_fleet_summary, SG_NUMBER, node_count),
    SG_LIST_MEMBER(sg_fleet_summary, groups, &group_schema),
    SG_MEMBER(sg_fleet_summary, SG_STRING, restart_slots),
    SG_MEMBER(sg_fleet_summary, SG_STRING, maintenance_slots),
    SG_MEMBER(sg_fleet_summary, SG_STRING, gaps),
    SG_MEMBER(sg_fleet_summary, SG_STRING, hidden),
    SG_LIST_MEMBER(sg_fleet_summary, jobs, &job_schema),
    SG_MEMBER(sg_fleet_summary, SG_STRING, maybe_late),
    SG_LIST_MEMBER(sg_fleet_summary, holds, &marker_schema),
    SG_LIST_MEMBER(sg_fleet_summary, trials, &marker_schema));
// clang-format on

bool sg_fleet_write(struct slurmguard *guard, FILE *out, const struct sg_fleet_summary *summary,
                    const struct sg_fleet_nodes *nodes)
{
    const char *json = sg_encode(guard, &summary_schema, summary);

    if (!sg_pool_is_whole(guard, NULL))
        return false;
    fputs(json, out);
    SG_EACH (each, nodes) {
        const struct sg_fleet_node *node = *each;

        fprintf(out, "%s\t%s\t%s\t%s\t%s\t%s\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\n",
                node->name, sg_node_states[node->state], node->detail, node->kernel,
                node->reservation, node->pending, node->slurmd_started, node->booted,
                sg_free_by(node), node->pending_since);
    }
    return fflush(out) == 0 && !ferror(out);
}

static bool read_node(char *line, struct slurmguard_node *node)
{
    const char **texts[] = {&node->name,   &node->state,       &node->detail,
                            &node->kernel, &node->reservation, &node->pending};
    int64_t *times[] = {&node->slurmd_started, &node->booted, &node->free_by, &node->pending_since};

    for (size_t i = 0; i < SG_COUNT(texts); i++)
        *texts[i] = strsep(&line, "\t");
    for (size_t i = 0; i < SG_COUNT(times); i++) {
        if (!line)
            return false;
        *times[i] = strtoll(strsep(&line, "\t"), NULL, 10);
    }
    return !line;
}

bool sg_fleet_read(struct slurmguard *guard, char *answer, struct slurmguard_fleet *fleet)
{
    struct SG_LIST_OF(const struct slurmguard_node_group *) groups = {0};
    struct SG_LIST_OF(const struct slurmguard_node *) list = {0};
    struct SG_LIST_OF(const struct slurmguard_job *) jobs = {0};
    struct SG_LIST_OF(const struct slurmguard_marker *) holds = {0}, trials = {0};
    struct sg_fleet_summary summary;

    if (!sg_decode(guard, &summary_schema, strsep(&answer, "\n"), &summary) || !answer ||
        summary.node_count > strlen(answer))
        return false;

    struct slurmguard_node *nodes = sg_allocate(guard, summary.node_count * sizeof(*nodes));

    for (size_t i = 0; nodes && i < summary.node_count; i++) {
        if (!read_node(strsep(&answer, "\n"), &nodes[i]) || !answer)
            return false;
        SG_ADD(guard, &list, &(const struct slurmguard_node *){&nodes[i]});
    }
    SG_EACH (group, &summary.groups)
        SG_ADD(guard, &groups, &group);
    SG_EACH (job, &summary.jobs)
        SG_ADD(guard, &jobs, &job);
    SG_EACH (hold, &summary.holds)
        SG_ADD(guard, &holds, &hold);
    SG_EACH (trial, &summary.trials)
        SG_ADD(guard, &trials, &trial);
    *fleet = (struct slurmguard_fleet){.node_count = list.count,
                                       .nodes = list.at,
                                       .group_count = groups.count,
                                       .groups = groups.at,
                                       .restart_slots = summary.restart_slots,
                                       .maintenance_slots = summary.maintenance_slots,
                                       .gaps = summary.gaps,
                                       .hidden = summary.hidden,
                                       .job_count = jobs.count,
                                       .jobs = jobs.at,
                                       .maybe_late = summary.maybe_late,
                                       .hold_count = holds.count,
                                       .holds = holds.at,
                                       .trial_count = trials.count,
                                       .trials = trials.at};
    return !*answer;
}
