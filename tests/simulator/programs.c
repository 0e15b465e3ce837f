/* The programs that slurmguard runs, by their command line and their output. */
#include "world.h"

#include "base/pool.h"
#include "base/spawn.h"

#define CACHE "/var/cache/slurmguard"

/* Of the program "packages". */
enum {
    NOTHING = 10,
    REFUSED = 11,
    NOT_NOW = 75
};

void exit_program(int status)
{
    current->program->status = status;
    longjmp(current->program->end, 1);
}

void work_for(sg_usec duration)
{
    sg_usec deadline = current->program->deadline;
    bool is_late = world.now + duration > deadline;

    take_time(is_late ? deadline - sg_min(deadline, world.now) : duration);
    if (is_late)
        exit_program(SG_TIMED_OUT);
}

void print(const char *text)
{
    struct program *program = current->program;
    char *longer = text_of("%s%s", program->output ? program->output : "", text);

    free(program->output);
    program->output = longer;
    if (program->output_file)
        append_to(current->node, program->output_file, text);
}

static int say(int status, const char *line)
{
    print(line);
    return status;
}

static int slurmd(struct node *node, const char *const *argv)
{
    if (sg_equal(argv[1], "-V"))
        return say(0, "slurm " SLURM_VERSION_TEXT "\n");
    if (world.interfere)
        world.interfere(node, "preflight");
    work_for(world.events_left && dice(8) == 0 ? 19 * SG_SEC : 50 * SG_MSEC);
    return strikes(node, PREFLIGHT_FAILS, SLURMD) ? say(1, "error: a device is missing\n") : 0;
}

static int verify(struct node *node, const char *const *argv)
{
    sg_usec began_at = world.now;

    work_for(world.events_left && dice(8) == 0 ? dice(59) * SG_SEC : 20 * SG_MSEC);
    bool passes = !strikes(node, VERIFY_FAILS, EVERYTHING);

    trace(node, "the verify program %s", passes ? "passes" : "fails");
    node->is_unverified &= !passes || SLURMD_OF(node)->restarted_at > began_at;
    return !passes;
}

static const char *variable(const char *prefix)
{
    for (const char *const *entry = current->program->environment; *entry; entry++)
        if (sg_starts_with(*entry, prefix))
            return *entry + strlen(prefix);
    return "";
}

static int notify(struct node *node, const char *const *argv)
{
    const char *name = variable("SLURMGUARD_UNIT=");
    struct maintenance *maintenance = maintenance_named(node, name);
    struct service *service = service_named(node, name);

    before_effect("a notice");
    promise(maintenance || service, "gave notice of what nobody has named");
    unsigned *due = maintenance ? &maintenance->notices_due : &service->notices_due;

    if (!sg_equal(variable("SLURMGUARD_EVENT="), "overdue"))
        promise((*due)-- > 0, "gave notice of an outcome twice");
    after_effect("a notice");
    work_for(world.events_left && dice(4) == 0 ? 9 * SG_SEC : SG_MSEC);
    return 0;
}

/* Takes its time, and returns its status. The promises hear of a failure before slurmguard can. */
static int do_maintenance(struct node *node, unsigned kind)
{
    static const struct {
        int status;
        const char *cause;
    } failures[] = {{1, "exit status 1"}, {SG_NOT_RUN, "signal"}, {SG_TIMED_OUT, "timeout"}};
    unsigned outcome = world.events_left ? dice(10) : SG_COUNT(failures);
    bool fails = outcome < SG_COUNT(failures);

    if (fails && failures[outcome].status == SG_TIMED_OUT)
        sleep_for(current->program->deadline - world.now);
    else
        sleep_for(world.task_length ? world.task_length : SG_MSEC << dice(16));
    end_maintenance(node, kind, fails ? failures[outcome].cause : NULL);
    return fails ? failures[outcome].status : 0;
}

static void leave_units_stale(struct node *node)
{
    replace_library(node);
    node->left_stale_at = world.now;
}

/* task NAME NUMBER */
static int task(struct node *node, const char *const *argv)
{
    unsigned kind = (unsigned)(*argv[1] - 'a');
    int status = do_maintenance(node, kind);

    if (world.events_left && dice(3) == 0)
        leave_units_stale(node);
    if (count_if(world.events_left && dice(6) == 0, "task", "restarts slurmd") &&
        is_running(SLURMD_OF(node)) && !SLURMD_OF(node)->is_ours)
        administer(SLURMD_OF(node), RESTART);
    if (status == 0)
        note_success(node, kind);
    return status;
}

/* Those of DRIVER and TOOLS that have an update, and that `argv` does not bar. */
static unsigned plan_upgrade(const struct node *node, unsigned driver, unsigned tools,
                             const char *const *argv)
{
    unsigned plan = (driver > node->installed ? DRIVER : 0) |
                    (node->tools.is_there && tools > node->tools.installed ? TOOLS : 0);

    for (; argv && *argv; argv++) {
        if (sg_equal(*argv, "--bar=driver") || sg_equal(*argv, text_of("--bar=driver=%u", driver)))
            plan &= ~(unsigned)DRIVER;
        if (sg_equal(*argv, "--bar=tools") || sg_equal(*argv, text_of("--bar=tools=%u", tools)))
            plan &= ~(unsigned)TOOLS;
    }
    return plan;
}

static const char *list_versions(const struct node *node, const char *kind, unsigned plan)
{
    unsigned driver = node->downloaded, tools = node->tools.downloaded;

    return text_of("%s%s",
                   plan & DRIVER ? text_of("%s\tdriver=%u\tdriver=%u\n", kind, driver, driver) : "",
                   plan & TOOLS ? text_of("%s\ttools=%u\ttools=%u\n", kind, tools, tools) : "");
}

static bool rejects(const char *const *argv, unsigned driver)
{
    while (*argv && !sg_equal(*argv, text_of("--reject=driver=%u", driver)))
        argv++;
    return *argv;
}

/* The newest version of the driver that the node may take. */
static unsigned allowed_driver(const struct node *node, const char *const *argv)
{
    return rejects(argv, world.offered) ? node->installed : world.offered;
}

static const char *describe_way_back(const struct node *node)
{
    return text_of("change\tdriver\t%u\t%u\nback\tdriver=%u\n", node->installed,
                   node->installed_before, node->installed);
}

static int go_back(struct node *node)
{
    int status = do_maintenance(node, PACKAGES);

    put_file(node, CACHE "/installed", S_IFREG | 0600,
             text_of("%smore\tothers\n", describe_way_back(node)));
    remove_file(node, CACHE "/update/changes");
    node->installed = node->installed_before;
    note_success(node, PACKAGES);
    return status;
}

/* An upgrade that was asked for all updates still is, if it leaves some. */
static const char *describe_rest(const char *const *argv)
{
    while (*argv && !sg_starts_with(*argv, "--all="))
        argv++;
    return *argv ? text_of("more\tbarred\nall\t%s\n", *argv + strlen("--all=")) : "more\tbarred\n";
}

static int install(struct node *node, const char *const *argv)
{
    unsigned offered = plan_upgrade(node, node->downloaded, node->tools.downloaded, NULL);
    unsigned plan = node->planned & (offered | WAY_BACK);
    bool was_unverified = node->is_unverified;

    if (!plan || strikes(node, DPKG_BUSY, EVERYTHING)) {
        end_maintenance(node, PACKAGES, NULL);
        note_no_change(node, PACKAGES, was_unverified);
        return plan ? NOT_NOW : NOTHING;
    }
    if (plan & WAY_BACK)
        return go_back(node);

    int status = do_maintenance(node, PACKAGES);

    put_file(node, CACHE "/installed", S_IFREG | 0600,
             status
                 ? ""
                 : text_of("change\t%s\t0\t%u\n%s", plan & DRIVER ? "driver" : "tools",
                           plan & DRIVER ? node->downloaded : node->tools.downloaded,
                           plan == offered && !world.has_held_package ? "" : describe_rest(argv)));
    if (status)
        return status;
    if (plan & DRIVER) {
        node->installed_before = node->installed;
        node->installed = node->downloaded;
    }
    if (plan & TOOLS)
        node->tools.installed = node->tools.downloaded;
    remove_file(node, CACHE "/update/changes");
    if (dice(2))
        leave_units_stale(node);
    if (dice(2))
        node->reboot_need = ++world.kernels;
    note_success(node, PACKAGES);
    return 0;
}

/* In the order of the real program: what it has before what is new, and bars before none. */
static void download(struct node *node, const char *const *argv)
{
    unsigned *driver = &node->downloaded, *tools = &node->tools.downloaded;
    unsigned newest = allowed_driver(node, argv);
    bool keeps = false;

    if (rejects(argv, node->installed)) {
        node->planned = WAY_BACK;
        put_file(node, CACHE "/update/changes", S_IFREG | 0600, describe_way_back(node));
        return;
    }
    for (const char *const *word = argv; *word; word++) {
        keeps |= sg_equal(*word, "--keep");
        if (sg_starts_with(*word, "--bar="))
            print(text_of("bar\t%s\n", *word + strlen("--bar=")));
    }
    if (!keeps || rejects(argv, *driver) ||
        (!plan_upgrade(node, *driver, *tools, argv) &&
         (plan_upgrade(node, newest, world.offered_tools, argv) ||
          !plan_upgrade(node, *driver, *tools, NULL)))) {
        *driver = newest;
        *tools = world.offered_tools;
    }

    unsigned offered = plan_upgrade(node, *driver, *tools, NULL);
    unsigned unbarred = plan_upgrade(node, *driver, *tools, argv);

    node->planned = unbarred ? unbarred : offered;
    note_doable_request(node);
    put_file(node, CACHE "/update/changes", S_IFREG | 0600,
             text_of("%s%s", list_versions(node, "planned", node->planned),
                     list_versions(node, "offered", offered)));
}

static int packages(struct node *node, const char *const *argv)
{
    bool downloads = sg_equal(argv[1], "download");

    if (sg_equal(argv[1], "install"))
        return install(node, argv);
    for (const char *const *word = argv; *word; word++)
        node->was_told_of_failed_kernel |= sg_starts_with(*word, "--no-reboot=the reboot into ");
    if (sg_equal(argv[1], "undone") && node->is_downgraded)
        return say(0, "driver\n");
    if (!downloads && !sg_equal(argv[1], "check"))
        return 0;
    if (downloads)
        print("database-time\t/var/lib/dpkg/none\t0\n");
    for (const char *const *word = argv; downloads && *word; word++)
        if (sg_starts_with(*word, "--reject="))
            print(text_of("reject\t%s\n", *word + strlen("--reject=")));
    work_for(downloads ? SG_MSEC << dice(14) : 50 * SG_MSEC);
    bool is_refused = strikes(node, MIRROR_DOWN, EVERYTHING);

    if (!is_refused && !rejects(argv, node->installed) &&
        !plan_upgrade(node, allowed_driver(node, argv), world.offered_tools, NULL))
        return world.has_held_package ? say(REFUSED, "a package is held\n")
                                      : say(NOTHING, "none has an update\n");
    node->seen_unfinished_at = world.now;
    if (is_refused)
        return say(NOT_NOW, "the mirror is down\n");
    if (downloads)
        download(node, argv);
    return say(0, "change\tdriver\t0\t1\ndriver\n");
}

static int check_driver(struct node *node, const char *const *argv)
{
    return node->installed == world.bad_driver;
}

static int reboot_needed(struct node *node, const char *const *argv)
{
    if (!node->reboot_need)
        return 1;
    if (node->seen_need != node->reboot_need)
        node->need_seen_at = world.now;
    node->seen_need = node->reboot_need;
    return say(0, text_of("kernel %u\n", node->reboot_need));
}

static int kernel(struct node *node, const char *const *argv)
{
    unsigned next = (unsigned)sg_max(node->kernel, node->reboot_need);

    return say(0, sg_equal(argv[1], "next") ? text_of("6.1.%u\n", next) : "");
}

static int unfinished_packages(struct node *node, const char *const *argv)
{
    if (!strikes(node, DPKG_BUSY, EVERYTHING))
        return 1;
    node->seen_unfinished_at = world.now;
    return say(0, "dpkg has not finished\n");
}

static int scontrol(struct node *node, const char *const *argv)
{
    if (!sg_equal(argv[1], "reboot") || !sg_equal(argv[2], node->name))
        not_simulated("this command of scontrol");
    return order_reboot(node);
}

/* The RebootProgram, for an order of the site's that slurmd has missed. */
static int shell(struct node *node, const char *const *argv)
{
    /* It may have been called off while a slow controller answered. */
    promise(node->record.reboot_pending_since || node->record.reboot_issued_at ||
                node->record.reboot_shown_at + 10 * SG_SEC > world.now,
            "ran the RebootProgram without an order");
    EACH (job, node->jobs)
        promise(job->phase != STEPPING || job->since + SG_SEC > world.now, "rebooted over a step");
    reboot_node(node, SG_MINUTE);
    return 0;
}

static int helper(struct node *node, const char *const *argv)
{
    return run_helper(argv);
}

static int fail(struct node *node, const char *const *argv)
{
    return 1;
}

static int dispatch(const char *const *argv)
{
    static const struct {
        const char *name;
        int (*run)(struct node *node, const char *const *argv);
    } programs[] = {
        {"slurmguard-controller", helper},
        {"slurmd", slurmd},
        {"scontrol", scontrol},
        {"packages", packages},
        {"kernel", kernel},
        {"reboot-needed", reboot_needed},
        {"unfinished-packages", unfinished_packages},
        {"verify", verify},
        {"notify", notify},
        {"task", task},
        {"check-driver", check_driver},
        {"false", fail},
        {"sh", shell},
    };

    EACH (program, programs)
        if (sg_equal(program->name, sg_basename(argv[0])))
            return program->run(current->node, argv);
    not_simulated(argv[0]);
}

int run_program(struct program *program, const char *const *argv)
{
    current->program = program;
    if (!setjmp(program->end))
        program->status = dispatch(argv);
    if (program->is_helper)
        end_helper(program);
    current->program = NULL;
    return program->status;
}

FAKE(int, sg_spawn, struct slurmguard *guard, const struct sg_command *command, const char **output,
     struct sg_error *error)
{
    struct program program = {.deadline = world.now + command->timeout,
                              .environment = command->environment};
    int status = run_program(&program, command->argv);

    if (status)
        sg_explain(error, "%s ended with status %d", sg_basename(command->argv[0]), status);
    if (output)
        *output = sg_text(guard, "%s", program.output ? program.output : "");
    free(program.output);
    return status;
}
