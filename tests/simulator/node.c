/* A node: its boot and its crash, and the units that run slurmguard on it. */
#include "world.h"

#include "base/spawn.h"

/* 2026-03-02, 00:00 UTC */
#define BEGINNING (1772409600 * SG_SEC)

struct process *spawn_ours(struct node *node, const char *name, void (*body)(void *),
                           void *argument)
{
    struct process *process = spawn(node, name, 1, body, argument);

    process->guard = slurmguard_new();
    return process;
}

void await_end(struct node *node, pid_t pid)
{
    for (sg_usec pause = SG_MSEC; find_process(node, pid); pause = sg_min(2 * pause, SG_SEC))
        await_change(current->node == node ? SG_FOREVER : world.now + pause);
}

static void run(void *delay)
{
    sleep_for(*(sg_usec *)delay);
    end_process(current, (int)slurmguard_run(current->guard));
}

/* An earlier hindrance may last longer than this one. */
void hinder_renewal(struct node *node, sg_usec duration)
{
    node->renewal_hindered_at = sg_max(node->renewal_hindered_at, world.now + duration);
}

void start_runner(struct node *node, sg_usec delay)
{
    struct unit *unit = &node->runner;

    if (!node->is_up || unit->pid)
        return;
    unit->timeout = delay;
    struct process *process = spawn_ours(node, "runner", run, &unit->timeout);

    if (delay >= SG_SEC)
        hinder_renewal(node, delay);
    process->unit = unit;
    process->is_runner = true;
    unit->pid = process->pid;
    unit->state = ACTIVE;
}

static bool has_business(const struct node *node)
{
    for (const char *const *line = watched_paths; *line; line++) {
        const char *path = strchr(*line, '=') + 1;

        if (sg_starts_with(*line, "PathExists=") ? find_file(node, path) != NULL
                                                 : has_files_in(node, path))
            return true;
    }
    return false;
}

void watch_paths(struct node *node)
{
    if (node->watches_paths && !node->runner.pid && has_business(node))
        start_runner(node, 5 * SG_MSEC);
}

bool is_at_rest(const struct node *node)
{
    EACH_LINKED(process, node->processes)
    if (process->body)
        return false;
    return node->is_up && !node->record.reboot_issued_at;
}

static void scan(void *argument)
{
    enum slurmguard_result result = slurmguard_scan(current->guard);

    trace(current->node, "exits %d: %s", result, slurmguard_message(current->guard));
}

void start_scan(struct node *node)
{
    if (node->boot_finished_at && !find_process(node, node->scan))
        node->scan = spawn_ours(node, "scan", scan, NULL)->pid;
}

/* As slurmguard-poll.timer has it. */
#define POLL_EVERY (590 * SG_SEC)

static void poll_once(void *argument)
{
    slurmguard_poll(current->guard);
}

static void run_timers(void *scans)
{
    for (;; sleep_for(SG_SEC)) {
        EACH_NODE(node)
        {
            if (node->boot_finished_at && world.now >= node->poll_at) {
                node->poll_at = world.now + (node->poll_at ? POLL_EVERY : dice(590) * SG_SEC);
                spawn_ours(node, "poll", poll_once, NULL);
            }
            if (scans && node->boot_finished_at && world.now >= node->scan_at) {
                node->scan_at = world.now + SG_HOUR;
                start_scan(node);
            }
        }
    }
}

void start_timers(bool scans)
{
    EACH_NODE(node)
    {
        node->poll_at = world.now + dice(590) * SG_SEC;
        node->scan_at = world.now + dice(3600) * SG_SEC;
    }
    spawn(NULL, "the timers", 0, run_timers, scans ? &world : NULL);
}

void replace_library(struct node *node)
{
    trace(node, "a library is replaced");
    node->library++;
}

static void close_before_slurmd(void *argument)
{
    slurmguard_boot(current->guard);
    trace(current->node, "%s", slurmguard_message(current->guard));
}

static void apply(void *argument)
{
    slurmguard_apply(current->guard);
}

/* As tmpfiles.d and slurmguard.path do. */
static void start_slurmguard(struct node *node)
{
    put_file(node, RUN_DIR, S_IFDIR | 0700, "");
    put_file(node, RUN_DIR "/requests", S_IFDIR | 0700, "");
    node->watches_paths = true;
    watch_paths(node);
    if (world.intercepts)
        spawn_ours(node, "apply", apply, NULL);
}

static void empty_disk(struct node *node)
{
    for (struct file *file = node->files, *next; file; file = next) {
        next = file->next;
        if (sg_starts_with(file->path, STATE_DIR "/"))
            remove_file(node, text_of("%s", file->path));
    }
}

static void boot(void *absence)
{
    struct node *node = current->node;

    sleep_for(*(sg_usec *)absence);
    node->clock_origin = world.now;
    sleep_for(2 * SG_SEC);
    trace(node, "the node boots");
    if (world.is_stateless)
        empty_disk(node);
    node->is_up = true;
    node->boots++;
    node->poll_at = 0;
    node->scan_at = world.now + 5 * SG_MINUTE;
    node->booted_at = node->renewal_hindered_at = world.now;
    begin_job(&node->services[MUNGE], START, false);
    begin_job(&node->services[ALPHA], START, false);
    begin_job(SLURMD_OF(node), START, false);
    start_slurmguard(node);
    pid_t closing = node->closing = spawn_ours(node, "boot", close_before_slurmd, NULL)->pid;

    for (sg_usec until = world.now + 5 * SG_SEC; find_process(node, closing) && world.now < until;)
        await_change(until);
    end_process(find_process(node, closing), SG_NOT_RUN);
    EACH (service, node->services)
        while (is_changing(service))
            await_change(SG_FOREVER);
    node->boot_finished_at = world.now;
}

static void reset_units(struct node *node)
{
    static const char *const names[] = {"munge.service", "alpha.service", "slurmd.service"};

    node->runner = (struct unit){.name = "slurmguard.service", .result = "success"};
    node->units = &node->runner;
    EACH (service, node->services) {
        service->node = node;
        service->unit = (struct unit){
            .next = node->units, .name = names[index_of(service)], .result = "success"};
        node->units = &service->unit;
        service->is_owed_start = service->is_owed_fresh = service->is_reloading = false;
        service->starts = 0;
    }
}

static struct process *find_other_process(const struct node *node)
{
    EACH_LINKED(process, node->processes)
    if (process != current)
        return process;
    return NULL;
}

/* If the current process is on that node, it is the caller's to end. */
void reboot_node(struct node *node, sg_usec absence)
{
    trace(node, "the node goes down");
    count_if(SLURMD_OF(node)->is_ours, "reboot", "while slurmd is down by our doing");
    count_if(is_fenced(node), "reboot", "behind the fence");
    node->is_up = node->watches_paths = false;
    node->boot_finished_at = node->upgrading_since = 0;
    node->renewal_hindered_at = SG_FOREVER;
    for (struct process *process; (process = find_other_process(node));)
        end_process(process, SG_NOT_RUN);
    memset(node->jobs, 0, sizeof(node->jobs));
    empty_run_folder(node);
    reset_units(node);
    note_crash(node);
    spawn(node, "the boot", 0, boot, memcpy(allocate(sizeof(absence)), &absence, sizeof(absence)));
}

void make_cluster(unsigned node_count)
{
    static const char *const names[] = {"a.task", "b.task", "c.task", "packages", "reboot"};

    world.now = sg_max(world.now, BEGINNING);
    world.nodes = allocate(node_count * sizeof(*world.nodes));
    world.node_count = node_count;
    prepare_helper();
    EACH_NODE(node)
    {
        SG_FORMAT(node->name, "n%u", (unsigned)(node - world.nodes) + 1);
        node->is_up = true;
        node->clock_origin = world.now - 10 * SG_SEC;
        node->booted_at = node->boot_finished_at = world.now;
        reset_units(node);
        EACH (service, node->services)
            set_running(service);
        for (unsigned kind = 0; kind < MAINTENANCE_COUNT; kind++)
            node->maintenance[kind].name = names[kind];
        put_file(node, STATE_DIR, S_IFDIR | 0700, "");
        put_file(node, DPKG_LOCK, S_IFREG | 0640, "");
        start_slurmguard(node);
    }
    sleep_for(SETTLING_TIME);
}
