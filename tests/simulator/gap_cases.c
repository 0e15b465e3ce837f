/* Gaps under jobs that run for days. gaps.c has the promises that hold for every seed. */
#include "site.h"

static struct node *node;

static void set_deadline(unsigned overdue_days, unsigned deadline_days)
{
    world.overdue_after = overdue_days * SG_DAY;
    world.deadline = deadline_days * SG_DAY;
    SG_FORMAT(world.config,
              "[restart]\nunits = munge alpha\nstagger = 0\noverdue_after = %ud\ndeadline = %ud\n"
              "[maintenance]\nmax_concurrent = 1\npackages = driver\n",
              overdue_days, deadline_days);
}

static void set_up(unsigned node_count, unsigned overdue_days, unsigned deadline_days)
{
    world.start_burst = 5;
    world.start_interval = 10 * SG_SEC;
    world.task_length = SG_MINUTE;
    world.has_packages = true;
    world.maintenance_slots = 1;
    set_deadline(overdue_days, deadline_days);
    make_cluster(node_count);
    node = world.nodes;
}

static void run_job(struct node *on, sg_usec limit, uint32_t node_count, bool leaves_cores_free)
{
    start_job(on, on->jobs, limit, node_count);
    on->jobs->leaves_cores_free = leaves_cores_free;
    set_phase(on, on->jobs, STEPPING);
}

static void request_everywhere(void)
{
    EACH_NODE(each)
    GIVE_AND_WAIT(each, request_task, .number = 1);
    sleep_for(20 * SG_SEC);
}

static void finish(void)
{
    calm_down();
    come_to_rest();
    expect(!find_leftover());
}

CASE(a_multi_node_job_closes_its_nodes_only_if_it_leaves_no_core_free)
{
    set_up(2, 7, 14);
    run_job(&node[0], 7 * SG_DAY, 2, true);
    run_job(&node[1], 7 * SG_DAY, 2, false);
    request_everywhere();
    expect(takes_job(&node[0], 13 * SG_DAY) && !takes_job(&node[0], 14 * SG_DAY));
    expect(!takes_job(&node[1], SG_MINUTE));
    finish();
}

CASE(a_late_job_that_has_not_offered_to_yield_leaves_the_free_cores_open)
{
    set_up(1, 0, 0);
    run_job(node, 30 * SG_MINUTE, 1, true);
    request_everywhere();
    sleep_for(5 * SG_MINUTE);
    expect(takes_job(node, 20 * SG_MINUTE) && !takes_job(node, SG_HOUR));
    finish();
}

CASE(the_cpus_that_a_job_has_on_a_bigger_node_fill_no_other)
{
    world.has_bigger_node = true;
    set_up(1, 7, 14);
    run_job(node, 7 * SG_DAY, 2, true);
    request_everywhere();
    expect(takes_job(node, 13 * SG_DAY) && !takes_job(node, 14 * SG_DAY));
    finish();
}

static void pass_the_deadline(void)
{
    set_up(3, 0, 0);
    EACH_NODE(each)
    run_job(each, 7 * SG_DAY, 1, true);
    request_everywhere();
    EACH_NODE(each)
    expect(takes_job(each, 6 * SG_DAY) && !takes_job(each, 7 * SG_DAY + SG_HOUR));
    expect(!strstr(find_leftover(), "-node-") == !world.has_old_slurm);
    end_jobs(node);
    sleep_for(5 * SG_MINUTE);
    expect(takes_job(&node[0], NO_LIMIT) && !takes_job(&node[1], 8 * SG_DAY));
    finish();
}

CASE(a_passed_deadline_keeps_out_no_job_that_ends_before_the_running_ones)
{
    pass_the_deadline();
}

CASE(an_older_slurm_gets_a_gap_for_each_node)
{
    world.has_old_slurm = true;
    pass_the_deadline();
}

CASE(a_job_with_no_step_on_the_node_counts_too)
{
    set_up(1, 0, 14);
    run_job(node, SG_HOUR, 1, true);
    start_job(node, &node->jobs[1], 7 * SG_DAY, 1);
    request_everywhere();
    expect(takes_job(node, 6 * SG_DAY) && !takes_job(node, 8 * SG_DAY));
    finish();
}

CASE(jobs_with_no_limit_start_until_the_request_is_overdue)
{
    world.lacks_default_limit = true;
    set_up(1, 1, 14);
    run_job(node, NO_LIMIT, 1, true);
    request_everywhere();
    expect(takes_job(node, NO_LIMIT));
    sleep_for(SG_DAY);
    expect(!takes_job(node, NO_LIMIT) && takes_job(node, 23 * SG_HOUR));
    finish();
}

CASE(a_shorter_deadline_acts_at_once)
{
    set_up(1, 7, 14);
    run_job(node, SG_HOUR, 1, true);
    request_everywhere();
    expect(takes_job(node, 7 * SG_DAY));
    set_deadline(7, 2);
    GIVE_AND_WAIT(node, request_task, .number = 1);
    sleep_for(SG_MINUTE);
    expect(!takes_job(node, 2 * SG_DAY) && takes_job(node, SG_DAY));
    finish();
}

CASE(the_clock_stands_still_while_the_update_cannot_be_installed)
{
    set_up(1, 1, 2);
    run_job(node, 7 * SG_DAY, 1, true);
    world.offered++;
    node->faults[MIRROR_DOWN] = EVERYTHING;
    start_scan(node);
    sleep_for(SG_DAY + SG_HOUR);
    expect(takes_job(node, NO_LIMIT));
    run_job(node, 3 * SG_HOUR, 1, true);
    node->faults[MIRROR_DOWN] = 0;
    start_scan(node);
    sleep_for(30 * SG_MINUTE);
    expect(takes_job(node, 2 * SG_DAY - SG_HOUR) && !takes_job(node, 2 * SG_DAY));
    finish();
}

CASE(the_clock_stands_still_during_a_hold)
{
    set_up(1, 1, 2);
    run_job(node, SG_HOUR, 1, true);
    request_everywhere();
    put_file(node, STATE_DIR "/hold", S_IFREG | 0600, "");
    sleep_for(5 * SG_MINUTE);
    expect(takes_job(node, NO_LIMIT));
    sleep_for(3 * SG_HOUR);
    run_job(node, SG_HOUR, 1, true);
    GIVE_AND_WAIT(node, release, 0);
    sleep_for(SG_MINUTE);
    expect(takes_job(node, 2 * SG_DAY - SG_HOUR) && !takes_job(node, 2 * SG_DAY));
    finish();
}

CASE(a_closed_window_idles_no_node_that_a_job_had_filled)
{
    set_up(1, 7, 14);
    SG_APPEND(world.config, "[restart]\nwindow = Sat\n");
    run_job(node, SG_DAY, 2, false);
    request_everywhere();
    end_jobs(node);
    sleep_for(5 * SG_MINUTE);
    expect(takes_job(node, 12 * SG_DAY) && !takes_job(node, 13 * SG_DAY));
}

CASE(an_idle_node_joins_a_gap_in_which_another_has_a_job)
{
    set_up(2, 0, 14);
    SG_APPEND(world.config, "[restart]\nwindow = Sat\n");
    run_job(&node[0], 7 * SG_DAY, 2, false);
    GIVE_AND_WAIT(&node[0], request_task, .number = 1);
    sleep_for(20 * SG_SEC);
    GIVE_AND_WAIT(&node[1], request_task, .number = 1);
    sleep_for(20 * SG_SEC);
    expect(next_gap(&node[0]).from != SG_FOREVER &&
           next_gap(&node[1]).from == next_gap(&node[0]).from);
}

CASE(nodes_that_fail_without_a_slot_stop_those_of_the_next_job)
{
    world.has_trials = world.has_verify_program = true;
    set_up(5, 0, 14);
    SG_APPEND(world.config, "soak = 0\n[restart]\nverify = /site/verify\n");
    for (unsigned i = 1; i < 5; i++) {
        run_job(&node[i], SG_DAY, 2, false);
        node[i].faults[VERIFY_FAILS] = EVERYTHING;
    }
    request_everywhere();
    sleep_for(10 * SG_MINUTE);
    end_jobs(&node[1]);
    end_jobs(&node[2]);
    sleep_for(20 * SG_MINUTE);
    expect(is_fenced(&node[1]) && is_fenced(&node[2]));
    end_jobs(&node[3]);
    end_jobs(&node[4]);
    sleep_for(10 * SG_MINUTE);
    expect(takes_job(&node[3], NO_LIMIT) && takes_job(&node[4], NO_LIMIT));
}

CASE(a_node_with_a_full_disk_leaves_its_gap)
{
    set_up(1, 0, 14);
    run_job(node, SG_DAY, 2, false);
    request_everywhere();
    expect(!takes_job(node, SG_MINUTE));
    node->faults[DISK_FULL] = EVERYTHING;
    end_jobs(node);
    sleep_for(2 * SG_MINUTE);
    expect(takes_job(node, NO_LIMIT));
    finish();
}

CASE(another_node_removes_the_gap_of_one_that_is_switched_off)
{
    set_up(3, 0, 14);
    EACH_NODE(each)
    run_job(each, SG_DAY, 1, true);
    request_everywhere();
    reboot_node(&node[1], SG_HOUR);
    node[1].is_powered_down = true;
    start_scan(node);
    sleep_for(SG_MINUTE);
    expect(next_reservation(&node[1], world.now).from == SG_FOREVER);
    expect(!takes_job(&node[0], 2 * SG_DAY) && !takes_job(&node[2], 2 * SG_DAY));
}

CASE(idle_nodes_take_jobs_while_they_wait_for_a_slot)
{
    unsigned open = 0;

    set_up(20, 0, 14);
    world.task_length = 20 * SG_MINUTE;
    request_everywhere();
    sleep_for(30 * SG_MINUTE);
    EACH_NODE(each)
    open += !each->maintenance[0].done_told_at && takes_job(each, 10 * SG_MINUTE);
    expect(open >= 10);
    sleep_for(7 * SG_HOUR);
    EACH_NODE(each)
    expect(each->maintenance[0].done_told_at);
}
