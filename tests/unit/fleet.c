/* The Comment, a node's state in the fleet, the groups, and the helper's answer. */
#include "controller/fleet.h"

#include <stdlib.h>

#include "harness.h"

#define NOON INT64_C(1772366400)
#define AT_NOON " (2026-03-01T12:00:00Z)"
#define CURRENT "slurmguard: current" AT_NOON
#define WAITING "slurmguard: waiting: jobs are running" AT_NOON
#define FAILED "slurmguard: failed: no GPU" AT_NOON

static struct sg_fleet_node *new_node(struct sg_fleet_node given)
{
    struct sg_fleet_node *node = sg_allocate(guard, sizeof(*node));

    *node = given;
    node->name = "n1";
    node->kernel = node->reason = node->reservation = "";
    return node;
}

TEST(a_comment_is_read_as_it_was_written_and_stays_one_short_line)
{
    char detail[600] = "a\tb\033[2J (x)";
    struct sg_comment comment;

    set_time_zone("CET-1");
    ck_assert_str_eq(sg_comment_format(guard, sg_comment_news(guard, SG_NODE_CURRENT, ""), NOON),
                     CURRENT);
    while (SG_APPEND(detail, "\xc3\xa9"))
        continue;

    const char *news = sg_comment_news(guard, SG_NODE_FAILED, detail);

    ck_assert(sg_comment_parse(guard, sg_comment_format(guard, news, NOON), &comment));
    ck_assert(comment.state == SG_NODE_FAILED && comment.written == NOON && strlen(news) < 200);
    ck_assert(sg_starts_with(comment.detail, "a?b?[2J (x)") && sg_ends_with(news, "\xc3\xa9..."));
    /* Otherwise the node would write it again and again. */
    ck_assert_str_eq(sg_comment_news(guard, comment.state, comment.detail), news);
}

TEST(any_other_comment_is_the_site_s)
{
    static const char *const theirs[] = {
        "",
        "rack 7",
        "slurmguard: current",
        "slurmguard: " AT_NOON,
        "slurmguard:" AT_NOON,
        CURRENT " ask Bob",
        "was " CURRENT,
        "slurmguard: currently broken" AT_NOON,
        "slurmguard: current: not at all" AT_NOON,
        "slurmguard: waiting: " AT_NOON,
        "slurmguard: closed" AT_NOON,
        "slurmguard: current (2026-13-01T12:00:00Z)",
    };

    EACH (text, theirs)
        ck_assert_msg(!sg_comment_parse(guard, *text, &(struct sg_comment){0}), "%s", *text);
}

TEST(a_node_is_current_only_on_evidence)
{
    static const struct {
        const char *comment;
        int64_t started, since;
        enum sg_reservation_kind reservation;
        bool is_silent;
        enum sg_node_state state;
    } rows[] = {
        {CURRENT, NOON, 0, SG_UNRESERVED, false, SG_NODE_CURRENT},
        {CURRENT, NOON + 1, 0, SG_UNRESERVED, false, SG_NODE_UNKNOWN},
        {CURRENT, 0, 0, SG_UNRESERVED, false, SG_NODE_UNKNOWN},
        {CURRENT, NOON, 0, SG_UNRESERVED, true, SG_NODE_UNKNOWN},
        {CURRENT, NOON - 9, NOON - 5, SG_UNRESERVED, false, SG_NODE_UNKNOWN},
        {CURRENT, NOON, 0, SG_PLAIN_FENCE, false, SG_NODE_CLOSED},
        {"slurmguard: current (2099-01-01T00:00:00Z)", NOON, 0, SG_UNRESERVED, false,
         SG_NODE_UNKNOWN},
        {"", NOON, 0, SG_UNRESERVED, false, SG_NODE_UNKNOWN},
        {"", NOON, NOON, SG_UNRESERVED, false, SG_NODE_UNKNOWN},
        {"", NOON, NOON - 1, SG_UNRESERVED, false, SG_NODE_CURRENT},
        {"", NOON, NOON - 1, SG_GAP_AHEAD, false, SG_NODE_WAITING},
        {"rack 7", NOON, NOON - 1, SG_UNRESERVED, false, SG_NODE_CURRENT},
        {WAITING, NOON, NOON - 1, SG_UNRESERVED, false, SG_NODE_WAITING},
        {WAITING, NOON + 1, 0, SG_UNRESERVED, false, SG_NODE_UNKNOWN},
        {WAITING, NOON, NOON - 1, SG_UNRESERVED, true, SG_NODE_UNKNOWN},
        {WAITING, NOON, 0, SG_MAINTENANCE_SLOT, true, SG_NODE_CLOSED},
        {FAILED, NOON, NOON - 1, SG_UNRESERVED, true, SG_NODE_FAILED},
        {FAILED, NOON + 1, 0, SG_RESTART_SLOT, false, SG_NODE_FAILED},
        {FAILED, NOON + 1, 0, SG_UNRESERVED, false, SG_NODE_UNKNOWN},
    };

    EACH (row, rows) {
        struct sg_fleet_node *node =
            new_node((struct sg_fleet_node){.comment = row->comment,
                                            .slurmd_started = row->started,
                                            .reservation_kind = row->reservation,
                                            .is_silent = row->is_silent});

        sg_find_node_state(guard, node, row->since, NOON + 60);
        ck_assert_msg(node->state == row->state, "row %td is %s", row - rows,
                      sg_node_states[node->state]);
    }
}

TEST(the_groups_are_few_lose_no_node_and_begin_with_failures)
{
    struct sg_fleet_nodes nodes = {0};
    size_t count = 0;

    ck_assert_uint_eq(sg_group_nodes(guard, &nodes).count, 0);
    for (unsigned i = 0; i < 1000; i++) {
        struct sg_fleet_node *node = new_node(
            (struct sg_fleet_node){.state = i >= 997 ? SG_NODE_FAILED : SG_NODE_CLOSED + i % 4,
                                   .detail = sg_text(guard, "reason %u", i < 500 ? 0 : i)});

        SG_ADD(guard, &nodes, &node);
    }

    struct sg_node_groups groups = sg_group_nodes(guard, &nodes);

    SG_EACH (group, &groups) {
        count += group->nodes.count;
        SG_EACH (node, &group->nodes)
            ck_assert(
                (*node)->state == group->nodes.at[0]->state &&
                (sg_equal((*node)->detail, group->detail) || strstr(group->detail, "various")));
    }
    ck_assert(count == 1000 && groups.count == 8);
    ck_assert_str_eq(groups.at[2].detail, "reason 999");
    ck_assert_str_eq(groups.at[3].detail, "reason 0");
}

TEST(only_a_whole_answer_is_read)
{
    struct sg_fleet_node *node = new_node((struct sg_fleet_node){
        .state = SG_NODE_WAITING, .detail = "jobs", .booted = 1, .jobs_end = NOON});
    struct sg_fleet_nodes nodes = {2, (struct sg_fleet_node *[]){node, node}};
    struct slurmguard_fleet fleet;
    char *answer;
    size_t size;
    FILE *out = open_memstream(&answer, &size);

    ck_assert(sg_fleet_write(guard, out, &(struct sg_fleet_summary){.node_count = 2}, &nodes));
    fclose(out);
    for (int cut = 0; cut < (int)size; cut++)
        ck_assert(!sg_fleet_read(guard, (char *)sg_text(guard, "%.*s", cut, answer), &fleet));
    ck_assert(sg_fleet_read(guard, answer, &fleet) && fleet.node_count == 2);
    ck_assert(fleet.nodes[1]->booted == 1 && fleet.nodes[1]->free_by == NOON);
    ck_assert_str_eq(fleet.nodes[1]->state, "waiting");
    free(answer);
}
