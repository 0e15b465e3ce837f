/* Orders, and nodes that forget everything in a boot. */
#include "site.h"

static struct node *first;

/* `slots` is 0 for the default. */
static void set_up_with(unsigned node_count, unsigned slots, const char *settings)
{
    world.link = UNLINKED;
    world.start_burst = 5;
    world.start_interval = 10 * SG_SEC;
    world.maintenance_slots = slots ? slots : (unsigned)sg_max(node_count / 10, 1);
    SG_FORMAT(world.config, "[restart]\nunits = munge alpha\nstagger = 0\n%s\n%s", settings,
              slots ? text_of("[maintenance]\nmax_concurrent = %u\n", slots) : "");
    make_cluster(node_count);
    first = world.nodes;
    start_timers(true);
}

static void set_up(unsigned node_count, const char *settings)
{
    set_up_with(node_count, 0, settings);
}

static void start_long_job(struct node *node, sg_usec limit)
{
    start_job(node, node->jobs, limit, 1);
    set_phase(node, node->jobs, STEPPING);
}

static const char *by, *soak;

static void order_all(struct node *node, struct order *order)
{
    /* Each boot takes this back, so a second reboot breaks a promise. */
    for (unsigned i = 0; i < world.node_count; i++) {
        first[i].maintenance[REBOOT].is_asked |= (order->flags & SLURMGUARD_REBOOT) != 0;
        first[i].was_ordered |= by != NULL;
    }
    order->result = slurmguard_request_nodes(current->guard, SLURMGUARD_ALL_NODES, NULL,
                                             order->flags, NULL, by, soak);
    trace(node, "exits %d: %s", order->result, slurmguard_message(current->guard));
}

static void withdraw_all(struct node *node, struct order *order)
{
    order->result = slurmguard_cancel_nodes(current->guard, SLURMGUARD_ALL_NODES, NULL, 0);
}

static void hold_until_released(struct node *node, struct order *order)
{
    expect(slurmguard_hold(current->guard, NULL, NULL, NULL) == SLURMGUARD_OK);
}

static void give_order(unsigned flags)
{
    expect(GIVE_AND_WAIT(first, order_all, .flags = flags)->result == SLURMGUARD_OK);
}

/* Long enough for each node to poll several times more. */
static void expect_order_to_go(void)
{
    sleep_for(2 * SG_HOUR);
    come_to_rest();
    promise(!find_leftover(), "left an order that was met");
}

static void expect_boots(unsigned count)
{
    for (unsigned i = 0; i < world.node_count; i++)
        expect(first[i].boots == count && !is_fenced(&first[i]));
}

CASE(each_node_restarts_once_for_an_order)
{
    set_up(4, "");
    give_order(0);
    expect_order_to_go();
    for (unsigned i = 0; i < world.node_count; i++)
        expect(SLURMD_OF(&first[i])->instance_count == 2);
}

static void lose_a_reply_or_two(struct node *node, const char *moment)
{
    node->faults[REPLIES_LOST] = dice(6) == 0 ? EVERYTHING : 0;
}

CASE(each_node_reboots_once_for_an_order_though_replies_are_lost)
{
    set_up(4, "");
    give_order(SLURMGUARD_REBOOT);
    world.interfere = lose_a_reply_or_two;
    for (unsigned round = 0; round < 240; round++) {
        sleep_for(30 * SG_SEC);
        for (unsigned i = 0; i < world.node_count; i++)
            first[i].faults[REPLIES_LOST] = 0;
    }
    world.interfere = NULL;
    expect_order_to_go();
    expect_boots(1);
}

CASE(a_node_that_was_off_meets_an_order_by_its_boot)
{
    set_up(2, "");
    reboot_node(first + 1, 30 * SG_MINUTE);
    give_order(SLURMGUARD_REBOOT);
    first[1].maintenance[REBOOT].is_asked = false;
    expect_order_to_go();
    expect_boots(1);
}

CASE(an_order_upgrades_before_it_reboots)
{
    world.has_packages = true;
    set_up(2, "[maintenance]\npackages = driver");
    world.offered++;
    give_order(SLURMGUARD_PACKAGES | SLURMGUARD_REBOOT);
    expect_order_to_go();
    expect_boots(1);
    for (const struct node *node = first; node < first + 2; node++)
        expect(node->installed == world.offered &&
               node->maintenance[PACKAGES].ended_at < node->booted_at);
}

CASE(a_hold_wins_over_an_order_and_its_deadline)
{
    set_up(2, "");
    GIVE_AND_WAIT(first + 1, hold_until_released, 0);
    by = "1h";
    give_order(SLURMGUARD_REBOOT);
    sleep_for(3 * SG_HOUR);
    expect(first[0].boots == 1 && first[1].boots == 0 && takes_job(first + 1, SG_DAY) &&
           find_leftover());
    GIVE_AND_WAIT(first + 1, release, 0);
    expect_order_to_go();
    expect_boots(1);
}

CASE(no_job_starts_that_would_miss_the_deadline_of_an_order)
{
    set_up(2, "");
    start_long_job(first + 1, 3 * SG_HOUR);
    expect(takes_job(first, SG_DAY) && takes_job(first + 1, SG_DAY));
    by = "6h";
    give_order(SLURMGUARD_REBOOT);
    expect(takes_job(first + 1, SG_HOUR));
    for (sg_usec deadline = world.now + 6 * SG_HOUR; world.now < deadline - 4 * SG_HOUR;
         sleep_for(SG_SEC))
        for (unsigned i = 0; i < world.node_count; i++)
            promise(first[i].boots || !takes_job(&first[i], deadline - world.now),
                    "let a job start that would miss an order's deadline");
    expect(first[0].boots == 1 && takes_job(first, SG_DAY) && first[1].boots == 0);
    end_jobs(first + 1);
    expect_order_to_go();
    expect_boots(1);
}

/* It is about 00:17. */
CASE(an_order_waits_for_a_window_that_opens_in_time)
{
    set_up(1, "window = 03:00-04:00");
    by = "6h";
    give_order(SLURMGUARD_REBOOT);
    sleep_for(2 * SG_HOUR);
    expect(strstr(GIVE_AND_WAIT(first, look_at_status, 0)->message, "<reboot window>"));
    expect_order_to_go();
    expect_boots(1);
}

CASE(a_deadline_overrides_a_window_that_opens_too_late)
{
    set_up(1, "window = 09:00-10:00");
    start_long_job(first, SG_HOUR);
    by = "6h";
    give_order(SLURMGUARD_REBOOT);
    sleep_for(20 * SG_MINUTE);
    expect(strstr(GIVE_AND_WAIT(first, look_at_status, 0)->message, "<reboot work>"));
    end_jobs(first);
    sleep_for(SG_HOUR);
    expect_boots(1);
}

CASE(a_withdrawn_order_is_not_carried_out)
{
    set_up(1, "");
    start_long_job(first, SG_DAY);
    by = "2d";
    give_order(SLURMGUARD_REBOOT);
    sleep_for(10 * SG_MINUTE);
    expect(strstr(GIVE_AND_WAIT(first, look_at_status, 0)->message, "<reboot work>"));
    expect(GIVE_AND_WAIT(first, withdraw_all, 0)->result == SLURMGUARD_OK);
    /* Before the node's next poll. */
    end_jobs(first);
    expect_order_to_go();
    expect_boots(0);
}

CASE(a_request_that_is_cancelled_on_the_node_is_not_filed_again)
{
    set_up(1, "");
    GIVE_AND_WAIT(first, hold_until_released, 0);
    give_order(SLURMGUARD_REBOOT);
    sleep_for(10 * SG_MINUTE);
    GIVE_AND_WAIT(first, cancel_maintenance, .kind = REBOOT);
    GIVE_AND_WAIT(first, release, 0);
    sleep_for(SG_HOUR);
    expect(first[0].boots == 0 && find_leftover());
    reboot_node(first, SG_MINUTE);
    expect_order_to_go();
}

static unsigned count_boots(void)
{
    unsigned count = 0;

    EACH_NODE(node)
    count += node->boots;
    return count;
}

static struct node *find_booted_node(void)
{
    EACH_NODE(node)
    if (node->boots)
        return node;
    break_promise("expected a node to have booted");
}

/* They poll in the same second, and there is a slot for each. */
CASE(a_bad_image_stops_at_the_first_stateless_node)
{
    world.is_stateless = world.has_verify_program = true;
    set_up_with(4, 4, "verify = /site/verify");
    EACH_NODE(node)
    {
        node->faults[VERIFY_FAILS] = EVERYTHING;
        node->poll_at = world.now + 5 * SG_SEC;
    }
    give_order(SLURMGUARD_REBOOT);
    sleep_for(3 * SG_HOUR);
    expect(count_boots() == 1);
    EACH_NODE(node)
    expect(is_fenced(node) == (node->boots == 1));
    calm_down();
    expect_order_to_go();
    expect_boots(1);
}

CASE(an_image_that_has_the_node_drained_is_bad)
{
    world.is_stateless = true;
    set_up_with(2, 2, "");
    give_order(SLURMGUARD_REBOOT);
    while (first[0].is_up && first[1].is_up)
        sleep_for(SG_SEC / 2);
    first[first[0].is_up].record.is_drained = true;
    sleep_for(2 * SG_HOUR);
    expect(count_boots() == 1 && is_fenced(find_booted_node()));
}

CASE(a_stateless_node_keeps_its_drain_and_opens)
{
    world.is_stateless = true;
    set_up(1, "");
    first->record.is_drained = true;
    give_order(SLURMGUARD_REBOOT);
    sleep_for(SG_HOUR);
    expect_boots(1);
    expect(first->record.is_drained && !first->record.has_changed_reason && !find_leftover());
}

CASE(a_stateless_node_soaks_a_new_image_before_the_others_take_it)
{
    world.is_stateless = true;
    set_up_with(3, 3, "");
    soak = "2h";
    give_order(SLURMGUARD_REBOOT);
    sleep_for(2 * SG_HOUR);
    expect(count_boots() == 1 && !is_fenced(find_booted_node()));
    expect_order_to_go();
    expect_boots(1);
}

CASE(an_upgrade_that_a_fresh_boot_undoes_fails_no_trial)
{
    world.is_stateless = world.has_packages = true;
    set_up(2, "[maintenance]\npackages = driver");
    first[0].scan_at = first[1].scan_at = SG_FOREVER;
    world.offered++;
    soak = "10m";
    give_order(SLURMGUARD_PACKAGES | SLURMGUARD_REBOOT);
    sleep_for(2 * SG_HOUR);
    expect_boots(1);
    expect(first[0].installed == world.offered && first[1].installed == world.offered);
}

/* As a scheduler would that wants to make the order late: each idle node gets the longest job. */
static void fill_idle_nodes(void)
{
    EACH_NODE(node)
    {
        sg_usec room = sg_min(next_reservation(node, world.now).from, world.now + 7 * SG_DAY);

        if (has_job(node, ANY_WORK) && node->jobs->must_end <= world.now)
            end_jobs(node);
        if (!has_job(node, ANY_WORK) && room >= world.now + SG_MINUTE &&
            takes_job(node, room - world.now))
            start_long_job(node, room - world.now);
    }
}

static void expect_busy_cluster_to_meet(unsigned flags)
{
    sg_usec deadline = world.now + 6 * SG_HOUR;

    EACH_NODE(node)
    start_long_job(node, (1 + dice(120)) * SG_MINUTE * dice(2) + SG_MINUTE);
    by = "6h";
    give_order(flags);
    for (; world.now < deadline && find_leftover(); sleep_for(2 * SG_SEC))
        fill_idle_nodes();
    trace(NULL, "the order has ended %u minutes before its deadline",
          (unsigned)((deadline - sg_min(deadline, world.now)) / SG_MINUTE));
    expect(!find_leftover());
    expect_boots(1);
}

CASE(a_cluster_that_is_kept_busy_meets_the_deadline_of_an_order)
{
    set_up(10, "");
    expect_busy_cluster_to_meet(SLURMGUARD_REBOOT);
}

CASE(a_busy_cluster_meets_a_deadline_with_an_upgrade_and_its_trial)
{
    world.has_packages = true;
    set_up(10, "[maintenance]\npackages = driver");
    world.offered++;
    soak = "30min";
    expect_busy_cluster_to_meet(SLURMGUARD_PACKAGES | SLURMGUARD_REBOOT);
    EACH_NODE(node)
    expect(node->installed == world.offered);
}

CASE(an_order_waits_for_no_node_that_is_switched_off_or_deleted)
{
    set_up(3, "");
    give_order(SLURMGUARD_REBOOT);
    reboot_node(first + 1, 30 * SG_DAY);
    first[1].is_powered_down = true;
    world.node_count--;
    sleep_for(SG_HOUR);
    expect(first->boots == 1 && !find_leftover());
}

CASE(an_order_waits_for_a_node_that_is_added_later)
{
    world.has_packages = true;
    set_up(2, "[maintenance]\npackages = driver");
    world.node_count--;
    first[1].scan_at = first->scan_at = SG_FOREVER;
    start_long_job(first, SG_DAY);
    world.offered++;
    give_order(SLURMGUARD_PACKAGES);
    sleep_for(SG_MINUTE);
    world.node_count++;
    start_long_job(first + 1, SG_DAY);
    administer(SLURMD_OF(first + 1), RESTART);
    sleep_for(20 * SG_MINUTE);
    end_jobs(first);
    sleep_for(SG_HOUR);
    expect(first->installed == world.offered && find_leftover());
    end_jobs(first + 1);
    sleep_for(SG_HOUR);
    expect(first[1].installed == world.offered && !find_leftover());
}

static void expect_boot_after_upgrade(void)
{
    EACH_NODE(node)
    expect(node->installed == world.offered &&
           node->maintenance[PACKAGES].ended_at < node->booted_at);
}

/* The second node takes the tools while the driver is on trial, and the driver later. */
CASE(only_a_boot_after_the_last_upgrade_meets_an_order)
{
    world.has_packages = true;
    set_up_with(2, 2, "[maintenance]\npackages = driver tools");
    first[1].tools.is_there = true;
    first->scan_at = first[1].scan_at = SG_FOREVER;
    first->poll_at = world.now + 5 * SG_SEC;
    first[1].poll_at = world.now + 9 * SG_MINUTE;
    world.offered++;
    world.offered_tools++;
    soak = "1h";
    give_order(SLURMGUARD_PACKAGES | SLURMGUARD_REBOOT);
    sleep_for(50 * SG_MINUTE);
    expect(first[1].boots == 1 && first[1].installed != world.offered);
    first[1].maintenance[REBOOT].is_asked = true;
    sleep_for(3 * SG_HOUR);
    expect_boot_after_upgrade();
    expect(first->boots == 1 && first[1].boots == 2 && !find_leftover());
}

/* The first node has nothing else to install. */
CASE(an_update_that_is_refused_does_not_stop_the_reboot_of_an_order)
{
    world.has_packages = world.has_held_package = true;
    set_up(2, "[maintenance]\npackages = driver");
    first->scan_at = first[1].scan_at = SG_FOREVER;
    first->installed = ++world.offered;
    by = "2h";
    give_order(SLURMGUARD_PACKAGES | SLURMGUARD_REBOOT);
    sleep_for(SG_HOUR);
    expect_boots(1);
    expect(first[1].installed == world.offered && find_leftover());
    EACH_NODE(node)
    expect(takes_job(node, SG_DAY));
}

CASE(an_order_begins_no_upgrade_if_its_reboot_could_not_follow)
{
    world.has_packages = true;
    set_up(1, "[maintenance]\npackages = driver");
    sleep_for(20 * SG_MINUTE);
    /* Longer than ResumeTimeout. */
    first->boot_finished_at = world.now;
    first->scan_at = SG_FOREVER;
    world.offered++;
    by = "2h";
    give_order(SLURMGUARD_PACKAGES | SLURMGUARD_REBOOT);
    sleep_for(SG_HOUR);
    expect(first->installed != world.offered && takes_job(first, SG_DAY));
}

CASE(an_order_does_not_reboot_a_node_whose_packages_are_unfinished)
{
    set_up(1, "");
    first->faults[DPKG_BUSY] = EVERYTHING;
    give_order(SLURMGUARD_REBOOT);
    sleep_for(SG_HOUR);
    expect_boots(0);
    first->faults[DPKG_BUSY] = 0;
    expect_order_to_go();
    expect_boots(1);
}

static void fail_after_boot(struct node *node, const char *moment)
{
    node->faults[VERIFY_FAILS] = node->boots ? EVERYTHING : 0;
}

CASE(a_task_takes_no_bad_image_past_the_first_node)
{
    world.has_verify_program = true;
    world.task_length = SG_MINUTE;
    set_up_with(4, 4, "verify = /site/verify");
    world.interfere = fail_after_boot;
    EACH_NODE(node)
    {
        start_long_job(node, SG_HOUR);
        GIVE_AND_WAIT(node, request_task, .number = 1);
    }
    give_order(SLURMGUARD_REBOOT);
    sleep_for(30 * SG_MINUTE);
    EACH_NODE(node)
    end_jobs(node);
    sleep_for(3 * SG_HOUR);
    expect(count_boots() == 1);
}

CASE(a_rollout_that_has_stopped_idles_no_other_node)
{
    world.has_verify_program = true;
    set_up_with(4, 2, "verify = /site/verify");
    world.interfere = fail_after_boot;
    by = "2h";
    give_order(SLURMGUARD_REBOOT);
    sleep_for(75 * SG_MINUTE);
    expect(count_boots() == 1);
    EACH_NODE(node)
    expect(node->boots || takes_job(node, SG_DAY));
}

CASE(a_held_node_leaves_the_reservation_of_an_order_before_that_begins)
{
    set_up(1, "");
    GIVE_AND_WAIT(first, hold_until_released, 0);
    by = "6h";
    give_order(SLURMGUARD_REBOOT);
    sleep_for(4 * SG_HOUR);
    expect(!takes_job(first, SG_DAY));
    sleep_for(SG_HOUR);
    expect(takes_job(first, SG_DAY));
}

CASE(a_node_that_still_owes_an_order_frees_those_that_are_switched_off)
{
    world.has_packages = true;
    set_up(2, "[maintenance]\npackages = driver");
    start_long_job(first, SG_DAY);
    world.offered++;
    by = "2h";
    give_order(SLURMGUARD_PACKAGES);
    reboot_node(first + 1, 30 * SG_DAY);
    first[1].is_powered_down = true;
    expect(next_reservation(first + 1, world.now).from != SG_FOREVER);
    sleep_for(SG_HOUR);
    expect(next_reservation(first + 1, world.now).from == SG_FOREVER);
}

CASE(a_soak_that_cannot_end_in_time_is_refused)
{
    set_up(2, "");
    by = "6h";
    soak = "1d";
    expect(GIVE_AND_WAIT(first, order_all, .flags = SLURMGUARD_REBOOT)->result ==
           SLURMGUARD_INVALID);
    expect(!find_leftover());
}

CASE(a_cluster_that_is_never_idle_begins_the_trial_of_an_order_in_time)
{
    set_up_with(4, 1, "");

    sg_usec deadline = world.now + 12 * SG_HOUR;

    EACH_NODE(node)
    start_long_job(node, SG_HOUR);
    by = "12h";
    soak = "4h";
    give_order(SLURMGUARD_REBOOT);
    sleep_for(30 * SG_MINUTE);
    EACH_NODE(node)
    end_jobs(node);
    for (; world.now < deadline && find_leftover(); sleep_for(10 * SG_SEC))
        fill_idle_nodes();
    expect(!find_leftover());
    expect_boots(1);
}

static void kill_now_and_then(struct node *node, const char *moment)
{
    if (current->guard && !sg_equal(current->name, "scan") && dice(12) == 0)
        kill_ours(current);
}

CASE(each_stateless_node_reboots_once_though_polls_and_runners_are_killed)
{
    world.is_stateless = true;
    set_up_with(4, 2, "");
    by = "3h";
    give_order(SLURMGUARD_REBOOT);
    world.interfere = kill_now_and_then;
    sleep_for(4 * SG_HOUR);
    world.interfere = NULL;
    expect_order_to_go();
    expect_boots(1);
}

static bool has_request(const struct node *node)
{
    return has_files_in(node, RUN_DIR "/requests");
}

/* In requests a second of 10,000 nodes. Those that look for absent nodes are as few at any size. */
static double measure_rate(uint64_t requests_before)
{
    double tidying = 60;

    return (((double)(world.requests - requests_before) - tidying) * 10000 / world.node_count +
            tidying) /
           3600;
}

/* With SLURMGUARD_TEST_NODES, it makes the figures of docs/orders.md. */
static void expect_rate_below(double most)
{
    const char *given = getenv("SLURMGUARD_TEST_NODES");
    unsigned count = given ? (unsigned)strtoul(given, NULL, 10) : 50, unaware = count;

    world.claimed_count = 10000;
    set_up(count, "");
    EACH_NODE(node)
    start_long_job(node, 7 * SG_DAY);
    give_order(SLURMGUARD_REBOOT);

    sg_usec given_at = world.now;
    uint64_t before = world.requests;

    for (; unaware && world.now < given_at + SG_HOUR; sleep_for(SG_SEC)) {
        unaware = 0;
        EACH_NODE(node)
        unaware += !has_request(node);
    }

    double learning = (double)(world.now - given_at) / SG_SEC;

    sleep_for(given_at + SG_HOUR - world.now);

    double first_rate = measure_rate(before);

    before = world.requests;
    sleep_for(SG_HOUR);

    double rate = measure_rate(before);

    trace(NULL,
          "all have learnt of the order in %.0f s; 10,000 nodes make %.1f requests a second, and "
          "then %.1f",
          learning, first_rate, rate);
    expect(learning <= 600 && rate <= most);
}

CASE(nodes_learn_of_an_order_in_ten_minutes_and_ask_little)
{
    expect_rate_below(20);
}

CASE(nodes_ask_little_more_before_the_deadline_of_an_order)
{
    by = "3h";
    expect_rate_below(60);
}
