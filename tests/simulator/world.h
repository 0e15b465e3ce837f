/* What the parts of the simulator share. README describes the whole. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "base/clock.h"
#include "base/text.h"
#include "slurmguard.h"

/* A fake has the parameters of the real function, and needs few of them. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* Takes the place of a function: the program is linked with --wrap for each line that begins so. */
#define FAKE(type, name, ...)                                                                      \
    __typeof__(name) __wrap_##name;                                                                \
    type __wrap_##name(__VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): these declare the item.
#define EACH(item, array)                                                                          \
    for (__typeof__(&(array)[0]) item = (array); (item) < (array) + SG_COUNT(array); (item)++)
#define EACH_NODE(item)                                                                            \
    for (struct node *item = world.nodes; (item) < world.nodes + world.node_count; (item)++)
#define EACH_LINKED(item, first) for (__typeof__(&*(first)) item = (first); item; item = item->next)
// NOLINTEND(bugprone-macro-parentheses)

/* Times are microseconds since the epoch, and 0 is "never". */

#define SLURM_VERSION_TEXT "26.05.1"
#define DPKG_LOCK "/var/lib/dpkg/lock-frontend"
#define SPOOL_DIR "/var/spool/slurmd"
#define JOB_PLACES 4
#define NO_LIMIT (365 * SG_DAY) /* as Slurm plans for a job that has none */

struct file {
    struct file *next;
    char *path, *bytes;
    size_t path_length, size;
    mode_t mode;
    sg_usec changed_at;
    unsigned users;            /* its name, and the descriptors */
    pid_t writers[JOB_PLACES]; /* who has locked each 256 bytes, or listens on the socket */
    struct descriptor *flock;
};

struct descriptor {
    enum {
        CLOSED,
        OPEN_FILE,
        INOTIFY,
        PIDFD,
        SOCKET
    } kind;
    struct file *file;
    size_t offset;
    bool is_for_writing, has_events;
    pid_t pid;
    struct watch {
        char *path;
        uint32_t mask;
    } * watches;
    size_t watch_count;
};

/* A program that runs inside a process: the helper, or one of programs.c. */
struct program {
    sg_usec deadline;
    jmp_buf end;
    int status;
    const char *const *environment;
    const char *output_file;
    char *output;
    size_t output_size;
    void **blocks; /* the helper's memory, which ends with it */
    size_t block_count;
    bool is_helper;
};

struct process {
    struct process *next;
    struct node *node; /* NULL for the controller and the site */
    pid_t pid, parent; /* a parent of 0 hides it from /proc */
    const char *name;
    struct unit *unit;
    unsigned library; /* the version that it has mapped */
    bool has_ended;

    /* Only one that has a body. */
    void (*body)(void *argument);
    void *argument;
    struct coroutine *coroutine;
    uint64_t alarm;
    bool awaits_change;
    struct descriptor *descriptors;
    struct program *program;

    /* Only one of slurmguard's. */
    struct slurmguard *guard;
    sg_usec started_at;
    sg_usec turn_at;     /* when it last took the lock on the progress, or else started */
    bool found_progress; /* at that time */
    bool has_turn, took_turn, is_runner, is_forced, is_dry_run;
};

enum unit_state {
    INACTIVE,
    ACTIVATING,
    ACTIVE,
    DEACTIVATING,
    FAILED
};

enum unit_job {
    NO_UNIT_JOB,
    START,
    STOP,
    RESTART
};

struct unit {
    struct unit *next;
    const char *name, *description, *result;
    enum unit_state state;
    enum unit_job job;
    uint32_t job_id;
    pid_t pid;
    sg_usec started_at, active_at, stopping_at, process_started_at, process_ended_at;
    int status;

    /* A transient one. */
    bool is_transient, is_interceptor;
    const char **argv, **environment;
    const char *output_file;
    sg_usec timeout;
};

enum {
    MUNGE,
    ALPHA, /* it has nothing to do with the others */
    SLURMD,
    SERVICE_COUNT,
};

/* How slurmd's unit depends on munge's. */
enum link {
    UNLINKED,
    REQUIRES,
    STOP_PROPAGATED
};

/* A main process that a service has had. */
struct instance {
    pid_t pid;
    sg_usec started_at;
    bool is_ours, is_from_reload;
    bool was_well, was_fresh_and_well, is_told;
};

struct service {
    struct unit unit;
    struct node *node;
    struct process *worker; /* it carries out the unit's job */
    bool is_our_job, is_reloading;
    sg_usec counted_since;
    unsigned starts; /* since then, against the start limit */
    struct instance instances[64];
    size_t instance_count;

    /* What the promises go by. */
    bool is_ours;                      /* we took it down, and it has not been well since */
    bool is_owed_start, is_owed_fresh; /* it was asked for, and nothing has made that moot */
    bool is_cancelled, is_being_cancelled, has_failed_reload, was_ever_stopped;
    pid_t owed_after_pid; /* maintenance has left this process stale */
    pid_t restarted_by;
    sg_usec stopped_at; /* by the administrator; 0 once started again */
    sg_usec administered_at, cancelled_at, requested_at, tried_at, restarted_at, unwell_at;
    sg_usec done_told_at, reload_told_at, failure_told_at;
    unsigned notices_due;
};

enum {
    TASK_COUNT = 3,
    PACKAGES = TASK_COUNT,
    REBOOT,
    MAINTENANCE_COUNT
};

/* A name under which maintenance is requested. All of it is what the promises go by. */
struct maintenance {
    const char *name;
    /* Each task and each version of the package has a number, which rises. */
    unsigned owed, begun, withdrawn, latest;
    bool is_asked; /* a reboot, by the administrator */
    bool is_under_way, is_being_cancelled;
    bool has_failed;    /* and nobody has cancelled it, or run it anew */
    bool is_unchecked;  /* the node has not been well since it ended */
    const char *cause;  /* words that the message of its failure must have */
    unsigned successes; /* that have not been told */
    unsigned notices_due;
    sg_usec requested_at, began_at, ended_at, done_told_at, failure_told_at;
};

enum job_phase {
    NO_JOB,
    ALLOCATED,  /* only the controller knows it */
    STEPPING,   /* the witnesses see it too */
    SUSPENDED,  /* only the witnesses see it */
    COMPLETING, /* only the controller knows it, and grants a fence all the same */
    IN_EPILOG,
};

#define PHASE(phase) (1U << (phase))
#define ANY_WORK (~PHASE(NO_JOB))

struct job {
    enum job_phase phase;
    uint32_t id, node_count;
    sg_usec since, must_end;
    pid_t pid; /* of its step or epilog */
    bool leaves_cores_free;
    sg_usec started_at;
    const char *comment; /* or NULL */
    struct node *first;  /* of its nodes, which each have a copy; NULL if only this one is known */
    bool was_asked, was_requeued;
};

enum fault {
    CONTROLLER_AWAY,
    REPLIES_LOST, /* the controller acts, and we do not hear of it */
    CONTROLLER_SLOW,
    SYSTEMD_AWAY,
    WITNESS_FAILS,
    DISK_FULL,
    READ_ONLY,
    SYNC_FAILS, /* the file is replaced all the same */
    BAD_CONFIG,
    PREFLIGHT_FAILS,
    STARTS_FAIL,
    STARTS_MUTE,
    STARTS_SLOW,
    STARTS_HANG,
    REGISTRATION_REJECTED,
    VERIFY_FAILS,
    MIRROR_DOWN,
    DPKG_BUSY,
    REBOOTS_LOST,
    FAULT_COUNT,
};

/* The node as the controller has it. */
struct record {
    sg_usec down_since, reboot_pending_since, reboot_issued_at;
    bool is_drained, is_invalid, is_drained_as_invalid, has_timed_out, has_changed_reason;
    bool is_reboot_ours, is_rejection_ours;
    pid_t registered_pid;
    sg_usec slurmd_started, shown_at, reboot_shown_at;
    char *comment;
    struct reservation *reservations[64];
    size_t reservation_count;
};

struct hold {
    sg_usec since, until;
};

/* Which limit a closed node counts towards. */
enum outage {
    IN_SERVICE,
    OUT_FOR_RESTART,
    OUT_FOR_MAINTENANCE
};

/* The second guarded package, which only some nodes have. */
struct tools {
    bool is_there;
    unsigned installed, downloaded;
};

enum {
    DRIVER = 1,
    TOOLS = 2,
    WAY_BACK = 4
};

struct node {
    char name[8];
    bool is_up, watches_paths;
    sg_usec booted_at, clock_origin, boot_finished_at;
    sg_usec poll_at, scan_at; /* 0: at once */
    unsigned boots;
    struct file *files;
    struct process *processes;
    struct unit *units, runner;
    struct service services[SERVICE_COUNT];
    struct job jobs[JOB_PLACES];
    struct record record;
    unsigned faults[FAULT_COUNT];            /* a bit for each service or folder that it strikes */
    unsigned library, installed, downloaded; /* versions */
    unsigned installed_before;
    struct tools tools;
    unsigned planned;               /* DRIVER and TOOLS, as the last download has them */
    bool was_told_of_failed_kernel; /* its program "packages" */
    bool is_downgraded;             /* by hand, since the last installation */
    unsigned kernel;                /* that runs */
    unsigned reboot_need;           /* the kernel that waits, or 0 */
    bool is_slurmd_mute;
    sg_usec slurmd_serves_at;
    pid_t closing; /* slurmguard-boot.service, which slurmd waits for */
    pid_t administrator, scan, upgrade, health_check;

    /* What the promises go by. The times are the latest. */
    struct maintenance maintenance[MAINTENANCE_COUNT];
    struct hold own_hold, central_hold;
    enum outage outage;
    unsigned seen_need, rebooted_for;
    sg_usec upgrading_since, undrained_at;
    sg_usec closed_at, closing_turn_at, fence_made_at, fenced_at, fenced_until, fence_lost_at;
    sg_usec fault_struck_at, unwell_at, renewal_hindered_at, commanded_at, left_stale_at;
    sg_usec seen_unfinished_at, failed_at, job_moved_at, filed_at, hook_lost_at, need_seen_at;
    sg_usec doable_since; /* when an idle node could first have met a request */
    sg_usec useless_gap_since, idle_in_gap_since;
    bool was_filled;  /* by a job of several nodes, when we last asked */
    bool was_ordered; /* to be done by some time, which may close it under its jobs */
    bool is_closed_by_runner, had_multi_node_job;
    bool is_powered_down, has_slot;
    bool may_lack_slot; /* the fence was forced, intercepted or lost */
    bool was_closed_invalid;
    bool is_closed_unplanned; /* by a boot or a failed trial, which take no slot */
    bool is_reload_ordered;   /* since the node was last at rest */
    bool is_unverified;       /* the verify program has not passed since we restarted slurmd */
    bool owes_reboot, has_crashed;
    sg_usec reported_pass_at, failed_soak_at;
};

extern struct world {
    sg_usec now;
    struct node *nodes;
    unsigned node_count;

    /* The site. */
    char config[1024];
    enum link link;
    unsigned start_burst;
    sg_usec start_interval;
    sg_usec resume_timeout; /* 0: ten minutes */
    sg_usec reload_time;    /* beyond the usual */
    bool returns_to_service, has_health_check, lacks_inotify, lacks_plugin;
    bool stays_stale;   /* whatever restarts a unit */
    bool stays_in_need; /* of a reboot, after one */
    unsigned offered;   /* the package's version on the mirror */
    unsigned offered_tools;
    unsigned bad_driver; /* the version that soak_check finds out, or 0 */
    bool lacks_default_limit;
    bool has_bigger_node; /* on which each job has most of its CPUs */
    bool has_old_slurm;   /* which lets no node join a reservation */
    unsigned rejected_driver;
    unsigned kernels, tasks;

    /* What `config` says, for the promises. */
    bool has_held_package;  /* whose update is refused */
    unsigned claimed_count; /* of nodes in the partition, if it names more than exist */
    bool refuses, may_reload, has_verify_program, has_packages, reboots_if_needed, intercepts;
    bool lacks_fence, has_trials;
    bool is_stateless; /* each boot empties the node's disk */
    unsigned restart_slots, maintenance_slots;
    sg_usec soak, overdue_after, deadline; /* the last is 0 if gaps need not mind one */

    /* What goes wrong. */
    unsigned possible_faults, events_left;
    bool is_flaky; /* a fault strikes only some calls */
    bool kills_at_effects, controller_may_forget;
    struct process *chance;                                   /* it makes the events */
    void (*interfere)(struct node *node, const char *moment); /* before effects, and in preflight */
    sg_usec reservations_lost_at, calm_at;

    /* Jobs that offer to yield. */
    bool has_offers;   /* among the jobs that come by chance */
    sg_usec save_time; /* 0: they run on */
    uint64_t jobs_asked;

    /* For a benchmark. */
    sg_usec task_length;                                    /* 0: by chance */
    sg_usec (*oversleep)(struct node *node, sg_usec until); /* the runner's real time to wake */
    bool hides_reservations;                                /* that make no difference */
    uint64_t reservation_changes, requests;
} world;

/* The process that runs now. */
extern struct process *current;

#define SLURMD_OF(node) (&(node)->services[SLURMD])

/* chance.c */

extern struct findings {
    bool is_traced, tells_breach;
    FILE *output;
    const char *expected; /* the promise that a case is to break, or NULL */
    /* These are shared by all seeds of a run. */
    struct tally {
        unsigned trace_lines;
        char broken_promise[256];
        struct draw {
            const char *kind, *name;
            uint64_t count;
        } draws[1024];
    } * tally;
} findings;

/* The same seed gives the same numbers everywhere. */
void seed_dice(uint64_t seed);
unsigned dice(unsigned sides);
/* `node` may be NULL. */
void trace(const struct node *node, const char *format, ...) SG_PRINTF(2, 3);
_Noreturn void end_simulation(int status);
_Noreturn void break_promise(const char *what);
_Noreturn void not_simulated(const char *what);

/* Ends the simulation unless the promise is kept. */
#define promise(is_kept, otherwise) ((is_kept) ? (void)0 : break_promise(otherwise))

/* Counts a draw over all seeds, and returns `occurs`. The two strings are constants. */
bool count_if(bool occurs, const char *kind, const char *name);
/* These last until the simulation ends. */
void *allocate(size_t size);
char *text_of(const char *format, ...) SG_PRINTF(1, 2);

/* processes.c */

/* Without a body it only exists. */
struct process *spawn(struct node *node, const char *name, pid_t parent, void (*body)(void *),
                      void *argument);
struct process *find_process(const struct node *node, pid_t pid);
/* Takes NULL too. For the current process it does not return. */
void end_process(struct process *process, int status);
void sleep_for(sg_usec duration);
/* Until then at the latest, or until note_change() is called for the process's node. */
void await_change(sg_usec until);
void note_change(struct node *node);
void wake(struct process *process);
/* Runs the simulation until `body` returns. */
_Noreturn void simulate(void (*body)(void *), void *argument);
/* What the node's monotonic clock showed at that time; 0 for a time before its boot. */
sg_usec monotonic(const struct node *node, sg_usec time);

/* faults.c */

#define EVERYTHING (~0U)

enum folder {
    RUN_FOLDER,
    STATE_FOLDER,
    OTHER_FOLDER
};

void toggle_faults(struct node *node);
/* Whether the fault strikes that service or folder now. */
bool strikes(struct node *node, enum fault fault, unsigned victim);
/* Whether it strikes this call of the current process. */
bool call_fails(enum fault fault);
/* A call of slurmguard's takes this time, and meanwhile anything may happen. */
void take_time(sg_usec duration);
/* Around each change that slurmguard makes. It may be killed in either. */
void before_effect(const char *effect);
void after_effect(const char *effect);
void kill_ours(struct process *process);

/* files.c */

int fail_with(int cause);
struct file *find_file(const struct node *node, const char *path);
/* These two are the site's, and never fail. */
struct file *put_file(struct node *node, const char *path, mode_t mode, const char *text);
void remove_file(struct node *node, const char *path);
void write_at(struct file *file, size_t offset, const void *bytes, size_t size);
void append_to(struct node *node, const char *path, const char *text);
bool has_files_in(const struct node *node, const char *folder);
void empty_run_folder(struct node *node);
int new_descriptor(struct descriptor descriptor);
struct descriptor *descriptor_of(const struct process *process, int fd);
void close_descriptors(struct process *process);

/* proc.c */

/* Fills in a file of /proc. False if there is none. */
bool read_proc(const char *path, struct file *file);
/* Calls `add` with each name in a folder of /proc. False if there is none. */
bool list_proc(const char *path, void (*add)(void *list, const char *name), void *list);

/* systemd.c */

struct unit *find_unit(const struct node *node, const char *name);
void remove_unit(struct node *node, struct unit *unit);
void give_job(struct unit *unit, enum unit_job job);
void note_exit(struct node *node, struct unit *unit, int status);
void stop_transient_unit(struct node *node, struct unit *unit);

/* services.c */

struct service *service_named(struct node *node, const char *name);
unsigned index_of(const struct service *service);
struct instance *instance_of(struct service *service);
bool is_running(const struct service *service);
bool is_changing(const struct service *service);
bool is_stale(const struct service *service);
bool is_kept_down(const struct service *service);
bool slurmd_answers(const struct node *node);
void begin_job(struct service *service, enum unit_job job, bool is_ours);
void cancel_job(struct service *service);
void reload_slurmd(struct node *node);
void crash_service(struct service *service);
void lose_reloading_slurmd(struct node *node);
void administer(struct service *service, enum unit_job job);
/* Makes it one that has run for long. */
void set_running(struct service *service);

/* node.c */

#define SETTLING_TIME (1000 * SG_SEC)

/* Idle nodes, on which slurmguard is enabled. It takes SETTLING_TIME. */
void make_cluster(unsigned node_count);
struct process *spawn_ours(struct node *node, const char *name, void (*body)(void *),
                           void *argument);
void await_end(struct node *node, pid_t pid);
void hinder_renewal(struct node *node, sg_usec duration);
void start_runner(struct node *node, sg_usec delay);
/* As slurmguard.path does. */
void watch_paths(struct node *node);
void start_scan(struct node *node);
/* From now on the timers of the poll run on each node, and with `scans` that of the scan. */
void start_timers(bool scans);
void reboot_node(struct node *node, sg_usec absence);
bool is_at_rest(const struct node *node);
void replace_library(struct node *node);

/* The paths of slurmguard.path, as "DirectoryNotEmpty=PATH" or "PathExists=PATH", and NULL. */
extern const char *const watched_paths[];

/* jobs.c */

/* Whether any job is in one of these phases, as PHASE(STEPPING) | PHASE(SUSPENDED). */
bool has_job(const struct node *node, unsigned phases);
void start_job(struct node *node, struct job *job, sg_usec limit, uint32_t node_count);
void set_phase(struct node *node, struct job *job, enum job_phase phase);
void move_a_job(struct node *node);
void end_jobs(struct node *node);

/* offers.c */

#define OFFER "run 7, slurmguard:signal=B:USR1"
#define ASKED_TO_YIELD "is asked to yield"

/* In that place of each node from `first` on. It leaves cores free. Returns the first's copy. */
struct job *start_job_on(struct node *first, unsigned node_count, unsigned place, sg_usec limit,
                         const char *comment);
void end_job_everywhere(struct job job);

/* programs.c */

/* These return the status as sg_spawn() does. */
int run_program(struct program *program, const char *const *argv);
/* The current program takes this time, unless it is killed at its deadline. */
void work_for(sg_usec duration);
void print(const char *text);
_Noreturn void exit_program(int status);

/* helper.c */

void prepare_helper(void);
int run_helper(const char *const *argv);
void end_helper(struct program *program);

/* controller.c */

/* A message to or from the controller, which the fault may lose. False with an errno. */
bool travel(enum fault fault);
struct node *node_named(const char *name);
bool is_drained(const struct node *node);
bool takes_job(const struct node *node, sg_usec limit);
void register_slurmd(struct node *node);
void resume_node(struct node *node);
int order_reboot(struct node *node);
void call_off_reboot(struct node *node);

/* reservations.c */

struct span {
    sg_usec from, until;
};

/* The first of the node's reservations that ends after `time`; from SG_FOREVER if there is none. */
struct span next_reservation(const struct node *node, sg_usec time);
/* Likewise of its gaps that have not ended. */
struct span next_gap(const struct node *node);
/* When the last fence ends, also if that has passed; 0 if there is none. */
sg_usec end_of_fence(const struct node *node);
bool is_fenced(const struct node *node);
/* The name of one that is not a trial's, or NULL. */
const char *find_leftover(void);
void lose_reservations(void);
void forget_last_seconds(void);

/* promises.c */

/* Whether it happened before the current process began to decide. */
bool predates_turn(sg_usec time);
bool could_know_slurmd(struct node *node);
bool has_just_lost_fence(const struct node *node);
bool has_known_script(const struct node *node, pid_t pid);
/* Whether we have had the chance to see what happened to the node in Slurm at that time. */
bool is_known(const struct node *node, sg_usec time);
/* Notes who is well and who is not. It follows each change. */
void observe(struct node *node);
void check_restart(struct service *service);
void check_reload(struct node *node);
void check_slurmd_start(struct node *node);
void check_hold(struct node *node, bool completes);
void check_slots(struct node *node, enum outage outage);
void check_opening(struct node *node);
/* The current process has taken the lock on the progress, or writes a request. */
void note_turn(struct node *node);
/* The current process stores a plan of its own. */
void note_plan(struct node *node, const char *progress);
void note_request(struct node *node, const char *name);

/* gaps.c */

void note_doable_request(struct node *node);
/* The current process puts its node into this gap. */
void check_new_gap(struct node *node, struct span gap);
/* It is part of observe(). */
void observe_gap(struct node *node);

/* maintenance.c */

/* NULL for the name of a unit. */
struct maintenance *maintenance_named(struct node *node, const char *name);
/* Checks that it may begin now. `update` is its number, or 0 if it needs no trial. */
void begin_maintenance(struct node *node, unsigned kind, unsigned update);
/* `cause` is NULL unless it has failed. */
void end_maintenance(struct node *node, unsigned kind, const char *cause);
void note_success(struct node *node, unsigned kind);
void note_no_change(struct node *node, unsigned kind, bool was_unverified);
/* It needs a new one, as after the rejection of a driver that it has failed with. */
void forget_trial_of_tools(void);
void note_marker(struct node *node, const char *record);
void check_no_failed_soak(const struct node *node);
void note_crash(struct node *node);
void accept_failure(struct node *node, struct maintenance *maintenance);
/* A runner that is killed, or cannot sync, may have stored more than it has told. */
bool progress_has(const struct node *node, const char *flag);
bool progress_contains(const struct node *node, const char *text);
/* Whether any is under way or has failed, or the node has not been well since. */
bool is_closed_for_maintenance(const struct node *node);
bool must_stay_closed(const struct node *node);
/* Whether any has ended behind this fence. */
bool completes_maintenance(const struct node *node);
void check_nothing_owed(struct node *node);
void check_maintenance_done(struct node *node, const char *name, const char *text);
void check_maintenance_failed(struct node *node, struct maintenance *maintenance, const char *text);
