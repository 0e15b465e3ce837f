/* A bad version of the driver, on eight nodes of which every other also has the tools. */
#include "site.h"

#define NODES 8

static void scan_nodes(sg_usec then_wait)
{
    EACH_NODE(node)
    start_scan(node);
    sleep_for(then_wait);
}

static unsigned count_with_driver(unsigned version)
{
    unsigned count = 0;

    EACH_NODE(node)
    count += node->installed == version;
    return count;
}

static struct node *offer_bad_driver(const char *settings)
{
    world.start_burst = 5;
    world.start_interval = 10 * SG_SEC;
    world.task_length = SG_MINUTE;
    world.has_packages = true;
    world.maintenance_slots = NODES;
    SG_FORMAT(world.config,
              "[restart]\nunits = munge alpha\nstagger = 0\n"
              "[maintenance]\npackages = driver tools\nmax_concurrent = 100%%\n%s",
              settings);
    make_cluster(NODES);
    EACH_NODE(node)
    node->tools.is_there = (node - world.nodes) % 2;
    world.bad_driver = ++world.offered;
    start_scan(world.nodes);
    sleep_for(5 * SG_MINUTE);
    expect(count_with_driver(world.bad_driver) == 1);
    return world.nodes;
}

static struct node *try_bad_driver(void)
{
    world.has_trials = true;
    world.soak = 10 * SG_MINUTE;
    return offer_bad_driver("soak = 10m\nsoak_check = /site/check-driver\n");
}

CASE(without_trials_a_bad_version_reaches_all_nodes)
{
    offer_bad_driver("");
    scan_nodes(20 * SG_MINUTE);
    expect(count_with_driver(world.bad_driver) == NODES);
}

CASE(a_bad_version_reaches_one_node_in_any_company_and_the_other_group_goes_on)
{
    struct node *first = try_bad_driver();

    /* The first comes while the driver is on trial, and the others after it has failed. */
    for (unsigned round = 0; round < 3; round++) {
        world.offered_tools++;
        scan_nodes(40 * SG_MINUTE);
        expect(count_with_driver(world.bad_driver) == 1 && is_fenced(first));
        EACH_NODE(node)
        expect(!node->tools.is_there || node->tools.installed == world.offered_tools);
    }
    world.offered++;
    scan_nodes(40 * SG_MINUTE);
    expect(count_with_driver(world.offered) == NODES - 1 && is_fenced(first));
    GIVE_AND_WAIT(first, cancel_maintenance, .kind = PACKAGES);
    scan_nodes(10 * SG_MINUTE);
    expect(count_with_driver(world.offered) == NODES && !is_fenced(first));
}

/* No other node has seen the marker. */
CASE(a_failure_outlives_the_reservations)
{
    struct node *first = try_bad_driver();

    sleep_for(15 * SG_MINUTE);
    lose_reservations();
    scan_nodes(30 * SG_MINUTE);
    expect(count_with_driver(world.bad_driver) == 1 && is_fenced(first));
}

CASE(the_other_nodes_remember_a_trial_whose_node_is_away)
{
    struct node *first = try_bad_driver();

    scan_nodes(SG_MINUTE);
    reboot_node(first, SG_DAY);
    lose_reservations();
    scan_nodes(3 * SG_HOUR);
    expect(count_with_driver(world.bad_driver) == 1);
}

CASE(a_silent_node_passes_nothing)
{
    world.has_trials = true;

    struct node *first = offer_bad_driver("soak = 10m\n");

    first->faults[CONTROLLER_AWAY] = EVERYTHING;
    scan_nodes(6 * SG_HOUR);
    expect(count_with_driver(world.bad_driver) == 1);
}

CASE(a_node_that_boots_without_its_files_picks_its_trial_up)
{
    struct node *first = try_bad_driver();

    reboot_node(first, SG_MINUTE);
    remove_file(first, STATE_DIR "/on-trial");
    remove_file(first, STATE_DIR "/trials");
    sleep_for(3 * SG_MINUTE);
    world.bad_driver = 0;
    scan_nodes(20 * SG_MINUTE);
    expect(count_with_driver(world.offered) == NODES);
}

CASE(a_drain_fails_the_trial_though_it_ends_before_the_soak)
{
    struct node *first = try_bad_driver();

    world.bad_driver = 0;
    first->record.is_drained = true;
    sleep_for(20 * SG_SEC);
    resume_node(first);
    scan_nodes(30 * SG_MINUTE);
    expect(count_with_driver(world.offered) == 1 && is_fenced(first));
}
