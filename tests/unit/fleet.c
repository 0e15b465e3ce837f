/* The Comment, a node's state in the fleet, the groups, and the helper's answer. */
#include "rollout/fleet/fleet.h"

#include <stdlib.h>

#include "harness.h"

#define NOON INT64_C(1772366400)
#define AT_NOON " (2026-03-01T12:00:00Z)"
#define CURRENT "slurmguard: current" AT_NOON
#define WAITING "slurmguard: waiting: jobs are running" AT_NOON
#define HELD "slurmguard: waiting: nothing is pending, but it is held" AT_NOON
#define FAILED "slurmguard: failed: no GPU" AT_NOON

static struct sg_fleet_node *new_node(struct sg_fleet_node given)
{
    struct sg_fleet_node *node = sg_allocate(guard, sizeof(*node));

    *node = given;
    node->name = "n1";
    node->kernel = node->reason = node->reservation = node->pending = "";
    return node;
}

static const char *news_of(enum sg_node_state state, const char *detail)
{
    return sg_comment_news(guard, &(struct sg_comment){state, detail, "", 0, 0});
}

TEST(a_comment_is_read_as_it_was_written_and_stays_one_short_line)
{
    char detail[600] = "a\tb\033[2J (x)";
    struct sg_comment comment;

    set_time_zone("CET-1");
    ck_assert_str_eq(sg_comment_format(guard, news_of(SG_NODE_CURRENT, ""), NOON), CURRENT);
    while (SG_APPEND(detail, "\xc3\xa9"))
        continue;

    const char *news = news_of(SG_NODE_FAILED, detail);

    ck_assert(sg_comment_parse(guard, sg_comment_format(guard, news, NOON), &comment));
    ck_assert(comment.state == SG_NODE_FAILED && comment.written == NOON && strlen(news) < 200);
    ck_assert(sg_starts_with(comment.detail, "a?b?[2J (x)") && sg_ends_with(news, "\xc3\xa9..."));
    /* Otherwise the node would write it again and again. */
    ck_assert_str_eq(sg_comment_news(guard, &comment), news);
}

TEST(the_form_of_a_comment_is_fixed)
{
    static const struct {
        const char *line;
        struct sg_comment comment;
    } rows[] = {
        {CURRENT, {SG_NODE_CURRENT, "", "", 0, NOON}},
        {WAITING, {SG_NODE_WAITING, "jobs are running", "", 0, NOON}},
        {FAILED, {SG_NODE_FAILED, "no GPU", "", 0, NOON}},
        {"slurmguard: waiting: slurmd is stale, and no restart is requested" AT_NOON,
         {SG_NODE_WAITING, "slurmd is stale, and no restart is requested", "", 0, NOON}},
        {"slurmguard: failed: nothing is pending, but x, since 2026-03-01T11:00:00Z: y" AT_NOON,
         {SG_NODE_FAILED, "nothing is pending, but x, since 2026-03-01T11:00:00Z: y", "", 0, NOON}},
        {"slurmguard: waiting: task, upgrade and reboot, since 2026-03-01T11:00:00Z: a: b" AT_NOON,
         {SG_NODE_WAITING, "a: b", "task, upgrade and reboot", NOON - 3600, NOON}},
        {HELD, {SG_NODE_CURRENT, "it is held", "", 0, NOON}},
    };
    struct sg_comment read;

    EACH (row, rows) {
        const char *line = sg_comment_format(guard, sg_comment_news(guard, &row->comment), NOON);

        ck_assert_str_eq(line, row->line);
        ck_assert(sg_comment_parse(guard, line, &read) && read.since == row->comment.since);
        ck_assert_msg(sg_comments_agree(&read, &row->comment), "%s", line);
    }
}

TEST(a_comment_is_not_written_again_for_a_second_s_difference)
{
    struct sg_comment first = {SG_NODE_WAITING, "jobs", "upgrade", NOON, NOON}, next = first;

    next.since++;
    next.written += 900;
    ck_assert(sg_comments_agree(&first, &next));
    next.since += 3600;
    ck_assert(!sg_comments_agree(&first, &next));
    next = first;
    next.pending = "upgrade and reboot";
    ck_assert(!sg_comments_agree(&first, &next));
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
        int64_t booted, started, since;
        enum sg_reservation_kind reservation;
        bool is_silent;
        enum sg_node_state state;
    } rows[] = {
        {CURRENT, 1, NOON, 0, SG_UNRESERVED, false, SG_NODE_CURRENT},
        {HELD, 1, NOON, 0, SG_UNRESERVED, false, SG_NODE_CURRENT},
        {CURRENT, 0, 0, 0, SG_UNRESERVED, true, SG_NODE_UNKNOWN},
        {CURRENT, 1, NOON, 0, SG_UNRESERVED, true, SG_NODE_UNKNOWN},
        {CURRENT, 1, NOON - 9, NOON - 5, SG_UNRESERVED, false, SG_NODE_CURRENT},
        {CURRENT, 1, NOON - 9, NOON + 5, SG_UNRESERVED, false, SG_NODE_UNKNOWN},
        {CURRENT, 1, NOON, 0, SG_PLAIN_FENCE, false, SG_NODE_CLOSED},
        {"slurmguard: current (2099-01-01T00:00:00Z)", 1, NOON, 0, SG_UNRESERVED, false,
         SG_NODE_UNKNOWN},
        {"", 1, NOON, 0, SG_UNRESERVED, false, SG_NODE_UNKNOWN},
        {"", 1, NOON, NOON, SG_UNRESERVED, false, SG_NODE_UNKNOWN},
        {"", 1, NOON, NOON - 1, SG_UNRESERVED, false, SG_NODE_CURRENT},
        {"", 1, NOON, NOON - 1, SG_GAP_AHEAD, false, SG_NODE_WAITING},
        {"rack 7", 1, NOON, NOON - 1, SG_UNRESERVED, false, SG_NODE_CURRENT},
        {WAITING, 1, NOON, NOON - 1, SG_UNRESERVED, false, SG_NODE_WAITING},
        {WAITING, 1, NOON, NOON - 1, SG_UNRESERVED, true, SG_NODE_UNKNOWN},
        {WAITING, 1, NOON, 0, SG_RESTART_SLOT, true, SG_NODE_CLOSED},
        {FAILED, 1, NOON, NOON - 1, SG_UNRESERVED, true, SG_NODE_FAILED},
        /* After scontrol reconfigure. */
        {WAITING, 0, 0, NOON + 5, SG_UNRESERVED, false, SG_NODE_WAITING},
        {CURRENT, 1, NOON + 9, 0, SG_UNRESERVED, false, SG_NODE_CURRENT},
        {WAITING, 1, NOON + 9, 0, SG_UNRESERVED, false, SG_NODE_WAITING},
        {WAITING, 1, NOON + 9, NOON + 5, SG_UNRESERVED, false, SG_NODE_WAITING},
        {FAILED, 1, NOON + 9, NOON + 5, SG_UNRESERVED, false, SG_NODE_FAILED},
        /* After a boot. */
        {CURRENT, NOON + 8, NOON + 9, 0, SG_UNRESERVED, false, SG_NODE_UNKNOWN},
        {WAITING, NOON + 8, NOON + 9, NOON + 5, SG_UNRESERVED, false, SG_NODE_UNKNOWN},
        {FAILED, NOON + 8, NOON + 9, NOON + 5, SG_UNRESERVED, false, SG_NODE_UNKNOWN},
        {FAILED, NOON + 8, NOON + 9, 0, SG_RESTART_SLOT, false, SG_NODE_FAILED},
    };

    EACH (row, rows) {
        struct sg_fleet_node *node =
            new_node((struct sg_fleet_node){.comment = row->comment,
                                            .booted = row->booted,
                                            .slurmd_started = row->started,
                                            .reservation_kind = row->reservation,
                                            .is_silent = row->is_silent});

        sg_find_node_state(guard, node, row->since, NOON + 60);
        ck_assert_msg(node->state == row->state, "row %td is %s", row - rows,
                      sg_node_states[node->state]);
    }
}

TEST(a_gap_that_has_begun_closes_only_a_node_with_no_job)
{
    struct sg_fleet_node *node = new_node((struct sg_fleet_node){
        .comment = WAITING, .reservation_kind = SG_GAP_BEGUN, .is_busy = true});

    sg_find_node_state(guard, node, 0, NOON);
    ck_assert(node->state == SG_NODE_WAITING && sg_equal(node->detail, "jobs are running"));
    node->comment = CURRENT;
    sg_find_node_state(guard, node, 0, NOON);
    ck_assert(node->state == SG_NODE_WAITING && strstr(node->detail, "gap"));
    node->is_busy = false;
    sg_find_node_state(guard, node, 0, NOON);
    ck_assert(node->state == SG_NODE_CLOSED);
}

TEST(the_groups_are_few_lose_no_node_and_begin_with_failures)
{
    struct sg_fleet_nodes nodes = {0};
    size_t count = 0;

    ck_assert_uint_eq(sg_group_nodes(guard, &nodes, 8, NOON).count, 0);
    for (unsigned i = 0; i < 1000; i++) {
        struct sg_fleet_node *node = new_node(
            (struct sg_fleet_node){.state = i >= 997 ? SG_NODE_FAILED : SG_NODE_CLOSED + i % 4,
                                   .detail = sg_text(guard, "reason %u", i < 500 ? 0 : i)});

        SG_ADD(guard, &nodes, &node);
    }

    struct sg_node_groups groups = sg_group_nodes(guard, &nodes, 8, NOON);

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

TEST(a_group_says_what_waits_and_for_how_long)
{
    static const char *const waits[] = {
        "upgrade and reboot, since 2026-02-26T11:00:00Z", "restart, since 2026-03-01T07:00:00Z",
        "upgrade and reboot, since 2026-02-26T01:00:00Z", "restart, since 2026-03-01T11:50:00Z",
        "task, since 2026-03-01T12:00:09Z"};
    struct sg_fleet_nodes nodes = {0};

    EACH (wait, waits) {
        struct sg_fleet_node *node = new_node((struct sg_fleet_node){
            .slurmd_started = 1,
            .comment = sg_text(guard, "slurmguard: waiting: %s: jobs are running" AT_NOON, *wait)});

        sg_find_node_state(guard, node, 0, NOON);
        SG_ADD(guard, &nodes, &node);
    }

    struct sg_node_groups groups = sg_group_nodes(guard, &nodes, 8, NOON);

    ck_assert_uint_eq(groups.count, 3);
    ck_assert_str_eq(groups.at[0].detail, "restart, for up to 5 hours: jobs are running");
    ck_assert_str_eq(groups.at[1].detail, "upgrade and reboot, for 3 days: jobs are running");
    ck_assert_str_eq(groups.at[2].detail, "task, for a moment: jobs are running");
}
