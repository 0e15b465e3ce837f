/* A bad version of the driver, on eight nodes of which every other also has the tools. */
#include "site.h"

#define NODES 8

static bool tools_on_even_nodes;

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

static unsigned count_with_new_tools(void)
{
    unsigned count = 0;

    EACH_NODE(node)
    count += node->tools.is_there && node->tools.installed == world.offered_tools;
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
    node->tools.is_there = (node - world.nodes) % 2 != tools_on_even_nodes;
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
    scan_nodes(9 * SG_MINUTE);
    expect(count_with_driver(world.offered) == 1);
    sleep_for(15 * SG_MINUTE);
    expect(count_with_driver(world.offered) == NODES);
}

CASE(a_node_that_hangs_in_its_soak_begins_it_again)
{
    struct node *first = try_bad_driver();

    world.bad_driver = 0;
    reboot_node(first, SG_HOUR);
    scan_nodes(SG_HOUR + 2 * SG_MINUTE);
    resume_node(first);
    sleep_for(5 * SG_MINUTE);
    expect(count_with_driver(world.offered) == 1 && !first->reported_pass_at);
    sleep_for(20 * SG_MINUTE);
    expect(count_with_driver(world.offered) == NODES);
}

CASE(a_version_that_is_undone_in_its_soak_does_not_pass)
{
    struct node *first = try_bad_driver();

    first->installed = first->installed_before;
    first->is_downgraded = true;
    sleep_for(10 * SG_MINUTE);
    scan_nodes(SG_HOUR);
    expect(count_with_driver(world.bad_driver) == 0 && !is_fenced(first));
}

static struct node *soak_in_ten_minutes(const char *more)
{
    world.has_trials = true;
    world.soak = 10 * SG_MINUTE;
    return offer_bad_driver(text_of("soak = 10m\n%s", more));
}

static void drop_the_first_question_about_a_check(struct node *node, const char *moment)
{
    static bool has_started;
    bool is_dropped = has_started && sg_starts_with(moment, "Get");

    has_started = sg_equal(moment, "StartTransientUnit") || (has_started && !is_dropped);
    node->faults[SYSTEMD_AWAY] = is_dropped ? EVERYTHING : 0;
}

CASE(a_question_that_systemd_drops_does_not_make_a_version_look_undone)
{
    struct node *first = soak_in_ten_minutes("");

    world.bad_driver = 0;
    world.interfere = drop_the_first_question_about_a_check;
    sleep_for(10 * SG_MINUTE);
    expect(first->reported_pass_at);
}

CASE(a_node_that_recovers_from_a_failed_trial_stays_closed)
{
    world.has_verify_program = true;

    struct node *first = soak_in_ten_minutes("[restart]\nverify = /site/verify\n");

    sleep_for(10 * SG_MINUTE);
    world.offered++;
    first->faults[VERIFY_FAILS] = EVERYTHING;
    start_scan(first);
    sleep_for(5 * SG_MINUTE);
    first->faults[VERIFY_FAILS] = 0;
    for (unsigned second = 0; second < 60; second++) {
        sleep_for(SG_SEC);
        expect(is_fenced(first));
    }
    GIVE_AND_WAIT(first, cancel_maintenance, .kind = PACKAGES);
    sleep_for(10 * SG_MINUTE);
    expect(!is_fenced(first) && count_with_driver(world.offered) == 1);
}

CASE(a_restart_that_fails_once_in_a_soak_closes_the_node)
{
    world.has_verify_program = true;

    struct node *first = soak_in_ten_minutes("[restart]\nverify = /site/verify\n");

    first->faults[VERIFY_FAILS] = EVERYTHING;
    GIVE_AND_WAIT(first, request_restart, .service = SLURMD_OF(first));
    sleep_for(SG_MINUTE);
    first->faults[VERIFY_FAILS] = 0;
    scan_nodes(30 * SG_MINUTE);
    expect(is_fenced(first) && count_with_driver(world.offered) == 1);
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

/* As when the order that asked for the trial is withdrawn. */
CASE(a_failure_stops_nodes_that_have_no_soak)
{
    try_bad_driver();
    sleep_for(15 * SG_MINUTE);
    *strstr(world.config, "soak = ") = '\0';
    scan_nodes(SG_HOUR);
    expect(count_with_driver(world.bad_driver) == 1);
}

CASE(a_failed_version_holds_no_reboot_back)
{
    world.has_trials = world.reboots_if_needed = true;
    world.soak = 10 * SG_MINUTE;

    struct node *first =
        offer_bad_driver("soak = 10m\nsoak_check = /site/check-driver\nreboot = needed\n");

    scan_nodes(40 * SG_MINUTE);
    world.kernels++;
    EACH_NODE(node)
    node->reboot_need = node == first ? 0 : world.kernels;
    scan_nodes(2 * SG_HOUR);
    EACH_NODE(node)
    expect(!node->reboot_need);
    expect(count_with_driver(world.bad_driver) == 1);
}

CASE(a_failed_kernel_holds_no_upgrade_back)
{
    world.has_trials = world.reboots_if_needed = true;
    world.soak = 10 * SG_MINUTE;

    struct node *first = offer_bad_driver("soak = 10m\nreboot = needed\n"), *second = first + 1;

    scan_nodes(2 * SG_HOUR);

    unsigned failed = ++world.kernels;

    first->reboot_need = second->reboot_need = failed;
    start_scan(first);
    sleep_for(6 * SG_MINUTE);
    first->record.is_drained = true;
    start_scan(second);
    sleep_for(30 * SG_MINUTE);
    expect(!first->reboot_need && is_fenced(first) && second->reboot_need);
    world.offered_tools++;
    start_scan(second);
    sleep_for(30 * SG_MINUTE);
    /* The upgrade may have brought a newer kernel. */
    expect(second->tools.installed == world.offered_tools);
    expect(second->reboot_need || world.kernels > failed);
    /* So it has left out the groups that need a reboot. */
    expect(second->was_told_of_failed_kernel);
}

/* The first node has rebooted into a new kernel, or for the same one, and is in its soak. */
static struct node *try_reboot(bool keeps_kernel)
{
    world.reboots_if_needed = true;

    struct node *first = soak_in_ten_minutes("reboot = needed\n");

    scan_nodes(3 * SG_HOUR);
    world.kernels++;
    EACH_NODE(node)
    node->kernel = keeps_kernel ? world.kernels : node->kernel;
    first->reboot_need = world.kernels;
    start_scan(first);
    sleep_for(6 * SG_MINUTE);
    expect(!first->reboot_need);
    return first;
}

static const char *status_of(struct node *node)
{
    return GIVE_AND_WAIT(node, look_at_status, 0)->message;
}

CASE(a_kernel_does_not_pass_on_a_node_that_has_booted_the_old_one)
{
    struct node *first = try_reboot(false), *second = first + 1;

    first->kernel--;
    second->reboot_need = world.kernels;
    start_scan(second);
    sleep_for(SG_HOUR);
    expect(second->reboot_need && strstr(status_of(second), "<reboot failed-trial>"));
}

CASE(a_task_takes_no_node_into_a_kernel_that_has_failed)
{
    struct node *first = try_reboot(false), *second = first + 1;

    first->record.is_drained = true;
    GIVE_AND_WAIT(second, request_task, .kind = 0, .number = ++world.tasks);
    sleep_for(30 * SG_SEC);
    second->reboot_need = world.kernels;
    sleep_for(SG_HOUR);
    expect(second->maintenance[0].begun && second->reboot_need && !is_fenced(second));
}

static void order_reboot_of_second(struct node *node, struct order *order)
{
    order->result =
        slurmguard_request_nodes(current->guard, "n2", NULL, SLURMGUARD_REBOOT, NULL, NULL, NULL);
}

CASE(nor_does_an_order)
{
    struct node *first = try_reboot(false), *second = first + 1;

    first->record.is_drained = true;
    second->reboot_need = world.kernels;
    second->maintenance[REBOOT].is_asked = true;
    start_timers(false);
    sleep_for(SG_MINUTE);
    expect(GIVE_AND_WAIT(second, order_reboot_of_second, 0)->result == SLURMGUARD_OK);
    sleep_for(SG_HOUR);
    expect(second->reboot_need && strstr(status_of(second), "<reboot failed-trial>"));
}

CASE(a_reboot_that_keeps_the_kernel_does_not_fail_it)
{
    struct node *first = try_reboot(true), *second = first + 1;

    first->record.is_drained = true;
    second->reboot_need = world.kernels;
    start_scan(second);
    sleep_for(30 * SG_MINUTE);
    expect(second->reboot_need && strstr(status_of(second), "slurmguard accept need-"));
    /* Another need, under the same kernel. */
    second->reboot_need = world.kernels - 1;
    start_scan(second);
    sleep_for(30 * SG_MINUTE);
    expect(!second->reboot_need);
}

/* So it is if another node puts back its old copy of a marker that had been withdrawn. */
static void leave_claim_without_record(struct node *node)
{
    while (!find_file(node, STATE_DIR "/on-trial"))
        sleep_for(SG_SEC);
    sleep_for(SG_SEC);
    remove_file(node, STATE_DIR "/on-trial");
    remove_file(node, STATE_DIR "/trials");
}

CASE(a_task_that_has_never_run_does_not_pass_with_the_one_that_replaces_it)
{
    struct node *first = soak_in_ten_minutes(""), *second = first + 1;
    unsigned never_run = ++world.tasks;

    scan_nodes(SG_HOUR);
    GIVE_AND_WAIT(first, request_task, .kind = 0, .number = never_run);
    leave_claim_without_record(first);
    GIVE_AND_WAIT(first, request_task, .kind = 0, .number = ++world.tasks);
    GIVE_AND_WAIT(second, request_task, .kind = 0, .number = never_run);
    sleep_for(SG_HOUR);
    expect(first->maintenance[0].begun == world.tasks && !second->maintenance[0].begun);
}

CASE(a_reboot_that_was_never_made_does_not_pass)
{
    world.reboots_if_needed = true;

    struct node *first = soak_in_ten_minutes("reboot = needed\n"), *second = first + 1;

    scan_nodes(3 * SG_HOUR);
    first->kernel = second->kernel = first->reboot_need = ++world.kernels;
    start_scan(first);
    leave_claim_without_record(first);
    GIVE_AND_WAIT(first, hold, .service = SLURMD_OF(first));
    first->reboot_need = 0;
    second->reboot_need = world.kernels;
    start_timers(false);
    start_scan(second);
    sleep_for(SG_HOUR);
    expect(first->booted_at < world.now - 2 * SG_HOUR && second->reboot_need);
}

static void kill_runner_behind_the_fence(struct node *node, const char *moment)
{
    if (!current->is_runner || !progress_contains(node, "acting"))
        return;
    world.interfere = NULL;
    /* Otherwise the command does not stay until the controller has saved the fence. */
    node->faults[CONTROLLER_SLOW] = EVERYTHING;
    GIVE(node, restart, .service = SLURMD_OF(node));
    kill_ours(current);
}

CASE(a_command_that_carries_on_the_runners_plan_does_not_skip_the_trial)
{
    struct node *first = soak_in_ten_minutes("");

    scan_nodes(SG_HOUR);
    world.offered++;
    world.interfere = kill_runner_behind_the_fence;
    start_scan(first);
    sleep_for(SG_MINUTE);
    first->faults[CONTROLLER_SLOW] = 0;
    sleep_for(2 * SG_MINUTE);
    scan_nodes(5 * SG_MINUTE);
    expect(!world.interfere && count_with_driver(world.offered) == 1);
}

static void reject_driver(struct node *node, struct order *order)
{
    const char *update = text_of("driver=%u", order->number);

    expect(slurmguard_reject(current->guard, update) == SLURMGUARD_OK);
    world.rejected_driver = order->number;
}

static void accept_driver(struct node *node, struct order *order)
{
    world.rejected_driver = 0;
    expect(slurmguard_accept(current->guard, "driver") == SLURMGUARD_OK);
}

static void expect_all_open(void)
{
    EACH_NODE(node)
    expect(!is_fenced(node) && !node->runner.pid);
}

CASE(a_rejection_holds_at_once_and_outlives_the_reservations)
{
    struct node *first = offer_bad_driver(""), *last = first + NODES - 1;

    /* These have downloaded it, and hear nothing before their jobs end. */
    EACH_NODE(node)
    start_job(node, node->jobs, SG_DAY, 1);
    scan_nodes(SG_MINUTE);
    GIVE_AND_WAIT(last, reject_driver, .number = world.bad_driver);
    EACH_NODE(node)
    end_jobs(node);
    sleep_for(5 * SG_MINUTE);
    lose_reservations();
    world.offered_tools++;
    scan_nodes(20 * SG_MINUTE);
    scan_nodes(20 * SG_MINUTE);
    expect(count_with_driver(world.bad_driver) == 0 &&
           last->tools.installed == world.offered_tools);
    expect_all_open();

    GIVE_AND_WAIT(last, accept_driver, 0);
    scan_nodes(20 * SG_MINUTE);
    expect(count_with_driver(world.bad_driver) == NODES);
}

CASE(a_node_that_has_failed_opens_only_when_it_has_gone_back)
{
    struct node *first = try_bad_driver(), *last = first + NODES - 1;

    scan_nodes(30 * SG_MINUTE);
    GIVE_AND_WAIT(last, reject_driver, .number = world.bad_driver + 1);
    sleep_for(10 * SG_MINUTE);
    expect(is_fenced(first));
    GIVE_AND_WAIT(last, reject_driver, .number = world.bad_driver);
    first->faults[DPKG_BUSY] = EVERYTHING;
    sleep_for(5 * SG_MINUTE);
    expect(is_fenced(first) && first->installed == world.bad_driver);
    first->faults[DPKG_BUSY] = 0;
    scan_nodes(2 * SG_HOUR);
    expect(count_with_driver(world.bad_driver) == 0);
    expect_all_open();
}

CASE(a_rejection_ends_the_soak_and_the_next_version_gets_its_trial)
{
    struct node *first = try_bad_driver();

    GIVE_AND_WAIT(first, reject_driver, .number = world.bad_driver);
    sleep_for(4 * SG_MINUTE);
    expect(count_with_driver(world.bad_driver) == 0 && !first->reported_pass_at);
    world.offered++;
    scan_nodes(SG_HOUR);
    expect(count_with_driver(world.offered) == NODES);
}

CASE(a_rejection_gives_the_versions_that_failed_with_it_a_new_trial)
{
    world.offered_tools++;
    tools_on_even_nodes = true;

    struct node *first = try_bad_driver();

    scan_nodes(30 * SG_MINUTE);
    expect(is_fenced(first) && count_with_new_tools() == 1);
    GIVE_AND_WAIT(first + NODES - 1, reject_driver, .number = world.bad_driver);
    forget_trial_of_tools();
    scan_nodes(6 * SG_MINUTE);
    expect(count_with_new_tools() == 2);
    lose_reservations();
    scan_nodes(SG_HOUR);
    expect(count_with_new_tools() == NODES / 2 && count_with_driver(world.bad_driver) == 0);
    expect_all_open();
}
