/*
 * A node in memory, under the real runner, verbs, reports and progress file.
 *
 *     runner.c      runs the library there, and states what must hold at the end
 *     rare_cases.c  orders of events that few seeds bring, written out
 *     commands.c    the administrator's commands, and what their exit status must mean
 *     messages.c    the journal and the notices, and when each is true
 *     promises.c    what must hold when slurmguard disturbs or opens the node
 *     node.c        the site's settings, time, and the table of what happens by chance
 *     faults.c      what can go wrong
 *     jobs.c        jobs, and the witnesses that see them
 *     services.c    the units as systemd runs them
 *     systemd.c     what the library sees of those, and does to them
 *     controller.c  the node's state and reservations in Slurm
 *     requests.c    requests, and the upgrades that file them
 *     maintenance.c what tasks, upgrades of packages and reboots have in common
 *     tasks.c, packages.c, reboots.c  each of those, from its request to its messages
 *     task_units.c  the transient units in which the first two run
 *     interception.c  restarts of slurmd that others ask systemd for
 *     files.c       the two folders
 *
 * The sg_ functions in these files stand in for the library's own. The linker takes them and leaves
 * the real ones in the archive, so a "multiple definition" means that one is missing here.
 *
 * A new action needs a stand-in for its effect, between before_effect() and after_effect(), that
 * calls check_disturbance(); a row in node.c or commands.c that asks for it; a row in messages.c
 * for its outcome; and a line in check_end() of runner.c.
 */
#pragma once

#include "../harness.h"
#include "chance.h"
#include "state/requests.h"
#include "systemd/transient.h"
#include "systemd/unit.h"

/* A stand-in has the real function's parameters, `guard` among them, and needs few. */
#pragma GCC diagnostic ignored "-Wshadow"
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* Times are on one clock that goes on over a reboot, and 0 is "never". */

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
    sg_usec since;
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
    STOP_PROPAGATED,
};

/* A main process that a service has had. */
struct process {
    sg_usec started_at;
    bool is_ours, is_from_reload;
    bool was_well, was_fresh_and_well;
    bool is_told;
};

struct service {
    const char *name;
    enum sg_unit_state state;
    pid_t pid; /* of the latest process, and its index */
    struct process processes[256];
    sg_usec started_at, active_at;
    sg_usec changing_since, settles_at, reloads_at;
    bool exited_by_itself;
    uint64_t stale; /* the fingerprint */
    sg_usec counted_since;
    unsigned starts; /* since then, against the start limit */

    bool is_requested;
    struct sg_request request;

    /* What the promises go by. */
    bool is_ours;                      /* we took it down, and it has not been well since */
    bool is_our_start;                 /* the one that is under way */
    sg_usec stopped_at;                /* by the administrator; 0 once started again */
    bool is_owed_start, is_owed_fresh; /* it was asked for, and nothing has made that moot */
    bool is_cancelled, ever_stopped;
    pid_t owed_after_pid; /* maintenance has left this process stale */
    sg_usec administered_at;
    sg_usec tried_at, restarted_at; /* by us: the call, and its effect */
    sg_usec unwell_at;              /* when last */
    bool has_failed_reload;
    sg_usec done_told_at, reload_told_at, failure_told_at;
    unsigned notices_due;
};

enum {
    TASK_COUNT = 3,
    PACKAGES = TASK_COUNT,
    REBOOT,
    MAINTENANCE_COUNT,
};

/* A name under which maintenance is requested. */
struct maintenance {
    const char *name;
    bool is_requested;
    struct sg_request request;

    /* What the promises go by. */
    sg_usec requested_at;
    bool is_owed; /* the latest request has not been carried out or cancelled */
    bool is_under_way;
    bool has_failed;   /* and nobody has cancelled it, or run it anew */
    bool is_unchecked; /* the node has not been well since it ended */
    sg_usec began_at, ended_at;
    uint64_t begun_id;  /* of a task */
    const char *cause;  /* words that the message of its failure must have */
    unsigned successes; /* that have not been told */
    sg_usec done_told_at, failure_told_at;
    unsigned notices_due;
};

struct task_unit {
    char name[64]; /* "" if there is none */
    struct sg_task_unit shown;
    sg_usec ends_at;
    struct maintenance *maintenance; /* NULL for a download */
};

struct controller {
    sg_usec down_since, reboot_pending_since; /* as the site set them */
    bool is_drained;                          /* likewise */
    bool is_invalid, is_drained_as_invalid;
    bool is_rejection_ours;
    pid_t registered_pid;
    int64_t slurmd_started;
    sg_usec shown_at; /* when we last asked about the node */

    sg_usec fence_made_at, fenced_at, fenced_until, fence_lost_at;
    bool has_slot, is_maintenance_slot;
    char fence_name[32], gap_name[32], slot_record[160];
    sg_usec gap_from, gap_until;

    /* The reboot that we have ordered. */
    sg_usec issues_reboot_at, reboot_issued_at;
    bool has_changed_reason, has_timed_out;
};

enum fault {
    CONTROLLER_AWAY,
    REPLIES_LOST, /* the controller acts, and we do not hear of it */
    CONTROLLER_SLOW,
    LEASES_TAKEN,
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

/* The one process of slurmguard's that holds the lock. */
struct turn {
    sg_usec began_at; /* 0 while there is none */
    bool is_held, is_forced, is_dry_run;
    struct maintenance *cancels;
};

extern struct node {
    /* Chosen by the seed. */
    unsigned possible_events, possible_faults;
    bool is_flaky; /* a fault strikes only some calls */
    bool kills_at_effects;
    enum link link;
    bool stays_stale; /* whatever restarts it */
    bool returns_to_service, has_health_check;
    unsigned start_burst;
    sg_usec start_interval;
    bool refuses, may_reload, has_slots, has_verify_program;
    bool has_packages, reboots_if_needed;
    bool stays_in_need; /* of a reboot, after one */
    bool wants_fence;   /* false to show the harm without one */
    char config[512];
    void (*interfere)(const char *moment); /* called before each effect, and in preflight */

    sg_usec now, booted_at, next_event_at;
    unsigned events_left;
    unsigned faults[FAULT_COUNT]; /* a bit for each service or folder that it strikes */
    struct job jobs[3];
    struct service services[SERVICE_COUNT];
    sg_usec slurmd_serves_at;
    bool is_slurmd_mute;
    struct controller controller;
    sg_usec upgrading_since;
    sg_usec health_check_from, health_check_until;
    struct turn turn;
    struct maintenance maintenance[MAINTENANCE_COUNT];
    struct task_unit task_units[32], stopped_unit;
    bool has_update, has_downloaded;
    unsigned reboot_needs, reboot_need, requested_for,
        rebooted_for; /* each need has a number; 0 is none */

    /* What the promises go by. The times are the latest. */
    sg_usec fault_struck_at, unwell_at, calm_at;
    sg_usec commanded_at, left_stale_at;
    bool owes_reboot;
    sg_usec verifying_since, let_through_at; /* the verify program, and an intercepted restart */
    sg_usec seen_unfinished_at;
    sg_usec failed_at; /* when that phase was stored */
    sg_usec closed_at, renewal_hindered_at;
    bool may_lack_slot;     /* a fence was forced, or was lost, since the progress file was made */
    bool is_reload_ordered; /* likewise */
    bool is_unverified;     /* the verify program has not passed since we restarted slurmd */
} node;

#define slurmd_service (&node.services[SLURMD])

/* node.c */

/* An idle node on which nothing happens until `events_left` is set. */
void draw_node(uint64_t seed);
/* Meanwhile anything may happen, also the death of the process that has the turn. */
void let_pass(sg_usec duration);
/* For the end of a stand-in: lets a moment pass, and returns `result`. */
bool moment(bool result);
/* Around each change that slurmguard makes. It may be killed in either. */
void before_effect(const char *effect);
void after_effect(const char *effect);
/* What the node's monotonic clock showed at that time; 0 for a time before its boot. */
sg_usec monotonic(sg_usec time);
int64_t wall_seconds(sg_usec time);
sg_usec time_of_wall_seconds(int64_t seconds);
/* When something next falls due, or SG_FOREVER. */
sg_usec next_change(void);
void reboot_node(sg_usec absence);
/* Ends the jobs, the faults and the upgrade. */
void calm_down(void);

/* faults.c */

#define EVERYTHING (~0U)
void toggle_faults(void);
/* Whether the fault strikes that service or folder now. */
bool strikes(enum fault fault, unsigned victim);
/* Lets a moment pass, and fails if the fault strikes this call. */
bool survives(enum fault fault, struct sg_error *error);

/* jobs.c */

/* Whether any job is in one of these phases, as PHASE(STEPPING) | PHASE(SUSPENDED). */
bool has_job(unsigned phases);
void move_a_job(void);
void end_jobs(void);
void begin_a_health_check(void);
/* One that began before our turn still runs. */
bool has_known_health_check(void);

/* services.c */

struct service *service_named(const char *name);
unsigned index_of(const struct service *service);
struct process *process_of(struct service *service);
bool slurmd_answers(void);
bool is_kept_down(const struct service *service);
void begin_start(struct service *service, bool is_ours);
/* Does what has fallen due. */
void run_services(void);
sg_usec next_service_change(void);
void administer(struct service *service, bool stops);
void administer_a_unit(void);
void start_after_boot(struct service *service);

/* controller.c */

/* A message to or from the controller, which the fault may lose. */
bool travel(enum fault fault, struct sg_error *error);
bool is_fenced(void);
bool has_gap(void);
bool takes_jobs(void);
void run_controller(void);
void lose_reservations(void);
void toggle_down(void);
void toggle_drain(void);
void toggle_pending_reboot(void);
void resume_node(void);

/* requests.c */

void file_request(struct service *service, bool if_stale);
void request_slurmd(void);
void request_another_unit(void);
void move_the_upgrade(void);

/* maintenance.c */

/* NULL for the name of a unit. */
struct maintenance *maintenance_named(const char *name);
void request_maintenance(struct maintenance *maintenance, bool if_needed);
/* Checks that it may begin now. */
void begin_maintenance(struct maintenance *maintenance);
/* `cause` is NULL unless it has failed. */
void end_maintenance(struct maintenance *maintenance, const char *cause);
/* Whether any is under way or has failed, or the node has not been well since. */
bool must_stay_closed(void);
/* From here on the `cancel` that has the turn holds, even if it is killed. */
void accept_failure(void);
void leave_units_stale(void);
/* Whether any has ended behind this fence. */
bool completes_maintenance(void);
/* A command has succeeded, and the reboot and the restarts that are needed now are owed. */
void note_success(void);
void check_nothing_owed(void);
void forgive_what_is_owed(void);
void check_maintenance_done(const char *name, const char *text);
void check_maintenance_failed(struct maintenance *maintenance, const char *text);

/* tasks.c */

void request_a_task(void);
/* Like begin_download() and begin_install(), it returns the status that the command will have. */
int begin_task(struct maintenance *task, const char *unit);
void end_task(void);

/* packages.c */

void publish_an_update(void);
int look_for_updates(void);
int begin_download(void);
int begin_install(void);
void end_install(void);

/* reboots.c */

void request_a_reboot(void);
void come_to_need_a_reboot(void);
void note_automatic_request(void);
void run_reboot(void);
sg_usec next_reboot_change(void);
void note_boot(void);

/* task_units.c */

void run_task_units(void);
sg_usec next_task_unit_change(void);
void stop_a_task_unit(void);
void lose_task_units(void);

/* files.c */

enum folder {
    RUN_FOLDER,
    STATE_FOLDER,
};

void empty_folder(enum folder folder);
bool has_progress_file(void);
/* Whether the stored phase is acting, verifying or failed. */
bool is_stored_as_closed(void);

/* promises.c */

bool predates_turn(sg_usec time);
bool could_know_slurmd(void);
/* Notes who is well and who is not. It follows each change. */
void observe(void);
/* We are about to do what costs the jobs in these phases. */
void check_disturbance(unsigned harmed);
/* We are about to give slurmd a new process. */
void check_slurmd_start(void);
void check_opening(void);
bool has_just_lost_fence(void);
/* Whether we have had the chance to see what happened to the node in Slurm at that time. */
bool is_known(sg_usec time);

/* interception.c */

/* Someone asks systemd to restart slurmd: while no process of ours has the turn, and while one has.
 */
void intercept(struct service *service);
void restart_from_outside(void);

/* commands.c */

void give_a_command(void);
/* Cancels the maintenance that the message says to cancel, if any. */
void follow_advice(const char *message);
/* Nothing stands in its way, so it must succeed. */
void restart_a_quiet_node(void);

/* runner.c */

void start_runner(void);
void drive_runner(void);
/* Drives the runner, and tends the node, until nothing is left to do. */
void come_to_rest(void);
void take_turn(void);
void end_turn(void);
/* As slurmguard.path decides it. */
bool has_business(void);
