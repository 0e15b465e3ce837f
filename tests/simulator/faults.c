/* What can go wrong in a call of slurmguard's, and its death at any point. */
#include "world.h"

#include "base/spawn.h"

static const char *const names[FAULT_COUNT] = {
    [CONTROLLER_AWAY] = "controller away",
    [REPLIES_LOST] = "replies lost",
    [CONTROLLER_SLOW] = "controller slow",
    [SYSTEMD_AWAY] = "systemd away",
    [WITNESS_FAILS] = "witness fails",
    [DISK_FULL] = "disk full",
    [READ_ONLY] = "read-only folder",
    [SYNC_FAILS] = "sync fails",
    [BAD_CONFIG] = "bad configuration",
    [PREFLIGHT_FAILS] = "preflight fails",
    [STARTS_FAIL] = "starts fail",
    [STARTS_MUTE] = "starts mute",
    [STARTS_SLOW] = "starts slow",
    [STARTS_HANG] = "starts hang",
    [REGISTRATION_REJECTED] = "registration rejected",
    [VERIFY_FAILS] = "verify program fails",
    [MIRROR_DOWN] = "mirror down",
    [DPKG_BUSY] = "dpkg busy",
    [REBOOTS_LOST] = "reboots lost",
};

void toggle_faults(struct node *node)
{
    for (unsigned fault = 0; fault < FAULT_COUNT; fault++) {
        unsigned *victims = &node->faults[fault];

        if (!(world.possible_faults & 1U << fault) || dice(*victims ? 2 : 3))
            continue;
        count_if(false, "fault strikes", names[fault]);
        *victims = *victims ? 0 : dice(2) ? EVERYTHING : 1U << dice(SERVICE_COUNT);
        trace(node, "%s: %s (%o)", *victims ? "fault" : "mended", names[fault], *victims & 07);
    }
    register_slurmd(node);
}

bool strikes(struct node *node, enum fault fault, unsigned victim)
{
    if (!(node->faults[fault] & (victim == EVERYTHING ? victim : 1U << victim)))
        return false;
    node->fault_struck_at = world.now;
    return count_if(true, "fault strikes", names[fault]);
}

bool call_fails(enum fault fault)
{
    struct node *node = current->node;

    if (!node->faults[fault] || (world.is_flaky && dice(4)))
        return false;
    trace(node, "a call fails: %s", names[fault]);
    return strikes(node, fault, EVERYTHING);
}

void take_time(sg_usec duration)
{
    /* A race needs an event between two particular calls, which the clock seldom brings. */
    if (world.events_left && world.chance && current->has_turn && dice(96) == 0) {
        world.chance->argument = current->node;
        wake(world.chance);
    }
    sleep_for(duration);
    observe(current->node);
}

void kill_ours(struct process *process)
{
    trace(process->node, "SIGKILL for %s", process->name);
    process->node->fault_struck_at = world.now;
    hinder_renewal(process->node, 0);
    if (sg_equal(process->name, "hook"))
        process->node->hook_lost_at = world.now;
    end_process(process, SG_NOT_RUN);
}

static void perhaps_kill(const char *when, const char *effect)
{
    /* These are hardly ever reached by a process that is as likely to die at any other. */
    static const char *const rare[] = {"a reload", "a restart", "starting a command",
                                       "the order to reboot", "a change of the node"};
    unsigned odds = 48;

    if (!world.kills_at_effects || !world.events_left)
        return;
    EACH (name, rare)
        if (sg_equal(*name, effect))
            odds = 3;
    if (!count_if(dice(odds) == 0, when, effect))
        return;
    world.events_left--;
    if (dice(4) == 0)
        reboot_node(current->node, 0);
    kill_ours(current);
}

void before_effect(const char *effect)
{
    promise(!current->is_dry_run, "a dry run changed something");
    if (world.interfere)
        world.interfere(current->node, effect);
    perhaps_kill("killed before", effect);
}

void after_effect(const char *effect)
{
    observe(current->node);
    perhaps_kill("killed after", effect);
}
