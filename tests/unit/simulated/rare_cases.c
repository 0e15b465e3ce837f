/* Orders of events that few seeds bring, written out. */
#include "node.h"

static struct service *const munge = &node.services[MUNGE], *const slurmd = slurmd_service;

static void set_up(enum link link)
{
    draw_node(1);
    node.link = link;
    node.has_slots = node.has_verify_program = node.has_packages = node.reboots_if_needed = false;
    SG_COPY(node.config, "[restart]\nunits = munge\nstagger = 0\n");
    start_runner();
}

/* A macro, because the jump needs the test's own frame. */
#define ON_A_NODE(link)                                                                            \
    do {                                                                                           \
        set_up(link);                                                                              \
        if (setjmp(simulation.finished))                                                           \
            ck_abort_msg("%s", simulation.broken_promise);                                         \
    } while (0)

static enum slurmguard_result reload_slurmd(void)
{
    take_turn();
    node.is_reload_ordered = true;

    enum slurmguard_result result = slurmguard_reload(guard, slurmd->name, 0);

    end_turn();
    return result;
}

static enum slurmguard_result restart(const struct service *service, unsigned flags)
{
    take_turn();
    node.turn.is_forced = flags & SLURMGUARD_FORCE;

    enum slurmguard_result result = slurmguard_restart(guard, service->name, flags);

    end_turn();
    return result;
}

TEST(a_slurmd_that_is_stopped_while_munge_has_failed_stays_stopped)
{
    ON_A_NODE(STOP_PROPAGATED);
    node.faults[STARTS_FAIL] = 1U << MUNGE;
    SG_APPEND(node.config, "max_concurrent = 1\n");
    file_request(munge, false);
    for (int drives = 0; drives < 3; drives++)
        drive_runner();
    administer(slurmd, false);
    let_pass(100 * SG_MSEC);
    ck_assert(munge->state == SG_UNIT_FAILED && slurmd->pid == 2);
    administer(slurmd, true);
    drive_runner();
    calm_down();
    come_to_rest();
    ck_assert(munge->state == SG_UNIT_RUNNING);
    ck_assert(slurmd->state == SG_UNIT_STOPPED);
}

static void stop_reloading_slurmd(const char *moment)
{
    if (slurmd->reloads_at)
        administer(slurmd, true);
}

TEST(a_slurmd_that_is_stopped_in_a_reload_stays_stopped_though_munge_has_failed)
{
    ON_A_NODE(STOP_PROPAGATED);
    munge->state = SG_UNIT_FAILED;
    node.interfere = stop_reloading_slurmd;
    ck_assert_int_eq(reload_slurmd(), SLURMGUARD_REFUSED);
    come_to_rest();
    ck_assert(slurmd->state == SG_UNIT_STOPPED && slurmd->pid == 1);
}

static void restart_slurmd_in_preflight(const char *moment)
{
    if (!sg_equal(moment, "preflight"))
        return;
    administer(slurmd, false);
    let_pass(2 * SG_SEC);
}

TEST(someone_elses_restart_during_preflight_is_not_told_as_a_reload)
{
    ON_A_NODE(UNLINKED);
    node.interfere = restart_slurmd_in_preflight;
    reload_slurmd();
    ck_assert(slurmd->done_told_at && !slurmd->reload_told_at);
}

static void lose_systemd_in_a_failing_reload(const char *moment)
{
    if (!slurmd->reloads_at)
        return;
    slurmd->reloads_at = 0;
    slurmd->has_failed_reload = true;
    node.faults[SYSTEMD_AWAY] = EVERYTHING;
}

TEST(an_earlier_reload_that_fails_is_not_the_reason_for_a_refusal)
{
    ON_A_NODE(UNLINKED);
    node.is_flaky = false;
    node.jobs[0] = (struct job){STEPPING, node.now};
    node.interfere = lose_systemd_in_a_failing_reload;
    ck_assert_int_eq(reload_slurmd(), SLURMGUARD_FAILED);
    node.faults[SYSTEMD_AWAY] = 0;
    ck_assert(has_progress_file());
    ck_assert_int_eq(restart(slurmd, 0), SLURMGUARD_REFUSED);
    ck_assert(!slurmd->has_failed_reload);
    ck_assert_ptr_null(strstr(slurmguard_message(guard), "reload"));
}

static void fail_the_reset_alone(const char *moment)
{
    node.faults[SYSTEMD_AWAY] = sg_equal(moment, "a reset of the start count") ? EVERYTHING : 0;
}

TEST(a_unit_keeps_running_if_its_start_count_cannot_be_reset)
{
    ON_A_NODE(UNLINKED);
    node.is_flaky = false;
    slurmd->counted_since = node.now;
    slurmd->starts = node.start_burst;
    node.interfere = fail_the_reset_alone;
    ck_assert_int_eq(restart(slurmd, 0), SLURMGUARD_CANNOT_TELL);
    ck_assert(slurmd->state == SG_UNIT_RUNNING && slurmd->pid == 1);
    node.interfere = NULL;
    ck_assert_int_eq(restart(slurmd, 0), SLURMGUARD_OK);
}

static void prolong_tasks(const char *moment)
{
    EACH (unit, node.task_units)
        if (unit->maintenance)
            unit->ends_at = node.now + SG_MINUTE;
}

TEST(the_runner_does_not_make_a_forced_restart_under_a_task)
{
    ON_A_NODE(UNLINKED);
    node.interfere = prolong_tasks;
    request_a_task();

    const struct maintenance *task = node.maintenance;

    while (!task->is_requested)
        task++;
    /* The controller has to save the fence first. */
    for (int looks = 0; looks < 5 && !task->is_under_way; looks++)
        drive_runner();
    ck_assert(task->is_under_way);
    /* The command gives up, but its plan is in the file. */
    node.is_flaky = false;
    node.faults[SYNC_FAILS] = EVERYTHING;
    ck_assert_int_eq(restart(munge, SLURMGUARD_FORCE), SLURMGUARD_FAILED);
    node.faults[SYNC_FAILS] = 0;
    drive_runner();
    ck_assert(task->is_under_way && munge->pid == 1);
}

TEST(a_forced_restart_does_not_force_the_task_that_it_finds_in_the_plan)
{
    ON_A_NODE(UNLINKED);
    node.is_flaky = false;
    node.interfere = prolong_tasks;
    request_a_task();
    /* The plan then waits for the controller to save the fence. */
    drive_runner();
    restart(munge, SLURMGUARD_FORCE);
    EACH (maintenance, node.maintenance)
        ck_assert(!maintenance->is_under_way);
    ck_assert_int_eq(munge->pid, 2);
}

TEST(a_forced_restart_that_cannot_be_stored_does_not_claim_an_earlier_one)
{
    ON_A_NODE(UNLINKED);
    node.is_flaky = false;
    node.faults[CONTROLLER_AWAY] = EVERYTHING;
    ck_assert_int_eq(restart(slurmd, SLURMGUARD_FORCE), SLURMGUARD_OK);
    node.faults[DISK_FULL] = EVERYTHING;
    ck_assert_int_eq(restart(slurmd, SLURMGUARD_FORCE), SLURMGUARD_FAILED);
}
