/* Orders of events that few seeds bring, written out. */
#include "site.h"

#include <regex.h>

static struct node *node;
static struct service *munge, *slurmd;

static void set_up(unsigned node_count, enum link link, const char *settings)
{
    world.link = link;
    world.start_burst = 5;
    world.start_interval = 10 * SG_SEC;
    world.task_length = SG_MINUTE;
    SG_FORMAT(world.config, "[restart]\nunits = munge\nstagger = 0\n%s", settings);
    make_cluster(node_count);
    node = world.nodes;
    munge = &node->services[MUNGE];
    slurmd = SLURMD_OF(node);
}

#define AWAIT(condition)                                                                           \
    for (sg_usec deadline = world.now + SG_HOUR; !(condition); sleep_for(10 * SG_MSEC))            \
    promise(world.now < deadline, "waited in vain for " #condition)

static void start_step(struct node *on)
{
    start_job(on, on->jobs, SG_DAY, 1);
    set_phase(on, on->jobs, STEPPING);
}

static void finish(void)
{
    calm_down();
    come_to_rest();
    expect(!find_leftover());
}

/* Restarts and reloads */

CASE(a_slurmd_that_is_stopped_while_munge_has_failed_stays_stopped)
{
    set_up(1, STOP_PROPAGATED, "max_concurrent = 1\n");
    node->faults[STARTS_FAIL] = 1U << MUNGE;
    GIVE_AND_WAIT(node, request_restart, .service = munge);
    AWAIT(munge->failure_told_at && munge->unit.state == FAILED && !is_changing(slurmd));
    administer(slurmd, RESTART);
    AWAIT(is_running(slurmd));
    administer(slurmd, STOP);
    sleep_for(10 * SG_SEC);
    finish();
    expect(is_running(munge) && slurmd->unit.state == INACTIVE);
}

static void stop_slurmd_in_closing(struct node *on, const char *moment)
{
    if (!is_fenced(node))
        return;
    world.interfere = NULL;
    administer(slurmd, STOP);
}

CASE(so_does_one_that_is_stopped_before_its_restart_if_munge_had_failed_earlier)
{
    set_up(1, STOP_PROPAGATED, "");
    node->faults[STARTS_FAIL] = 1U << MUNGE;
    reboot_node(node, 0);
    AWAIT(node->boot_finished_at && is_running(slurmd) && munge->unit.state == FAILED);
    sleep_for(SG_MINUTE);
    world.interfere = stop_slurmd_in_closing;
    GIVE_AND_WAIT(node, request_restart, .service = slurmd);
    sleep_for(SG_MINUTE);
    expect(!world.interfere && slurmd->unit.state == INACTIVE && !slurmd->failure_told_at);
}

CASE(so_does_one_that_is_stopped_before_its_restart_if_munge_fails_next)
{
    set_up(1, REQUIRES, "");
    start_step(node);
    GIVE_AND_WAIT(node, request_restart, .service = munge);
    GIVE_AND_WAIT(node, request_restart, .service = slurmd);
    node->faults[STARTS_FAIL] = 1U << MUNGE;
    world.interfere = stop_slurmd_in_closing;
    set_phase(node, node->jobs, NO_JOB);
    AWAIT(munge->failure_told_at);
    node->faults[STARTS_FAIL] = 0;
    sleep_for(SG_MINUTE);
    expect(!world.interfere && is_running(munge) && slurmd->unit.state == INACTIVE);
}

static void drain_in_the_restart(struct node *on, const char *moment)
{
    node->record.is_drained |= sg_equal(moment, "a restart");
}

static void stop_slurmd_once_it_is_planned(struct node *on, const char *moment)
{
    if (!current->is_runner || !progress_has(node, "is_propagated"))
        return;
    world.interfere = NULL;
    administer(slurmd, STOP);
}

CASE(so_does_one_whose_own_restart_had_failed)
{
    set_up(1, STOP_PROPAGATED, "");
    world.interfere = drain_in_the_restart;
    GIVE_AND_WAIT(node, request_restart, .service = slurmd);
    AWAIT(slurmd->failure_told_at);
    world.interfere = stop_slurmd_once_it_is_planned;
    GIVE_AND_WAIT(node, request_restart, .service = munge);
    sleep_for(SG_MINUTE);
    expect(!world.interfere && munge->restarted_at && slurmd->unit.state == INACTIVE);
}

static void restart_slurmd_at_the_gate(struct node *on, const char *moment)
{
    if (!sg_equal(moment, "a message to the controller") || munge->tried_at)
        return;
    world.interfere = NULL;
    administer(slurmd, RESTART);
    sleep_for(2 * SG_SEC);
}

static void (*after_the_kill)(struct node *on, const char *moment);

static void kill_runner_before_the_restart(struct node *on, const char *moment)
{
    if (!sg_equal(moment, "a reset of the start count"))
        return;
    world.interfere = after_the_kill;
    kill_ours(current);
}

/* The gate trusts a look that its runner has just taken, so a new runner must pass it. */
static void interfere_at_the_gate(void (*interfere)(struct node *on, const char *moment))
{
    after_the_kill = interfere;
    world.interfere = kill_runner_before_the_restart;
}

CASE(a_slurmd_that_is_restarted_during_a_slow_gate_is_started_after_munge)
{
    set_up(1, STOP_PROPAGATED, "");
    interfere_at_the_gate(restart_slurmd_at_the_gate);
    GIVE_AND_WAIT(node, request_restart, .service = munge);
    AWAIT(munge->done_told_at);
    expect(slurmd->administered_at && is_running(slurmd));
}

static void stop_slurmd_and_shut_the_gate(struct node *on, const char *moment)
{
    if (!sg_equal(moment, "a message to the controller"))
        return;
    world.interfere = NULL;
    administer(slurmd, STOP);
    node->faults[REPLIES_LOST] = 7;
}

CASE(a_slurmd_that_is_stopped_stays_so_if_the_restart_of_munge_is_then_put_off)
{
    set_up(1, STOP_PROPAGATED, "");
    interfere_at_the_gate(stop_slurmd_and_shut_the_gate);
    GIVE_AND_WAIT(node, request_restart, .service = munge);
    AWAIT(slurmd->administered_at);
    sleep_for(SG_MINUTE);
    expect(!munge->restarted_at);
    finish();
    expect(munge->done_told_at && slurmd->unit.state == INACTIVE && !slurmd->failure_told_at);
}

static void crash_slurmd_at_the_gate(struct node *on, const char *moment)
{
    if (!sg_equal(moment, "a message to the controller"))
        return;
    world.interfere = NULL;
    crash_service(slurmd);
}

CASE(a_slurmd_that_crashes_during_a_slow_gate_does_not_pass_for_stopped)
{
    set_up(1, UNLINKED, "");
    interfere_at_the_gate(crash_slurmd_at_the_gate);
    GIVE_AND_WAIT(node, request_restart, .service = slurmd);
    sleep_for(SG_MINUTE);
    expect(!world.interfere && slurmd->failure_told_at);
    finish();
    expect(is_running(slurmd) && slurmd->done_told_at);
}

static void cancel_the_job_of_slurmd(struct node *on, const char *moment)
{
    if (!is_fenced(node))
        return;
    world.interfere = NULL;
    give_job(&slurmd->unit, NO_UNIT_JOB);
}

CASE(a_pending_reboot_counts_if_slurmd_joins_the_plan_behind_the_fence)
{
    set_up(1, REQUIRES, "");
    node->record.reboot_pending_since = world.now;
    give_job(&slurmd->unit, RESTART);
    world.interfere = cancel_the_job_of_slurmd;
    GIVE_AND_WAIT(node, request_restart, .service = munge);
    sleep_for(SG_MINUTE);
    expect(!world.interfere && !munge->restarted_at);
}

static void replace_library_after_the_start(struct node *on, const char *moment)
{
    if (!slurmd->restarted_at || !is_running(slurmd))
        return;
    world.interfere = NULL;
    replace_library(node);
}

CASE(a_library_that_is_replaced_just_after_a_restart_with_no_hook_brings_another)
{
    set_up(1, UNLINKED, "");
    replace_library(node);
    world.interfere = replace_library_after_the_start;
    await_end(node, call_hook(slurmd));
    sleep_for(SG_MINUTE);
    expect(!world.interfere && !is_stale(slurmd));
}

static void stop_reloading_slurmd(struct node *on, const char *moment)
{
    if (slurmd->is_reloading)
        administer(slurmd, STOP);
}

CASE(a_slurmd_that_is_stopped_in_a_reload_stays_stopped_though_munge_has_failed)
{
    set_up(1, STOP_PROPAGATED, "");
    munge->unit.state = FAILED;
    world.interfere = stop_reloading_slurmd;
    expect(GIVE_AND_WAIT(node, reload, .service = slurmd)->result == SLURMGUARD_REFUSED);
    sleep_for(SG_MINUTE);
    expect(is_at_rest(node) && slurmd->unit.state == INACTIVE && slurmd->instance_count == 1);
}

static void restart_slurmd_in_preflight(struct node *on, const char *moment)
{
    if (!sg_equal(moment, "preflight"))
        return;
    administer(slurmd, RESTART);
    sleep_for(2 * SG_SEC);
}

CASE(someone_elses_restart_during_preflight_is_not_told_as_a_reload)
{
    set_up(1, UNLINKED, "");
    world.interfere = restart_slurmd_in_preflight;
    GIVE_AND_WAIT(node, reload, .service = slurmd);
    expect(slurmd->done_told_at && !slurmd->reload_told_at);
}

static void queue_a_restart_in_preflight(struct node *on, const char *moment)
{
    if (sg_equal(moment, "preflight"))
        administer(slurmd, RESTART);
}

CASE(a_reload_that_meets_an_intercepted_restart_is_refused_and_has_not_failed)
{
    world.intercepts = true;
    set_up(1, UNLINKED, "intercept = yes\n");
    world.interfere = queue_a_restart_in_preflight;
    expect(GIVE_AND_WAIT(node, reload, .service = slurmd)->result == SLURMGUARD_REFUSED);
    finish();
}

static void lose_systemd_in_a_failing_reload(struct node *on, const char *moment)
{
    if (!slurmd->is_reloading)
        return;
    slurmd->is_reloading = false;
    slurmd->has_failed_reload = true;
    node->faults[SYSTEMD_AWAY] = EVERYTHING;
}

CASE(an_earlier_reload_that_fails_is_not_the_reason_for_a_refusal)
{
    set_up(1, UNLINKED, "");
    node->watches_paths = false;
    start_step(node);
    world.interfere = lose_systemd_in_a_failing_reload;
    expect(GIVE_AND_WAIT(node, reload, .service = slurmd)->result == SLURMGUARD_FAILED);
    node->faults[SYSTEMD_AWAY] = 0;
    const struct order *order = GIVE_AND_WAIT(node, restart, .service = slurmd);

    expect(order->result == SLURMGUARD_REFUSED && !strstr(order->message, "reload"));
    expect(!slurmd->has_failed_reload);
}

static void fail_the_reset_alone(struct node *on, const char *moment)
{
    node->faults[SYSTEMD_AWAY] = sg_equal(moment, "ResetFailedUnit") ? EVERYTHING : 0;
}

CASE(a_unit_keeps_running_if_its_start_count_cannot_be_reset)
{
    set_up(1, UNLINKED, "");
    slurmd->counted_since = world.now;
    slurmd->starts = world.start_burst;
    world.interfere = fail_the_reset_alone;
    expect(GIVE_AND_WAIT(node, restart, .service = slurmd)->result == SLURMGUARD_CANNOT_TELL);
    expect(is_running(slurmd) && slurmd->instance_count == 1);
    calm_down();
    expect(GIVE_AND_WAIT(node, restart, .service = slurmd)->result == SLURMGUARD_OK);
}

static void lose_systemd_before_verify(struct node *on, const char *moment)
{
    if (slurmd->restarted_at && sg_equal(moment, "StartTransientUnit"))
        node->faults[SYSTEMD_AWAY] = EVERYTHING;
}

CASE(a_verify_program_that_systemd_does_not_start_has_not_failed)
{
    world.has_verify_program = true;
    set_up(1, UNLINKED, "verify = /site/verify\n");
    world.interfere = lose_systemd_before_verify;
    GIVE_AND_WAIT(node, request_restart, .service = slurmd);
    sleep_for(SG_MINUTE);
    expect(node->faults[SYSTEMD_AWAY] && is_fenced(node));
    finish();
    expect(slurmd->done_told_at && !slurmd->failure_told_at);
}

static void kill_the_reload_command(struct node *on, const char *moment)
{
    if (!slurmd->is_reloading)
        return;
    world.interfere = NULL;
    kill_ours(current);
}

static void block_the_gate_and_kill_the_reload(struct node *on, const char *moment)
{
    if (!slurmd->is_reloading)
        return;
    node->faults[STARTS_MUTE] = EVERYTHING;
    find_file(node, DPKG_LOCK)->writers[0] = spawn(node, "apt", 1, NULL, NULL)->pid;
    kill_the_reload_command(on, moment);
}

CASE(a_reload_that_a_killed_command_has_sent_is_verified_though_the_gate_now_refuses)
{
    set_up(1, UNLINKED, "");
    world.reload_time = 5 * SG_SEC;
    world.interfere = block_the_gate_and_kill_the_reload;
    GIVE_AND_WAIT(node, reload, .service = slurmd);
    sleep_for(10 * SG_SEC);
    expect(slurmd->instance_count == 2 && is_fenced(node));
}

static void kill_the_reload_and_restart_slurmd(struct node *on, const char *moment)
{
    if (!sg_equal(moment, "a reload"))
        return;
    world.interfere = NULL;
    administer(slurmd, RESTART);
    kill_ours(current);
}

CASE(a_restart_that_meets_the_reload_of_a_killed_command_does_not_hang_at_once)
{
    world.intercepts = true;
    set_up(1, UNLINKED, "intercept = yes\n");
    sleep_for(SG_HOUR);
    world.interfere = kill_the_reload_and_restart_slurmd;
    GIVE_AND_WAIT(node, reload, .service = slurmd);
    finish();
    expect(!world.interfere && !slurmd->failure_told_at);
}

static void lose_the_answer_to_a_reload(struct node *on, const char *moment)
{
    node->faults[SYSTEMD_AWAY] = sg_equal(moment, "a reload") ? EVERYTHING : 0;
}

CASE(so_is_one_whose_answer_from_systemd_is_lost)
{
    set_up(1, UNLINKED, "");
    world.reload_time = SG_SEC;
    world.interfere = lose_the_answer_to_a_reload;
    node->faults[STARTS_MUTE] = EVERYTHING;
    GIVE(node, reload, .service = slurmd);
    sleep_for(10 * SG_SEC);
    expect(slurmd->instance_count == 2 && is_fenced(node));
    finish();
}

static void lose_slurmd_in_a_call(struct node *on, const char *moment)
{
    if (!current->is_forced || !sg_equal(moment, "a message to the controller"))
        return;
    world.interfere = NULL;
    lose_reloading_slurmd(node);
}

CASE(a_forced_restart_starts_a_slurmd_that_systemd_has_just_lost_in_a_reload)
{
    set_up(1, UNLINKED, "");
    world.reload_time = SG_MINUTE;
    world.interfere = kill_the_reload_command;
    GIVE_AND_WAIT(node, reload, .service = slurmd);
    sleep_for(SG_SEC);
    world.interfere = lose_slurmd_in_a_call;
    GIVE_AND_WAIT(node, restart, .service = slurmd, .flags = SLURMGUARD_FORCE);
    expect(!world.interfere && is_running(slurmd));
    finish();
}

CASE(a_slurmd_that_munge_keeps_down_is_not_taken_for_stopped_while_systemd_drops_calls)
{
    set_up(1, REQUIRES, "");
    world.is_flaky = true;
    for (int round = 0; round < 100; round++) {
        node->faults[STARTS_FAIL] = 1U << MUNGE;
        GIVE_AND_WAIT(node, request_restart, .service = munge);
        AWAIT(!is_running(munge));
        node->faults[SYSTEMD_AWAY] = EVERYTHING;
        sleep_for(SG_SEC);
        node->faults[STARTS_FAIL] = 0;
        sleep_for(10 * SG_SEC);
        node->faults[SYSTEMD_AWAY] = 0;
        AWAIT(is_at_rest(node));
        expect(is_running(slurmd));
        sleep_for(world.start_interval);
    }
}

/* Forcing */

static void kill_the_forced_restart(struct node *on, const char *moment)
{
    if (!current->is_forced || !sg_equal(moment, "a reset of the start count"))
        return;
    world.interfere = NULL;
    node->record.reboot_pending_since = world.now;
    kill_ours(current);
}

CASE(a_restart_is_still_verified_if_a_forced_second_one_is_not_made)
{
    set_up(1, UNLINKED, "");
    node->faults[STARTS_MUTE] = EVERYTHING;
    GIVE_AND_WAIT(node, request_restart, .service = slurmd);
    AWAIT(slurmd->instance_count == 2);
    world.interfere = kill_the_forced_restart;
    GIVE_AND_WAIT(node, restart, slurmd, .flags = SLURMGUARD_FORCE);
    sleep_for(10 * SG_SEC);
    expect(!world.interfere && slurmd->instance_count == 2 && is_fenced(node));
}

CASE(the_runner_does_not_make_a_forced_restart_under_a_task)
{
    set_up(1, UNLINKED, "");
    GIVE_AND_WAIT(node, request_task, .number = 1);
    AWAIT(node->maintenance[0].is_under_way);
    sleep_for(SG_SEC);
    /* The command gives up, but its plan is in the file. */
    node->faults[SYNC_FAILS] = EVERYTHING;
    expect(GIVE_AND_WAIT(node, restart, munge, .flags = SLURMGUARD_FORCE)->result ==
           SLURMGUARD_FAILED);
    node->faults[SYNC_FAILS] = 0;
    sleep_for(30 * SG_SEC);
    expect(node->maintenance[0].is_under_way && munge->instance_count == 1);
}

CASE(a_forced_restart_does_not_force_the_task_that_it_finds_in_the_plan)
{
    set_up(1, UNLINKED, "");
    GIVE_AND_WAIT(node, request_task, .number = 1);
    /* The plan then waits for the controller to save the fence. */
    AWAIT(is_fenced(node));
    GIVE_AND_WAIT(node, restart, munge, .flags = SLURMGUARD_FORCE);
    expect(!node->maintenance[0].began_at && munge->instance_count == 2);
}

CASE(a_forced_restart_that_cannot_be_stored_does_not_claim_an_earlier_one)
{
    set_up(1, UNLINKED, "");
    node->faults[CONTROLLER_AWAY] = EVERYTHING;
    expect(GIVE_AND_WAIT(node, restart, slurmd, .flags = SLURMGUARD_FORCE)->result ==
           SLURMGUARD_OK);
    node->faults[DISK_FULL] = EVERYTHING;
    expect(GIVE_AND_WAIT(node, restart, slurmd, .flags = SLURMGUARD_FORCE)->result ==
           SLURMGUARD_FAILED);
}

/* The fence */

static void start_step_before_the_restart(struct node *on, const char *moment)
{
    if (sg_equal(moment, "a restart") && takes_job(node, SG_MINUTE))
        start_job(node, node->jobs, SG_MINUTE, 1);
}

CASE(the_fence_keeps_out_a_job_that_arrives_after_the_last_look)
{
    set_up(1, UNLINKED, "");
    world.interfere = start_step_before_the_restart;
    expect(GIVE_AND_WAIT(node, restart, .service = slurmd)->result == SLURMGUARD_OK);
    expect(!has_job(node, ANY_WORK));
}

CASE(without_the_fence_that_job_is_lost)
{
    set_up(1, UNLINKED, "fence = none\n");
    world.lacks_fence = true;
    world.interfere = start_step_before_the_restart;
    findings.expected = "restarted over work";
    GIVE_AND_WAIT(node, restart, .service = slurmd);
}

CASE(maintenance_waits_until_a_fence_that_had_just_expired_is_saved_again)
{
    set_up(1, UNLINKED, "");
    GIVE_AND_WAIT(node, request_task, .number = 1);
    AWAIT(is_fenced(node) && !find_process(node, node->runner.pid)->has_turn);
    node->watches_paths = false;
    end_process(find_process(node, node->runner.pid), 0);
    /* The controller still lists it. */
    sleep_for(node->fenced_until + SG_SEC - world.now);
    start_runner(node, 0);
    finish();
    expect(node->maintenance[0].done_told_at);
}

static void resume_in_closing(struct node *on, const char *moment)
{
    if (!is_fenced(node) || !find_file(node, STATE_DIR "/baseline"))
        return;
    world.interfere = NULL;
    resume_node(node);
    kill_ours(current);
}

CASE(a_node_that_is_resumed_between_two_closings_in_one_second_is_well)
{
    set_up(1, UNLINKED, "");
    node->record.is_drained = true;
    sleep_for(SG_SEC - world.now % SG_SEC);
    world.interfere = resume_in_closing;
    GIVE_AND_WAIT(node, request_task, .number = 1);
    AWAIT(!world.interfere);
    end_process(find_process(node, node->runner.pid), 0);
    start_runner(node, 0);
    AWAIT(node->maintenance[0].done_told_at);
    expect(!node->failed_at);
}

/* Cancelling */

static void stop_runner_before_it_opens(struct node *on, const char *moment)
{
    const struct file *progress = find_file(node, STATE_DIR "/progress");

    if (on != node || !current->is_runner || !progress ||
        !memmem(progress->bytes, progress->size, "\"opening\"", 9))
        return;
    world.interfere = NULL;
    kill_ours(current);
}

CASE(a_task_that_has_just_found_no_slot_can_be_cancelled)
{
    world.maintenance_slots = 1;
    set_up(2, UNLINKED, "[maintenance]\nmax_concurrent = 1\n");
    GIVE_AND_WAIT(node + 1, request_task, .number = 1);
    AWAIT(node[1].maintenance[0].is_under_way);
    world.interfere = stop_runner_before_it_opens;
    GIVE_AND_WAIT(node, request_task, .number = 1);
    AWAIT(!world.interfere);
    expect(GIVE_AND_WAIT(node, cancel_maintenance, 0)->result == SLURMGUARD_OK);
    finish();
    expect(!node->maintenance[0].began_at);
}

CASE(units_that_stay_stale_on_a_failed_node_are_not_restarted_without_end)
{
    world.stays_stale = true;
    set_up(1, UNLINKED, "units = alpha\n");
    GIVE_AND_WAIT(node, request_task, .number = 1);
    AWAIT(node->maintenance[0].is_under_way);
    reboot_node(node, 0);
    AWAIT(node->maintenance[0].failure_told_at && node->boot_finished_at);
    GIVE_AND_WAIT(node, request_restart, .service = munge);
    GIVE_AND_WAIT(node, request_restart, .service = &node->services[ALPHA]);
    size_t before = munge->instance_count;

    administer(slurmd, STOP);
    GIVE(node, cancel_maintenance, 0);
    sleep_for(SG_MINUTE);
    expect(munge->instance_count > before && munge->instance_count <= before + 2);
}

CASE(cancelling_an_old_failure_leaves_the_reboot_that_is_owed_to_the_runner)
{
    set_up(1, UNLINKED, "[maintenance]\ntimeout = 2m\n");
    GIVE_AND_WAIT(node, request_task, .number = 1);
    AWAIT(node->maintenance[0].is_under_way);
    reboot_node(node, 0);
    AWAIT(node->maintenance[0].failure_told_at && node->boot_finished_at);
    GIVE_AND_WAIT(node, request_reboot, 0);
    sleep_for(10 * SG_MINUTE);
    expect(GIVE_AND_WAIT(node, cancel_maintenance, 0)->result == SLURMGUARD_OK);
    finish();
    expect(node->maintenance[REBOOT].done_told_at);
}

CASE(tasks_keep_their_order_if_dpkg_ends_between_two_looks)
{
    unsigned number = 1;

    set_up(1, UNLINKED, "");
    world.task_length = SG_SEC;
    /* The second request wakes the runner, which then looks at the lock for each task. */
    for (sg_usec delay = 6 * SG_MSEC; delay < 10 * SG_MSEC; delay += 100) {
        struct process *apt = spawn(node, "apt", 1, NULL, NULL);

        find_file(node, DPKG_LOCK)->writers[0] = apt->pid;
        GIVE_AND_WAIT(node, request_task, .kind = 0, .number = number++);
        sleep_for(SG_SEC);
        GIVE(node, request_task, .kind = 1, .number = number++);
        sleep_for(delay);
        end_process(apt, 0);
        sleep_for(SG_MINUTE);
        expect(!node->maintenance[0].owed && !node->maintenance[1].owed);
    }
}

CASE(a_cancel_that_cannot_be_stored_reports_no_upgrade)
{
    world.has_packages = world.has_verify_program = true;
    set_up(1, UNLINKED, "verify = /site/verify\n[maintenance]\npackages = driver\n");
    world.offered++;
    start_scan(node);
    AWAIT(node->maintenance[PACKAGES].is_under_way);
    node->faults[CONTROLLER_AWAY] = EVERYTHING;
    AWAIT(node->maintenance[PACKAGES].successes);
    sleep_for(SG_SEC);
    node->faults[DISK_FULL] = EVERYTHING;
    expect(GIVE_AND_WAIT(node, cancel_maintenance, .kind = PACKAGES)->result == SLURMGUARD_FAILED);
    expect(!node->maintenance[PACKAGES].done_told_at);
    finish();
}

/* The cluster. Each promise holds with its setting, and is seen to break without it. */

static void run_task_on_three_nodes(const char *settings)
{
    set_up(3, UNLINKED, settings);
    EACH_NODE(one)
    GIVE(one, request_task, .number = 1);
    finish();
    EACH_NODE(one)
    expect(one->maintenance[0].done_told_at);
}

CASE(nodes_take_turns_at_the_slots)
{
    world.maintenance_slots = 1;
    run_task_on_three_nodes("[maintenance]\nmax_concurrent = 1\n");
}

CASE(with_more_slots_they_do_not)
{
    world.maintenance_slots = 1;
    findings.expected = "took more nodes out than max_concurrent";
    run_task_on_three_nodes("[maintenance]\nmax_concurrent = 2\n");
}

CASE(one_node_goes_first_under_soak)
{
    world.has_trials = true;
    world.soak = 10 * SG_MINUTE;
    run_task_on_three_nodes("[maintenance]\nmax_concurrent = 3\nsoak = 10m\n");
}

CASE(with_a_shorter_soak_the_others_are_early)
{
    world.has_trials = true;
    world.soak = 10 * SG_MINUTE;
    findings.expected = "took an update before it had passed its trial";
    run_task_on_three_nodes("[maintenance]\nmax_concurrent = 3\nsoak = 1m\n");
}

static void begin_a_soak(const char *settings)
{
    world.has_trials = true;
    set_up(2, UNLINKED, text_of("[maintenance]\nsoak = 1h\n%s", settings));
    GIVE_AND_WAIT(node, request_task, .number = 1);
    AWAIT(node->maintenance[0].done_told_at);
}

CASE(a_node_that_has_failed_its_soak_needs_a_slot_for_its_next_task)
{
    begin_a_soak("max_concurrent = 1\n");
    node->record.is_drained = true;
    AWAIT(is_fenced(node));
    resume_node(node);
    GIVE_AND_WAIT(node + 1, request_task, .kind = 1, .number = 2);
    AWAIT(node[1].maintenance[1].is_under_way);
    GIVE_AND_WAIT(node, request_task, .kind = 2, .number = 3);
    GIVE_AND_WAIT(node, request_reboot, 0);
    GIVE_AND_WAIT(node, cancel_maintenance, 0);
    AWAIT(node->maintenance[2].began_at);
    expect(node[1].maintenance[1].done_told_at && node->has_slot);
}

CASE(a_node_that_fails_its_soak_with_slurmd_stopped_can_be_rebooted_later)
{
    begin_a_soak("");
    administer(slurmd, STOP);
    sleep_for(SG_SEC);
    node->record.is_drained = true;
    AWAIT(is_fenced(node));
    administer(slurmd, RESTART);
    resume_node(node);
    GIVE_AND_WAIT(node, request_reboot, 0);
    GIVE_AND_WAIT(node, cancel_maintenance, 0);
    AWAIT(node->maintenance[REBOOT].done_told_at);
}

CASE(a_reboot_that_is_typed_on_a_failed_node_is_not_told_as_held)
{
    set_up(1, UNLINKED, "");
    GIVE_AND_WAIT(node, request_task, .number = 1);
    AWAIT(node->maintenance[0].is_under_way);
    node->record.is_drained = true;
    AWAIT(node->failed_at);
    GIVE_AND_WAIT(node, hold, 0);
    expect(strstr(GIVE_AND_WAIT(node, request_reboot, 0)->message, "reboot requested"));
    AWAIT(node->record.is_reboot_ours);
}

CASE(nor_is_one_that_is_typed_during_a_task)
{
    set_up(1, UNLINKED, "");
    GIVE_AND_WAIT(node, request_task, .number = 1);
    AWAIT(node->maintenance[0].is_under_way);
    GIVE_AND_WAIT(node, hold, 0);
    expect(strstr(GIVE_AND_WAIT(node, request_reboot, 0)->message, "the task a is running"));
    AWAIT(node->record.is_reboot_ours);
}

CASE(a_drain_that_comes_after_the_order_to_reboot_keeps_its_reason)
{
    set_up(1, UNLINKED, "");
    GIVE_AND_WAIT(node, request_reboot, 0);
    while (!node->record.is_reboot_ours)
        sleep_for(SG_MSEC);
    node->record.is_drained = true;
    AWAIT(node->record.has_changed_reason);
    sleep_for(10 * SG_MINUTE);
    expect(node->record.is_drained && !node->record.has_changed_reason);
}

CASE(a_hold_on_the_controller_stops_only_its_nodes)
{
    set_up(2, UNLINKED, "");
    GIVE_AND_WAIT(node, hold_centrally, .number = 2);
    EACH_NODE(one)
    GIVE(one, request_restart, .service = SLURMD_OF(one));
    sleep_for(2 * SG_MINUTE);
    expect(slurmd->done_told_at && !SLURMD_OF(node + 1)->restarted_at);
    GIVE_AND_WAIT(node, release_centrally, 0);
    finish();
    expect(SLURMD_OF(node + 1)->done_told_at);
}

/* Metrics */

static void take_metrics(struct node *on, struct order *order)
{
    const char *text = slurmguard_metrics(current->guard);

    expect(text);
    order->message = text_of("\n%s", text);
    trace(on, "%s", text);
}

static const char *metrics(void)
{
    return GIVE_AND_WAIT(node, take_metrics, 0)->message;
}

#define expect_sample(line) expect(strstr(metrics(), "\nslurmguard_" line "\n"))

CASE(a_patched_node_reports_zeros)
{
    set_up(1, UNLINKED, "");
    expect_sample("stale{unit=\"slurmd.service\"} 0");
    expect_sample("pending 0");
    expect_sample("held 0");
    expect_sample("config_valid 1");
    expect_sample("restarts_total 0");
}

CASE(a_pending_restart_reports_since_when_and_what_it_waits_for)
{
    set_up(1, UNLINKED, "overdue_after = 1h\n");
    replace_library(node);
    start_step(node);
    sleep_for(SG_SEC * 3 / 2 - world.now % SG_SEC);
    const char *since = text_of("_pending_since_timestamp_seconds{unit=\"slurmd.service\"} %u\n",
                                (unsigned)(world.now / SG_SEC));

    await_end(node, call_hook(slurmd));
    expect_sample("stale{unit=\"slurmd.service\"} 1");
    expect_sample("overdue{unit=\"slurmd.service\"} 0");
    sleep_for(SG_HOUR);
    expect_sample("pending 1");
    expect(strstr(metrics(), since));
    expect_sample("waiting{unit=\"slurmd.service\",waits_for=\"work\"} 1");
    expect_sample("overdue{unit=\"slurmd.service\"} 1");
}

CASE(counters_and_a_mistake_in_the_settings_are_reported)
{
    set_up(1, UNLINKED, "");
    put_file(node, STATE_DIR "/history", S_IFREG,
             "{\"format\":1,\"restarts\":3,\"reloads\":2,\"failures\":1}");
    node->faults[BAD_CONFIG] = EVERYTHING;
    expect_sample("restarts_total 3");
    expect_sample("reloads_total 2");
    expect_sample("failures_total 1");
    expect_sample("config_valid 0");
    expect(strstr(metrics(), "\n# TYPE slurmguard_restarts_total counter\n"));
}

CASE(staleness_that_cannot_be_told_has_no_sample)
{
    set_up(1, UNLINKED, "");
    node->faults[SYSTEMD_AWAY] = EVERYTHING;
    expect(!strstr(metrics(), "\nslurmguard_stale"));
}

static void hold_with_odd_words(struct node *on, struct order *order)
{
    slurmguard_hold(current->guard, "\"who\"", "secret\nslurmguard_held 0", NULL);
}

CASE(no_name_or_reason_breaks_the_format)
{
    regex_t format;

    set_up(1, UNLINKED, "");
    slurmd->unit.name = "slurmd@a\\x2db.service";
    GIVE_AND_WAIT(node, hold_with_odd_words, 0);
    GIVE_AND_WAIT(node, request_restart, .service = slurmd);
    expect_sample("held 1");
    expect_sample("waiting{unit=\"slurmd@a\\\\x2db.service\",waits_for=\"hold\"} 1");
    expect(!strstr(metrics(), "secret"));
    regcomp(&format, "^(# (HELP|TYPE) slurmguard_.+|slurmguard_[a-z_]+([{][^ ]+[}])? [0-9]+)$",
            REG_EXTENDED | REG_NOSUB);
    for (char *rest = text_of("%s", metrics()), *line; (line = strtok_r(rest, "\n", &rest));)
        promise(regexec(&format, line, 0, NULL, 0) == 0, line);
}
