/* Week-long jobs that offer to yield. offers.c has the promises about each signal. */
#include "site.h"

#define WEEK (7 * SG_DAY)

static struct node *node;

static void set_up(unsigned node_count, const char *settings)
{
    world.start_burst = 5;
    world.start_interval = 10 * SG_SEC;
    world.task_length = 10 * SG_MINUTE;
    world.save_time = 5 * SG_MINUTE;
    world.has_packages = true;
    world.has_trials = strstr(settings, "soak");
    world.maintenance_slots = 2;
    world.overdue_after = WEEK;
    SG_FORMAT(world.config,
              "[maintenance]\nmax_concurrent = 2\npackages = driver\n[restart]\nstagger = 0\nunits "
              "= munge alpha\n%s\n",
              settings);
    make_cluster(node_count);
    node = world.nodes;
}

static void request_everywhere(void)
{
    EACH_NODE(each)
    GIVE_AND_WAIT(each, request_task, .number = 1);
}

static unsigned count_patched(void)
{
    unsigned count = 0;

    EACH_NODE(each)
    count += each->maintenance[0].done_told_at != 0;
    return count;
}

/* No job may wait long for the work, and no other may start on its nodes before that. */
static void watch_until_patched(sg_usec most_time, sg_usec longest_wait)
{
    for (sg_usec until = world.now + most_time; count_patched() < world.node_count;
         sleep_for(5 * SG_SEC)) {
        promise(world.now < until, "missed the deadline, though all jobs had offered");
        EACH_NODE(each)
        {
            if (has_job(each, ANY_WORK) || each->maintenance[0].began_at)
                continue;
            promise(!takes_job(each, SG_MINUTE), "opened a node between its job and its update");
            promise(world.now < each->job_moved_at + longest_wait, "asked a job far too early");
        }
    }
    come_to_rest();
    expect(!find_leftover());
}

static void expect_no_signal_for(sg_usec time)
{
    uint64_t before = world.jobs_asked;

    sleep_for(time);
    expect(world.jobs_asked == before);
}

CASE(jobs_yield_in_time_for_the_deadline_and_only_when_a_slot_is_free)
{
    set_up(6, "deadline = 1d");
    start_job_on(node, 2, 0, WEEK, OFFER);
    for (unsigned i = 2; i < 6; i++)
        start_job_on(node + i, 1, 0, WEEK, OFFER);
    request_everywhere();
    expect_no_signal_for(22 * SG_HOUR);
    expect(takes_job(node, 30 * SG_MINUTE));
    watch_until_patched(2 * SG_HOUR + 20 * SG_MINUTE, 15 * SG_MINUTE);
    expect(world.jobs_asked == 5);
}

CASE(a_node_on_which_the_job_has_no_step_takes_part_too)
{
    set_up(2, "deadline = 1h");
    start_job_on(node, 2, 0, WEEK, OFFER);
    set_phase(node + 1, node[1].jobs, ALLOCATED);
    request_everywhere();
    watch_until_patched(SG_HOUR, 2 * SG_MINUTE);
}

CASE(no_job_is_asked_without_a_deadline)
{
    set_up(1, "overdue_after = 0\noverdue_action = reserve");
    start_job_on(node, 1, 0, WEEK, OFFER);
    request_everywhere();
    expect_no_signal_for(6 * SG_HOUR);
}

CASE(no_job_is_asked_that_ends_in_time_or_has_made_no_sound_offer)
{
    set_up(5, "deadline = 3h");
    start_job_on(node, 1, 0, 2 * SG_HOUR + 50 * SG_MINUTE, OFFER);
    start_job_on(node + 1, 1, 0, WEEK, "checkpoints on USR1");
    start_job_on(node + 2, 1, 0, WEEK, OFFER "@60");
    start_job_on(node + 3, 1, 0, WEEK, OFFER);
    start_job_on(node + 3, 1, 1, WEEK, NULL);
    /* It may have been asked for this update elsewhere. */
    request_everywhere();
    sleep_for(2 * SG_SEC);
    start_job_on(node + 4, 1, 0, WEEK, OFFER)->was_requeued = true;
    expect_no_signal_for(2 * SG_HOUR + 49 * SG_MINUTE);
    end_jobs(node);
    expect_no_signal_for(3 * SG_HOUR);
    for (unsigned i = 1; i < 5; i++)
        expect(takes_job(node + i, SG_DAY));
    node[1].jobs->comment = OFFER;
    node[1].was_ordered = true;
    sleep_for(30 * SG_MINUTE);
    expect(world.jobs_asked == 1 && count_patched() == 2);
}

CASE(a_short_job_with_no_offer_ends_before_its_neighbour_is_asked)
{
    set_up(1, "deadline = 1h");
    start_job_on(node, 1, 0, WEEK, OFFER);
    start_job_on(node, 1, 1, 50 * SG_MINUTE, NULL);
    request_everywhere();
    expect_no_signal_for(50 * SG_MINUTE);
    expect(!takes_job(node, SG_MINUTE));
    end_job_everywhere(node->jobs[1]);
    watch_until_patched(20 * SG_MINUTE, SG_MINUTE);
}

CASE(a_job_that_runs_on_is_left_alone_even_by_a_new_runner)
{
    set_up(2, "deadline = 0");
    world.save_time = 0;
    start_job_on(node, 2, 0, WEEK, OFFER);
    request_everywhere();
    for (unsigned i = 0; i < 60; i++) {
        sleep_for(3 * SG_MINUTE);
        kill_ours(find_process(node, node->runner.pid));
    }
    sleep_for(5 * SG_MINUTE);
    expect(world.jobs_asked == 1 && takes_job(node, SG_DAY));
    calm_down();
    come_to_rest();
    expect(count_patched() == 2);
}

static void hold_until_released(struct node *held, struct order *order)
{
    expect(slurmguard_hold(current->guard, NULL, NULL, NULL) == SLURMGUARD_OK);
}

/* The first job does not touch the held node, but the second keeps one of its nodes. */
CASE(a_hold_on_one_node_spares_all_jobs_that_are_tied_to_it)
{
    set_up(4, "deadline = 0");
    start_job_on(node, 2, 0, WEEK, OFFER);
    start_job_on(node + 1, 2, 1, WEEK, OFFER);
    start_job_on(node + 3, 1, 0, WEEK, OFFER);
    GIVE_AND_WAIT(node + 2, hold_until_released, 0);
    request_everywhere();
    sleep_for(2 * SG_HOUR);
    expect(world.jobs_asked == 1 && node[3].maintenance[0].done_told_at);
    GIVE_AND_WAIT(node + 2, release, 0);
    watch_until_patched(2 * SG_HOUR, 15 * SG_MINUTE);
}

CASE(no_job_is_asked_while_one_of_its_nodes_cannot_download)
{
    set_up(2, "deadline = 0");
    start_job_on(node, 2, 0, WEEK, OFFER);
    world.offered++;
    node[1].faults[MIRROR_DOWN] = EVERYTHING;
    start_scan(node);
    start_scan(node + 1);
    expect_no_signal_for(SG_HOUR);
    node[1].faults[MIRROR_DOWN] = 0;
    start_scan(node + 1);
    sleep_for(2 * SG_HOUR);
    expect(world.jobs_asked == 1 && node[0].installed == 1 && node[1].installed == 1);
}

CASE(no_job_is_asked_while_one_of_its_nodes_fails_preflight)
{
    set_up(2, "deadline = 0");
    start_job_on(node, 2, 0, WEEK, OFFER);
    EACH_NODE(each)
    GIVE_AND_WAIT(each, request_restart, .service = SLURMD_OF(each));
    /* After its gap was made. */
    sleep_for(5 * SG_MINUTE);
    node[1].faults[PREFLIGHT_FAILS] = EVERYTHING;
    expect_no_signal_for(SG_HOUR);
    node[1].faults[PREFLIGHT_FAILS] = 0;
    sleep_for(2 * SG_HOUR);
    expect(world.jobs_asked == 1 && SLURMD_OF(node + 1)->instance_count == 2);
}

/* It is about 00:17. */
CASE(jobs_are_asked_only_while_the_window_has_room)
{
    set_up(12, "deadline = 0\nwindow = 03:00-04:00");
    EACH_NODE(each)
    start_job_on(each, 1, 0, WEEK, OFFER);
    request_everywhere();
    expect_no_signal_for(2 * SG_HOUR + 40 * SG_MINUTE);
    expect(takes_job(node, SG_MINUTE));
    sleep_for(2 * SG_HOUR);
    expect(count_patched() >= 4 && world.jobs_asked == count_patched());
    expect(count_patched() < 12);
}

CASE(one_job_yields_for_the_trial_and_the_others_when_that_has_passed)
{
    world.soak = SG_HOUR;
    set_up(5, "deadline = 4h\n[maintenance]\nsoak = 1h");
    start_job_on(node, 2, 0, WEEK, OFFER);
    for (unsigned i = 2; i < 5; i++)
        start_job_on(node + i, 1, 0, WEEK, OFFER);
    request_everywhere();
    while (!count_patched())
        sleep_for(SG_MINUTE);
    expect(world.jobs_asked == 1 && has_job(node, ANY_WORK));
    expect_no_signal_for(55 * SG_MINUTE);
    watch_until_patched(90 * SG_MINUTE, 15 * SG_MINUTE);
}

CASE(a_job_of_several_nodes_does_not_wait_out_a_long_trial)
{
    set_up(2, "deadline = 1h\n[maintenance]\nsoak = 1d");
    start_job_on(node, 2, 0, WEEK, OFFER);
    request_everywhere();
    expect_no_signal_for(3 * SG_HOUR);
}

static void order_reboots(struct node *on, struct order *order)
{
    EACH_NODE(each)
    each->maintenance[REBOOT].is_asked = true;
    expect(slurmguard_request_nodes(current->guard, SLURMGUARD_ALL_NODES, NULL, SLURMGUARD_REBOOT,
                                    NULL, "3h", NULL) == SLURMGUARD_OK);
}

static void give_order(unsigned node_count)
{
    set_up(node_count, "");
    start_timers(false);
    EACH_NODE(each)
    start_job_on(each, 1, 0, WEEK, OFFER);
    GIVE_AND_WAIT(node, order_reboots, 0);
}

CASE(one_job_yields_to_an_order_for_a_new_image_and_the_others_when_its_node_is_back)
{
    sg_usec by;
    unsigned boots = 0;

    give_order(5);
    for (by = world.now + 3 * SG_HOUR; world.now < by; sleep_for(5 * SG_SEC)) {
        boots = 0;
        EACH_NODE(each)
        boots += each->boots;
        expect(boots || world.jobs_asked <= 1);
    }
    expect(boots == 5 && world.jobs_asked == 5 && !find_leftover());
}

static void lose_reboots(struct node *on, const char *moment)
{
    on->faults[REBOOTS_LOST] = EVERYTHING;
}

CASE(the_other_nodes_of_a_job_that_has_yielded_open_when_the_first_has_failed)
{
    set_up(3, "");
    start_timers(false);
    start_job_on(node, 3, 0, WEEK, OFFER);
    world.interfere = lose_reboots;
    GIVE_AND_WAIT(node, order_reboots, 0);
    sleep_for(3 * SG_HOUR);

    unsigned open = 0;

    EACH_NODE(each)
    open += takes_job(each, SG_DAY);
    expect(world.jobs_asked == 1 && open == 2);
}

static void withdraw_order(struct node *on, struct order *order)
{
    expect(slurmguard_cancel_nodes(current->guard, SLURMGUARD_ALL_NODES, NULL, 0) == SLURMGUARD_OK);
}

CASE(no_job_is_asked_for_an_order_that_was_just_withdrawn)
{
    give_order(1);
    sleep_for(15 * SG_MINUTE);
    while (takes_job(node, SG_MINUTE))
        sleep_for(SG_SEC);
    node->poll_at = world.now + 10 * SG_MINUTE;
    GIVE_AND_WAIT(node, withdraw_order, 0);
    sleep_for(SG_HOUR);
    expect(world.jobs_asked == 0 && !find_leftover());
}

static void lose_the_reply_to_a_signal(struct node *struck, const char *moment)
{
    struck->faults[REPLIES_LOST] = struck->jobs->was_asked && !world.calm_at ? EVERYTHING : 0;
}

CASE(a_signal_whose_reply_is_lost_is_not_repeated)
{
    set_up(1, "deadline = 0");
    world.save_time = SG_HOUR;
    world.interfere = lose_the_reply_to_a_signal;
    start_job_on(node, 1, 0, WEEK, OFFER);
    request_everywhere();
    while (!world.jobs_asked)
        sleep_for(SG_SEC);
    world.calm_at = world.now;
    sleep_for(2 * SG_HOUR);
    expect(count_patched() == 1);
}
