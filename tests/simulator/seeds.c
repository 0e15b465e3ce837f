/* The life of one seed: a site, its events, and what must hold once all is quiet. */
#include "site.h"

#define MOST_EVENTS 80
/* The longest back-off, after a failed reload, is an hour, and so is the life of a slot. */
#define PATIENCE (5 * SG_HOUR)

static void draw_restart_settings(unsigned node_count)
{
    static const char *const actions[] = {"warn", "reserve", "reload"};
    const char *action = actions[dice(3)];

    world.refuses = dice(8) == 0;
    world.intercepts = dice(2);
    world.may_reload = sg_equal(action, "reload");
    world.restart_slots = dice(2);
    world.has_verify_program = dice(3) == 0;
    SG_FORMAT(world.config, "[restart]\nunits = munge alpha\nintercept = %s\nwhen_busy = %s\n",
              world.intercepts ? "yes" : "no", world.refuses ? "refuse" : "defer");
    SG_APPEND(world.config, "stagger = %u\n", dice(2) * 10);
    world.overdue_after = dice(4) ? dice(3) * SG_MINUTE : SG_DAY;
    SG_APPEND(world.config, "overdue_after = %um\noverdue_action = %s\n",
              (unsigned)(world.overdue_after / SG_MINUTE), action);
    if (sg_equal(action, "reserve") && dice(2)) {
        world.deadline = dice(2) ? (1 + dice(10)) * SG_MINUTE : 2 * SG_DAY;
        world.has_offers = dice(2);
        count_if(false, "job", ASKED_TO_YIELD);
        world.lacks_default_limit = dice(4) == 0;
        SG_APPEND(world.config, "deadline = %um\n", (unsigned)(world.deadline / SG_MINUTE));
    }
    if (world.restart_slots)
        SG_APPEND(world.config, "max_concurrent = %s\n", dice(2) ? "1" : "10%");
    if (dice(8) == 0)
        SG_APPEND(world.config, "window = 00:20-24:00\n");
    if (world.has_verify_program)
        SG_APPEND(world.config, "verify = /site/verify\n");
}

static void draw_maintenance_settings(unsigned node_count)
{
    world.has_packages = dice(4);
    world.reboots_if_needed = dice(2);
    world.maintenance_slots = node_count > 2 ? 1 + dice(2) : 1;
    world.has_trials = node_count > 1 && dice(2);
    world.soak = dice(2) * SG_MINUTE;
    SG_APPEND(world.config, "[maintenance]\ntimeout = 2m\nmax_concurrent = %u\nreboot = %s\n",
              world.maintenance_slots, world.reboots_if_needed ? "needed" : "never");
    if (world.has_packages)
        SG_APPEND(world.config, "packages = driver\n");
    if (world.has_trials)
        SG_APPEND(world.config, "soak = %um\n", (unsigned)(world.soak / SG_MINUTE));
}

void draw_site(void)
{
    unsigned node_count = 1 + dice(3);

    world.possible_faults = dice(1U << FAULT_COUNT);
    world.possible_faults &= dice(1U << FAULT_COUNT);
    /* Each such start costs hundreds of steps. */
    if (dice(4))
        world.possible_faults &= ~(1U << STARTS_HANG);
    world.possible_faults |= dice(2) << DPKG_BUSY;
    world.possible_faults |= (unsigned)(dice(4) == 0) << REBOOTS_LOST;
    world.is_flaky = dice(2);
    world.kills_at_effects = dice(3) == 0;
    world.controller_may_forget = true;
    world.link = (enum link)dice(3);
    world.stays_stale = dice(16) == 0;
    world.stays_in_need = dice(4) == 0;
    world.returns_to_service = dice(4);
    world.has_health_check = dice(8) == 0;
    world.lacks_inotify = dice(8) == 0;
    world.lacks_plugin = dice(8) == 0;
    world.start_burst = dice(4) ? 5 : 2;
    world.start_interval = world.start_burst == 5 ? 10 * SG_SEC : 5 * SG_MINUTE;
    draw_restart_settings(node_count);
    draw_maintenance_settings(node_count);
    SG_APPEND(world.config, "[report]\nnotify = /site/notify\npublish = %s\n",
              dice(8) ? "no" : "comment");
    make_cluster(node_count);
    trace(NULL, "%u nodes, link %d, flaky %d, start burst %u, stays stale %d\n%s", node_count,
          world.link, world.is_flaky, world.start_burst, world.stays_stale, world.config);
}

void calm_down(void)
{
    trace(NULL, "all is quiet from here on");
    world.calm_at = world.now;
    world.events_left = 0;
    world.interfere = NULL;
    EACH_NODE(node)
    {
        observe(node);
        memset(node->faults, 0, sizeof(node->faults));
        node->is_slurmd_mute = false;
        end_jobs(node);
        if (!node->record.is_reboot_ours)
            node->record.reboot_pending_since = 0;
        register_slurmd(node);
    }
}

/* What we did not break, and what maintenance needs. */
static void mend_services(struct node *node, bool needs_all)
{
    const struct record *record = &node->record;

    EACH (service, node->services) {
        bool is_broken = service->unit.state == FAILED ||
                         (service->unit.state == INACTIVE && needs_all) ||
                         (service == SLURMD_OF(node) && record->is_invalid &&
                          record->registered_pid == service->unit.pid);

        if (is_broken && !service->is_ours && !is_changing(service)) {
            service->starts = 0;
            administer(service, RESTART);
        }
    }
}

/* A failed trial stops its update for good, so it takes a corrected one. */
static void replace_update(struct node *node, unsigned kind)
{
    if (kind == PACKAGES)
        world.offered++, world.offered_tools++;
    else if (kind == REBOOT)
        node->reboot_need = ++world.kernels;
    else
        GIVE_AND_WAIT(node, request_task, .kind = kind, .number = ++world.tasks);
    start_scan(node);
}

static void tend_node(struct node *node)
{
    static const char *const advice[MAINTENANCE_COUNT] = {"cancel --task a", "cancel --task b",
                                                          "cancel --task c", "cancel --packages",
                                                          "cancel --reboot"};
    const char *status = node->runner.pid ? GIVE_AND_WAIT(node, look_at_status, 0)->message : "";
    bool has_maintenance = must_stay_closed(node);

    if (strstr(status, "ResumeTimeout="))
        world.resume_timeout = SG_HOUR;
    if (strstr(status, "drain it again"))
        node->record.is_drained = true;
    else
        resume_node(node);
    for (unsigned kind = 0; kind < MAINTENANCE_COUNT; kind++) {
        const char *name = node->maintenance[kind].name;

        has_maintenance |= strstr(status, text_of("<%s ", name)) != NULL;
        if (strstr(status, advice[kind]))
            GIVE_AND_WAIT(node, cancel_maintenance, .kind = kind);
        else if (strstr(status, text_of("<%s failed-trial>", name)))
            replace_update(node, kind);
    }
    /* The hourly scan. It comes sooner where nothing else can help. */
    if (strstr(status, " unfinished>") ||
        world.now > sg_max(world.calm_at, node->scan_at) + SG_HOUR) {
        node->scan_at = world.now;
        start_scan(node);
    }
    mend_services(node, has_maintenance || strstr(status, "is not running"));
}

static bool are_all_at_rest(void)
{
    EACH_NODE(node)
    if (!is_at_rest(node))
        return false;
    return true;
}

void come_to_rest(void)
{
    sg_usec deadline = world.now + PATIENCE;

    for (sg_usec pause = 10 * SG_SEC; !are_all_at_rest();
         pause = sg_min(2 * pause, 5 * SG_MINUTE)) {
        promise(world.now < deadline, "never finished, though all was quiet");
        sleep_for(pause);
        EACH_NODE(node)
        if (node->boot_finished_at)
            tend_node(node);
    }
}

static void check_requests_met(const struct node *node)
{
    EACH (service, node->services) {
        promise(!service->is_owed_start && !service->is_owed_fresh,
                "never made a restart that was asked for");
        promise(!service->is_ours, "left a unit down");
    }
    EACH (maintenance, node->maintenance) {
        promise(!maintenance->owed, "never did maintenance that was asked for");
        promise(!maintenance->successes || maintenance->done_told_at > maintenance->began_at ||
                    maintenance->began_at < sg_max(world.calm_at, node->commanded_at),
                "never told of maintenance");
    }
}

static bool is_patched(const struct node *node)
{
    EACH (service, node->services)
        if (is_running(service) && is_stale(service) && !world.stays_stale)
            return false;
    return node->installed == world.offered &&
           (!node->tools.is_there || node->tools.installed == world.offered_tools) &&
           (!world.reboots_if_needed || !node->reboot_need || world.stays_in_need);
}

static void check_restarts_told(struct node *node)
{
    EACH (service, node->services) {
        const struct instance *instance = instance_of(service);

        /* A process that dies between storing an outcome and telling it leaves it untold. */
        promise(!instance->is_ours || instance->is_told ||
                    instance->started_at < sg_max(world.calm_at, service->cancelled_at) ||
                    world.stays_stale,
                "never told of a restart");
    }
}

/* The hourly scan finds what was cancelled or refused. */
static void scan_all(void)
{
    unsigned offered;

    do {
        offered = world.offered;
        EACH_NODE(node)
        start_scan(node);
        come_to_rest();
    } while (world.offered != offered);
}

static void check_nothing_reserved(void)
{
    if (find_leftover())
        trace(NULL, "%s is left", find_leftover());
    promise(!find_leftover(), "left a reservation or a marker");
}

/* Nothing stands in its way, so it must succeed. */
static void restart_a_quiet_node(struct node *node)
{
    struct service *service = &node->services[dice(SERVICE_COUNT)];

    sleep_for(world.start_interval);
    if (!is_running(service) || world.stays_stale || node->record.is_invalid)
        return;
    promise(GIVE_AND_WAIT(node, restart, .service = service)->result == SLURMGUARD_OK,
            "did not restart a quiet node when told to");
}

void live_one_seed(void)
{
    draw_site();
    world.events_left = 1 + dice(MOST_EVENTS);
    live_through_events();
    calm_down();
    /* A reboot can cut these commands short. */
    EACH_NODE(node)
    while (!*GIVE_AND_WAIT(node, release, 0)->message)
        continue;
    while (!*GIVE_AND_WAIT(world.nodes, release_centrally, 0)->message)
        continue;
    come_to_rest();
    EACH_NODE(node)
    check_requests_met(node);
    /* Only a scan finds what a controller's crash has brought back. A boot's fence expires. */
    sleep_for(6 * SG_MINUTE);
    come_to_rest();
    if (!world.reservations_lost_at)
        check_nothing_reserved();
    EACH_NODE(node)
    mend_services(node, true);
    come_to_rest();
    scan_all();
    EACH_NODE(node)
    {
        promise(is_patched(node), "left a node unpatched");
        check_restarts_told(node);
    }
    restart_a_quiet_node(world.nodes);
    come_to_rest();
    check_nothing_reserved();
}
