/* What follows from a status: when a request is expected, and what the node tells the cluster. */
#include "report/expected.h"
#include "report/node_news.h"

#include "harness.h"

/* A Sunday. */
#define NOON INT64_C(1772366400)
#define HOUR INT64_C(3600)

static struct slurmguard_pending pending;
static struct slurmguard_status status = {
    .pending_count = 1, .pending = (const struct slurmguard_pending *[]){&pending}};

static int64_t expected(const char *waits_for, const char *window_text, int64_t jobs_end)
{
    struct sg_window window;

    pending = (struct slurmguard_pending){.waits_for = waits_for};
    ck_assert(sg_window_parse(window_text, &window));
    sg_set_expected(&status, &window, jobs_end, NOON);
    return pending.expected_by;
}

TEST(a_request_is_expected_after_the_jobs_and_the_hold_and_inside_the_window)
{
    ck_assert_int_eq(expected("work", "", NOON + HOUR), NOON + HOUR);
    ck_assert_int_eq(expected("work", "Mon 9-17", NOON + HOUR), NOON + 21 * HOUR);
    ck_assert_int_eq(expected("window", "Mon 9-17", SG_NO_KNOWN_END), 0);
    ck_assert_int_eq(expected("failure", "", NOON + HOUR), 0);
    ck_assert_int_eq(expected("slot", "", 0), 0);
    status.hold = &(struct slurmguard_hold){.until = NOON + 2 * HOUR};
    ck_assert_int_eq(expected("hold", "", NOON + HOUR), NOON + 2 * HOUR);
    status.hold = &(struct slurmguard_hold){0};
    ck_assert_int_eq(expected("hold", "", NOON + HOUR), 0);
}

TEST(a_node_calls_itself_current_only_with_nothing_pending_stale_or_in_doubt)
{
    struct slurmguard_stale unit = {.unit = "slurmd.service"};
    struct sg_stale_report stale = {{1, &unit}, NULL};

    pending = (struct slurmguard_pending){.waits_for = "hold", .detail = "a secret"};
    ck_assert(!strstr(sg_node_news(guard, &status, &stale).detail, "secret"));
    pending.waits_for = "systemd";
    ck_assert(sg_node_news(guard, &status, &stale).is_passing);
    pending.waits_for = "failure";
    ck_assert(sg_node_news(guard, &status, &stale).state == SG_NODE_FAILED);

    status.pending_count = 0;
    ck_assert(sg_node_news(guard, &status, &stale).state == SG_NODE_CURRENT);
    stale.error = "systemd does not answer";
    ck_assert(sg_node_news(guard, &status, &stale).state == SG_NODE_UNKNOWN);
    unit.file_count = 1;
    ck_assert(sg_node_news(guard, &status, &stale).state == SG_NODE_WAITING);
    status.last_restart = &(struct slurmguard_last_restart){unit.unit, "failed", "", NOON};
    ck_assert(sg_node_news(guard, &status, &stale).state == SG_NODE_FAILED);
    unit.since = NOON + 1;
    ck_assert(sg_node_news(guard, &status, &stale).state == SG_NODE_WAITING);
}
