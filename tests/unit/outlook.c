/* What follows from a status: when a request is expected, and what the node tells the cluster. */
#include "report/report.h"

#include "actions/reboot/reboot.h"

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

TEST(a_node_tells_what_waits_and_since_when_but_no_secret)
{
    struct slurmguard_pending reboot = {.action = "reboot", .waits_for = "work", .since = NOON - 9},
                              upgrade = {.action = "packages", .waits_for = "work", .since = NOON};

    pending = (struct slurmguard_pending){
        .action = "restart", .waits_for = "hold", .detail = "a secret", .since = NOON};
    ck_assert(!strstr(sg_news_of_pending(guard, &status).comment.detail, "secret"));
    pending.waits_for = "systemd";
    ck_assert(sg_news_of_pending(guard, &status).is_passing);
    status.pending = (const struct slurmguard_pending *[]){&pending, &reboot, &upgrade, &pending};
    status.pending_count = 4;

    struct sg_node_news news = sg_news_of_pending(guard, &status);

    ck_assert_str_eq(
        sg_comment_news(guard, &news.comment),
        "waiting: upgrade, reboot and restart, since 2026-03-01T11:59:51Z: jobs are running");
    pending.waits_for = "failure";
    ck_assert(sg_news_of_pending(guard, &status).comment.state == SG_NODE_FAILED);
}

static struct slurmguard_stale unit = {.unit = "slurmd.service"};
static struct sg_stale_report stale = {{.count = 1, .at = &unit}, NULL};
static struct sg_needs needs;

static const char *at_rest(void)
{
    struct sg_node_news news = sg_news_at_rest(guard, &status, &stale, &needs);

    return sg_comment_news(guard, &news.comment);
}

TEST(a_node_calls_itself_current_only_with_nothing_stale_or_in_doubt)
{
    ck_assert_str_eq(at_rest(), "current");
    status.hold = &(struct slurmguard_hold){.who = "root", .reason = "a secret"};
    ck_assert_str_eq(at_rest(), "waiting: nothing is pending, but an administrator has set a hold");
    status.hold = &(struct slurmguard_hold){.central = true};
    ck_assert_str_eq(at_rest(), "current");
    stale.error = "systemd does not answer";
    ck_assert_str_eq(at_rest(), "unknown");
    unit.file_count = 1;
    assert_contains(at_rest(), "waiting: slurmd is stale");
    status.last_restart = &(struct slurmguard_last_restart){unit.unit, "failed", "why", NOON};
    ck_assert_str_eq(at_rest(), "failed: why");
    unit.since = NOON + 1;
    assert_contains(at_rest(), "waiting: slurmd is stale");
}

TEST(a_node_is_not_current_while_it_lacks_an_update_or_a_reboot)
{
    status.config_error = "line 3";
    assert_contains(at_rest(), "slurmguard.conf has a mistake");
    SG_ADD(guard, &needs, (&(struct sg_need){"packages", .summary = "an update is possible"}));
    ck_assert_str_eq(at_rest(), "waiting: an update is possible");
    SG_ADD(guard, &needs,
           (&(struct sg_need){"updates", .summary = "a timer is off", .is_certain = true}));
    SG_ADD(guard, &needs, (&(struct sg_need){"reboot", .summary = "a reboot is possible"}));
    ck_assert_str_eq(at_rest(), "waiting: a timer is off");
    needs.at[2] = (struct sg_need){"reboot", "a secret", "a reboot is needed", .is_certain = true};
    ck_assert_str_eq(at_rest(), "waiting: a reboot is needed");

    status.last_restart = &(struct slurmguard_last_restart){"reboot", "failed", "in vain", NOON};
    ck_assert_str_eq(at_rest(), "failed: in vain");
    status.last_restart = &(struct slurmguard_last_restart){"reboot", "failed", "State=DOWN", NOON};
    ck_assert_str_eq(at_rest(), "failed: State:DOWN");
    status.last_restart = &(struct slurmguard_last_restart){unit.unit, "restarted", "", NOON};
    ck_assert_str_eq(at_rest(), "waiting: a reboot is needed");
}

TEST(the_first_reason_against_a_reboot_is_the_settings)
{
    struct sg_settings settings = {0};

    guard->view.settings = &settings;
    ck_assert_str_eq(sg_why_no_reboot(guard, true), "reboot = never is set");
    settings.maintenance.reboots = true;
    ck_assert_str_eq(sg_why_no_reboot(guard, true), "the last one did not help");
}
