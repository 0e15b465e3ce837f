/* The Prometheus text of a simulated node. */
#include <regex.h>
#include <stdlib.h>

#include "node.h"
#include "state/notes.h"

static char text[8192];

static void take_metrics(void)
{
    char *fresh = slurmguard_metrics(guard);

    ck_assert_msg(fresh && SG_FORMAT(text, "\n%s", fresh), "%s", guard->message.text);
    free(fresh);
}

#define expect_sample(line) assert_contains(text, "\nslurmguard_" line "\n")

static void boot(void)
{
    draw_node(1);
    node.is_flaky = false;
    SG_COPY(node.config, "[restart]\noverdue_after = 1h\n");
}

TEST(a_patched_node_reports_zeros)
{
    boot();
    take_metrics();
    expect_sample("stale{unit=\"slurmd.service\"} 0");
    expect_sample("pending 0");
    expect_sample("held 0");
    expect_sample("config_valid 1");
    expect_sample("restarts_total 0");
}

TEST(a_pending_restart_reports_since_when_and_what_it_waits_for)
{
    boot();
    node.services[SLURMD].stale = 1;
    node.jobs[0].phase = STEPPING;
    file_request(&node.services[SLURMD], true);
    take_metrics();
    expect_sample("stale{unit=\"slurmd.service\"} 1");
    expect_sample("overdue{unit=\"slurmd.service\"} 0");
    let_pass(SG_HOUR);
    take_metrics();
    expect_sample("pending 1");
    expect_sample("pending_since_timestamp_seconds{unit=\"slurmd.service\"} 1772410600");
    expect_sample("waiting{unit=\"slurmd.service\",waits_for=\"work\"} 1");
    expect_sample("overdue{unit=\"slurmd.service\"} 1");
}

TEST(counters_and_a_mistake_in_the_settings_are_reported)
{
    boot();
    sg_history_save(guard, &(struct sg_history){.restarts = 3, .reloads = 2, .failures = 1},
                    &guard->message);
    node.faults[BAD_CONFIG] = EVERYTHING;
    take_metrics();
    expect_sample("restarts_total 3");
    expect_sample("reloads_total 2");
    expect_sample("failures_total 1");
    expect_sample("config_valid 0");
    assert_contains(text, "\n# TYPE slurmguard_restarts_total counter\n");
}

TEST(staleness_that_cannot_be_told_has_no_sample)
{
    boot();
    node.faults[SYSTEMD_AWAY] = EVERYTHING;
    take_metrics();
    ck_assert(!strstr(text, "\nslurmguard_stale"));
}

TEST(no_name_or_reason_breaks_the_format)
{
    regex_t format;

    boot();
    node.services[SLURMD].name = "slurmd@a\\x2db.service";
    file_request(&node.services[SLURMD], false);
    slurmguard_hold(guard, "\"who\"", "secret\nslurmguard_held 0", NULL);
    take_metrics();
    expect_sample("held 1");
    expect_sample("waiting{unit=\"slurmd@a\\\\x2db.service\",waits_for=\"hold\"} 1");
    ck_assert(!strstr(text, "secret"));
    regcomp(&format, "^(# (HELP|TYPE) slurmguard_.+|slurmguard_[a-z_]+([{][^ ]+[}])? [0-9]+)$",
            REG_EXTENDED | REG_NOSUB);
    for (char *rest = text, *line; (line = strtok_r(rest, "\n", &rest));)
        ck_assert_msg(regexec(&format, line, 0, NULL, 0) == 0, "%s", line);
    regfree(&format);
}
