/* What `status` says that a request waits for, while the runner has a plan for it. */
#include "report/report.h"

#include <unistd.h>

#include "harness.h"
#include "state/notes.h"
#include "state/progress.h"
#include "state/requests.h"
#include "witness/witness.h"

#define SLURMD "slurmd.service"
#define UNDER_WAY "the restart of slurmd is under way"

static const char *const refusals[] = {"fence", "slot", "allocation", "doubt"};
static bool is_upgrading;

/* Linked in place of the real one, which sees this machine's apt and any needrestart on it. */
bool sg_upgrade_under_way(pid_t *pid, struct sg_error *error)
{
    *pid = 0;
    if (is_upgrading)
        sg_explain(error, "apt is running");
    return is_upgrading;
}

static void assert_shown(enum sg_phase phase, const char *noted, const char *waits_for,
                         const char *detail)
{
    struct sg_action action = {.kind = SG_RESTART, .name = SLURMD, .detail = ""};
    struct slurmguard_status status = {.verdict = SLURMGUARD_IDLE};
    struct sg_progress progress;
    struct sg_settings settings;

    ck_assert(sg_settings_load(guard, &settings, NULL));
    ck_assert(sg_request_file(guard, SLURMD, false, "", NULL));
    ck_assert(sg_progress_load(guard, &progress, NULL));
    progress.phase = phase;
    progress.plan = (struct sg_actions){.count = 1, .at = &action};
    ck_assert(sg_progress_store(guard, &progress, NULL));
    sg_waiting_save(guard, &(struct sg_waiting){.pid = (uint64_t)getpid(),
                                                .obstacle = noted,
                                                .detail = "the cause",
                                                .overdue = ""});
    guard->view.work = &(struct sg_report){.verdict = SLURMGUARD_IDLE};
    ck_assert(sg_gather_pending(guard, &settings, &status, NULL));
    ck_assert_uint_eq(status.pending_count, 1);
    ck_assert_str_eq(status.pending[0]->waits_for, waits_for);
    ck_assert_str_eq(status.pending[0]->detail, detail);
}

TEST(a_refusal_is_still_shown_while_the_runner_tries_again)
{
    EACH (refusal, refusals) {
        assert_shown(SG_CLOSING, *refusal, *refusal, "the cause");
        assert_shown(SG_OPENING, *refusal, *refusal, "the cause");
    }
}

TEST(an_upgrade_that_began_after_a_refusal_is_shown_instead)
{
    is_upgrading = true;
    assert_shown(SG_CLOSING, "fence", "upgrade", "apt is running");
}

TEST(a_refusal_is_no_longer_shown_once_the_node_is_closed)
{
    assert_shown(SG_ACTING, "fence", "systemd", UNDER_WAY);
    assert_shown(SG_ACTING, "slot", "systemd", UNDER_WAY);
    assert_shown(SG_ACTING, "allocation", "systemd", UNDER_WAY);
}

TEST(a_wait_that_comes_before_closing_is_over_when_closing_begins)
{
    assert_shown(SG_CLOSING, "stagger", "systemd", UNDER_WAY);
    assert_shown(SG_CLOSING, "preflight", "systemd", UNDER_WAY);
}
