/*
 * libslurmguard: restart slurmd without losing jobs.
 * SPDX-License-Identifier: GPL-2.0-or-later
 *
 *     struct slurmguard *guard = slurmguard_new();
 *
 *     if (slurmguard_check(guard) == SLURMGUARD_BUSY)
 *         slurmguard_request(guard, NULL, SLURMGUARD_IF_STALE);
 *     puts(slurmguard_message(guard));
 *     slurmguard_free(guard);
 *
 * The library never prints or exits. Only the fleet and config calls work without root. A guard
 * serves one thread at a time. All text that comes back is valid UTF-8. Structures are allocated by
 * the library; later releases may add members at their end and values to enumerations.
 */
#ifndef SLURMGUARD_H
#define SLURMGUARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The values of both enumerations are the command's exit statuses. */
enum slurmguard_verdict {
    SLURMGUARD_IDLE = 0,
    SLURMGUARD_BUSY = 1,
    SLURMGUARD_UNKNOWN = 3,
};

enum slurmguard_result {
    SLURMGUARD_OK = 0,
    SLURMGUARD_REFUSED = 1,
    SLURMGUARD_INVALID = 2, /* a bad argument or configuration */
    SLURMGUARD_CANNOT_TELL = 3,
    SLURMGUARD_FAILED = 4,
};

/* The library's release, such as "1.0.0". */
const char *slurmguard_version(void);

/* Returns NULL if memory ran out. Opens no file or connection. */
struct slurmguard *slurmguard_new(void);
void slurmguard_free(struct slurmguard *guard);

/* One line on what the last call found or did, or why it failed. Valid until the next call. */
const char *slurmguard_message(const struct slurmguard *guard);

/*
 * Has `listener` told, as it happens, of what a call does on the way: a risk that a forced restart
 * takes, a line that the site must add. `priority` is as in syslog(3).
 */
typedef void slurmguard_listener(void *data, int priority, const char *text);
void slurmguard_listen(struct slurmguard *guard, slurmguard_listener *listener, void *data);

/* Looking */

/*
 * Whether there is work on this node, at the least cost. A script that slurmd runs does not count
 * itself. Idle is no permission to restart: a job may arrive the next moment.
 */
enum slurmguard_verdict slurmguard_check(struct slurmguard *guard);

/*
 * False, with a message on what it is instead, if this host is certainly no compute node. The calls
 * that would act on this node then return INVALID. Since 1.2.
 */
bool slurmguard_is_node(struct slurmguard *guard);

/* "idle", "busy" or "unknown". */
const char *slurmguard_verdict_name(enum slurmguard_verdict verdict);

/* Times are seconds since the epoch. */
struct slurmguard_step {
    uint32_t job_id;
    const char *step; /* "batch", "extern", "interactive" or a number */
    uid_t uid;        /* (uid_t)-1 if the plugin did not record the step */
    const char *name; /* the job's, or ""; the user's text, control characters included */
    int64_t started;
    bool recorded;
};

struct slurmguard_pending {
    const char *unit; /* or "NAME.task", "packages" or "reboot" */
    bool if_stale;
    int64_t since;
    bool overdue;
    const char *waits_for; /* one word, listed in slurmguard(8) */
    const char *detail;
    /* Since 1.1: */
    const char *origin;  /* where the request came from, unless from a plain request; or NULL */
    const char *action;  /* "restart", "task", "packages" or "reboot" */
    const char *task;    /* its name, or NULL */
    int64_t expected_by; /* if no further job starts; 0 if unknown */
};

struct slurmguard_stale {
    const char *unit;
    int64_t since; /* at the latest; 0 if unknown */
    size_t file_count;
    const char *const *files; /* those that were deleted or replaced */
};

struct slurmguard_hold {
    const char *who;
    const char *reason;
    int64_t since;
    int64_t until; /* 0: until released */
    /* Since 1.2. */
    bool central; /* it is kept on the controller */
};

struct slurmguard_last_restart {
    const char *unit;
    const char *result; /* "restarted", "reloaded", "task-done", "upgraded", "rebooted", "failed" */
    const char *detail;
    int64_t time;
};

/* An update that this node was the first to take. Since 1.2. */
struct slurmguard_trial {
    const char *unit;  /* as in slurmguard_pending */
    const char *state; /* "begun", "soaking" or "failed" */
    const char *detail;
    int64_t since;
    int64_t until; /* when the soak ends, or 0 */
};

struct slurmguard_status {
    enum slurmguard_verdict verdict;
    const char *reason;
    size_t step_count;
    const struct slurmguard_step *const *steps; /* by job, then step */
    size_t pending_count;
    const struct slurmguard_pending *const *pending;
    const struct slurmguard_hold *hold;                 /* or NULL */
    const struct slurmguard_last_restart *last_restart; /* or NULL */
    const char *config_error;                           /* or NULL */
    const char *storage_error; /* why its own folders cannot be written, or NULL; since 1.1 */
    size_t stale_count;
    const struct slurmguard_stale *const *stale;
    const char *stale_error; /* why that list may lack a unit, or NULL */
    /* Since 1.2: */
    const char *needed_reboot; /* why one is needed and not pending, or NULL */
    size_t trial_count;
    const struct slurmguard_trial *const *trials;
};

/* Returns NULL, with a message, if it cannot look at all. */
struct slurmguard_status *slurmguard_status(struct slurmguard *guard);
void slurmguard_status_free(struct slurmguard_status *status);

/* Prometheus text, for free(), or NULL with a message. */
char *slurmguard_metrics(struct slurmguard *guard);

struct slurmguard_finding {
    const char *id;  /* one word, listed in slurmguard(8) */
    bool is_problem; /* otherwise a note */
    const char *file;
    const char *effect;
    const char *remedy;
};

struct slurmguard_diagnosis {
    size_t problem_count;
    size_t finding_count;
    const struct slurmguard_finding *const *findings;
    /* Since 1.1: */
    bool is_intercepting; /* intercept = yes is armed for each running slurmd */
    /* Since 1.2: */
    const char *host; /* "node", "controller", "database" or "login" */
};

/* Checks all that protection rests on. Returns NULL, with a message, if it cannot look at all. */
struct slurmguard_diagnosis *slurmguard_doctor(struct slurmguard *guard);
void slurmguard_diagnosis_free(struct slurmguard_diagnosis *diagnosis);

struct slurmguard_setting {
    const char *section;
    const char *key;
    const char *value; /* as it was typed; "" if it is not set */
    bool is_default;   /* the file does not set it */
};

struct slurmguard_config {
    const char *file;
    const char *error; /* the file's first mistake, or NULL; with one, no restart is made */
    size_t setting_count;
    const struct slurmguard_setting *const *settings;
};

/* Every key of slurmguard.conf(5), with the value in force. NULL, with a message, on failure. */
struct slurmguard_config *slurmguard_config(struct slurmguard *guard);
/* Likewise for `file`, which must exist, on any host and as any user. Since 1.2. */
struct slurmguard_config *slurmguard_config_file(struct slurmguard *guard, const char *file);
void slurmguard_config_free(struct slurmguard_config *config);

/* What was done to this node, since 1.2. */

struct slurmguard_change {
    const char *name;
    const char *from, *to; /* NULL where the package was not installed */
};

struct slurmguard_event {
    int64_t time;
    const char *action; /* "restart", "reload", "task", "packages" or "reboot" */
    const char *unit;   /* as in slurmguard_pending */
    const char *result; /* as in slurmguard_last_restart; since 1.3 also "asked" */
    const char *message;
    size_t package_count;
    const struct slurmguard_change *const *packages;
    const struct slurmguard_change *kernel; /* around a reboot; or NULL */
};

struct slurmguard_history {
    int64_t since; /* 0: no limit */
    int64_t journal_begins;
    const char *note; /* that the journal does not reach back to `since`; or NULL */
    size_t event_count;
    const struct slurmguard_event *const *events; /* oldest first */
};

/*
 * Reads the journal. `since` is a time as in slurmguard(8), or NULL. `*history` is NULL unless the
 * result is OK.
 */
enum slurmguard_result slurmguard_history(struct slurmguard *guard, const char *since,
                                          struct slurmguard_history **history);
void slurmguard_history_free(struct slurmguard_history *history);

/* The whole cluster, since 1.1. Text is "" and a time is 0 where none is known. */

struct slurmguard_node {
    const char *name;
    const char *state; /* "failed", "closed", "waiting", "unknown" or "current" */
    const char *detail;
    const char *kernel;
    const char *reservation; /* slurmguard's on this node */
    int64_t slurmd_started, booted;
    int64_t free_by; /* when the time limits of its running jobs end */
    /* Since 1.2: */
    const char *pending;   /* what waits, such as "upgrade and reboot" */
    int64_t pending_since; /* of the oldest request */
    /* Since 1.3: */
    int64_t reserved_from; /* a job whose time limit reaches beyond it cannot start here */
};

struct slurmguard_node_group {
    const char *state, *detail;
    const char *nodes; /* a host list */
    uint64_t count;
    int64_t free_by;     /* the latest that is known */
    uint64_t open_ended; /* how many have a job with no known end */
};

/* A job that keeps waiting nodes beyond a given time; since 1.2. */
struct slurmguard_job {
    uint64_t job_id, uid;
    int64_t end;       /* of its time limit; 0 if it has none or is suspended */
    const char *nodes; /* a host list of those nodes */
    /* Since 1.3: */
    const char *offer;       /* the signal on which it offers to yield, such as "B:USR1" */
    const char *offer_error; /* why its offer is of no use */
};

/* A hold on the controller, or the trial of an update; since 1.2. */
struct slurmguard_marker {
    const char *nodes; /* a host list */
    const char *detail;
    int64_t since;
    int64_t until; /* when a hold ends, or a trial is due; 0 if no time is set */
    /* Since 1.3: what a trial is of, each in the form that slurmguard_accept() takes. */
    size_t update_count;
    const char *const *updates;
};

/* Since 1.3. */
struct slurmguard_order {
    const char *goal;  /* "restart", "upgrade", "reboot" or "upgrade and reboot" */
    const char *scope; /* "all nodes", "the partition NAME" or a host list */
    const char *who;
    int64_t since, by;
    uint64_t node_count, done_count;
    const char *left;   /* a host list of the nodes that are not done */
    const char *detail; /* how it stands, in words */
};

/* What slurmguard's reservations let start now, on the nodes that are in service. Since 1.3. */
struct slurmguard_time_limit {
    uint64_t unlimited_count; /* of the nodes that take any time limit */
    int64_t longest;          /* in seconds, on the others; 0 if they take no job */
    uint64_t longest_count;   /* of the nodes that take that one */
};

struct slurmguard_fleet {
    int64_t since;
    size_t node_count;
    const struct slurmguard_node *const *nodes;
    size_t group_count;
    const struct slurmguard_node_group *const *groups;    /* failed nodes first */
    const char *restart_slots, *maintenance_slots, *gaps; /* host lists of their holders */
    const char *hidden; /* a line on what PrivateData keeps from this user */
    /* Since 1.2. With `by`, the nodes are only those that wait and will not be free by then. */
    int64_t by;
    size_t job_count;
    const struct slurmguard_job *const *jobs; /* that keep them, the last to end first */
    const char
        *maybe_late; /* a host list of the nodes in the state "unknown" that have such jobs */
    size_t hold_count;
    const struct slurmguard_marker *const *holds; /* as far as they cover the chosen nodes */
    size_t trial_count;
    const struct slurmguard_marker *const *trials; /* those that have not passed, on any node */
    /* Since 1.3. */
    size_t order_count;
    const struct slurmguard_order *const *orders;   /* those that concern any of the chosen nodes */
    const struct slurmguard_time_limit *time_limit; /* NULL if no node has a gap */
    size_t rejected_count;
    const char *const *rejected; /* each in the form that slurmguard_accept() takes */
    const char *advice;          /* a line on how to settle a failed trial, or NULL */
};

/*
 * Asks the controller, as any user and on any host where sinfo works. `nodes` is a host list and
 * `since` a time as in slurmguard(8); either may be NULL. `*fleet` is NULL unless the result is OK.
 */
enum slurmguard_result slurmguard_fleet(struct slurmguard *guard, const char *nodes,
                                        const char *since, struct slurmguard_fleet **fleet);
/* The same, for the nodes in `partition` and those that are late for `by`, unless NULL. Since 1.2.
 */
enum slurmguard_result slurmguard_fleet_select(struct slurmguard *guard, const char *nodes,
                                               const char *partition, const char *since,
                                               const char *by, struct slurmguard_fleet **fleet);
void slurmguard_fleet_free(struct slurmguard_fleet *fleet);

/* Restarting. `unit` is a guarded service, with or without ".service"; NULL is the running slurmd.
 */

enum {
    SLURMGUARD_IF_STALE = 1 << 0,   /* request: only if the unit maps a replaced file */
    SLURMGUARD_DRY_RUN = 1 << 1,    /* restart: stop before the fence */
    SLURMGUARD_FORCE = 1 << 2,      /* restart: go on whatever stands in the way */
    SLURMGUARD_NO_SCAN = 1 << 3,    /* enable: leave the hourly scan off */
    SLURMGUARD_HOOKS_ONLY = 1 << 4, /* enable: only bring needrestart's hooks up to date */
    SLURMGUARD_PACKAGES = 1 << 5,   /* an order: upgrade */
    SLURMGUARD_REBOOT = 1 << 6,     /* an order: reboot */
};

/* Files a restart for the runner to make once it is safe, and returns at once. */
enum slurmguard_result slurmguard_request(struct slurmguard *guard, const char *unit,
                                          unsigned flags);

/* Files a command, which ends with NULL, to be run once as root when the node is idle and closed.
 */
enum slurmguard_result slurmguard_request_task(struct slurmguard *guard, const char *name,
                                               const char *const *command);
/*
 * Files the installation of `packages`, from any origin. Each is NAME or NAME=VERSION, and the last
 * is NULL. With none, the node refreshes its package lists and takes all updates that automatic
 * updates allow. INVALID if one is unknown, and REFUSED if they cannot be installed. Since 1.3.
 */
enum slurmguard_result slurmguard_request_packages(struct slurmguard *guard,
                                                   const char *const *packages);
/* Files a reboot through Slurm, for when the node is idle and closed. */
enum slurmguard_result slurmguard_request_reboot(struct slurmguard *guard);

/*
 * Waits for the request that the last call on this guard filed, for at most `duration` (NULL: no
 * limit). OK: it is done, or none was needed. REFUSED: it still waits, or was withdrawn. FAILED: it
 * has failed. The listener hears what it waits for. A signal does not end the wait.
 */
enum slurmguard_result slurmguard_wait(struct slurmguard *guard, const char *duration);

/* Withdraws a request. Here NULL is every pending request of a slurmd unit. */
enum slurmguard_result slurmguard_cancel(struct slurmguard *guard, const char *unit);

/* Likewise for maintenance. If it has failed, these accept the failure, and the node opens. */
enum slurmguard_result slurmguard_cancel_task(struct slurmguard *guard, const char *name);
enum slurmguard_result slurmguard_cancel_packages(struct slurmguard *guard);
enum slurmguard_result slurmguard_cancel_reboot(struct slurmguard *guard);

/* Restarts now if that is safe, and returns when the new process is verified. */
enum slurmguard_result slurmguard_restart(struct slurmguard *guard, const char *unit,
                                          unsigned flags);

/* Has slurmd execute itself again now, under its jobs, if that is safe. It takes DRY_RUN. */
enum slurmguard_result slurmguard_reload(struct slurmguard *guard, const char *unit,
                                         unsigned flags);

/* Requests the restarts, packages and reboot that are needed, and rewrites the metrics file. */
enum slurmguard_result slurmguard_scan(struct slurmguard *guard);
/*
 * Tells the listener, line by line, what that would request and why, and changes nothing. It goes
 * by the settings in `file` or, with NULL, by those in force. Since 1.2.
 */
enum slurmguard_result slurmguard_scan_dry_run(struct slurmguard *guard, const char *file);

/* The runner: serves requests, and returns when none is left. It may be killed at any point. */
enum slurmguard_result slurmguard_run(struct slurmguard *guard);

/*
 * Pauses all automatic actions for `duration` ("90m", "7d"; NULL: until released). With NULL, a
 * reason that starts with a time is refused, since that time may have been meant as the duration.
 */
enum slurmguard_result slurmguard_hold(struct slurmguard *guard, const char *who,
                                       const char *reason, const char *duration);
enum slurmguard_result slurmguard_release(struct slurmguard *guard);

/*
 * Since 1.2. The same on the controller, from any host. Give a host list or SLURMGUARD_ALL_NODES as
 * `nodes`, or a partition, and NULL as the other. A node's own hold is not changed.
 */
#define SLURMGUARD_ALL_NODES "ALL"
enum slurmguard_result slurmguard_hold_nodes(struct slurmguard *guard, const char *nodes,
                                             const char *partition, const char *who,
                                             const char *reason, const char *duration);
enum slurmguard_result slurmguard_release_nodes(struct slurmguard *guard, const char *nodes,
                                                const char *partition);

/*
 * Since 1.3. Gives those nodes an order, from any host: PACKAGES, REBOOT, both or, with no flag, a
 * restart of slurmd. `by` is a time and `soak` a duration; these and `who` may be NULL. The
 * listener hears of the jobs that may make it late. slurmguard_wait() can follow it.
 */
enum slurmguard_result slurmguard_request_nodes(struct slurmguard *guard, const char *nodes,
                                                const char *partition, unsigned flags,
                                                const char *who, const char *by, const char *soak);
/*
 * Withdraws the orders that were given with that selection and at least those flags; for all nodes,
 * with any selection. REFUSED if there are only others.
 */
enum slurmguard_result slurmguard_cancel_nodes(struct slurmguard *guard, const char *nodes,
                                               const char *partition, unsigned flags);
/* Has this node look for orders now, and for a fence from before its boot. Since 1.3. */
enum slurmguard_result slurmguard_poll(struct slurmguard *guard);

/*
 * Passes the trial of an update, whether it is under way or has failed, and lifts its rejection.
 * On any host, as root. `update` is a package's name, with "=VERSION" if several are known, a
 * kernel's release or a task's name. REFUSED if nothing keeps it from the nodes. Since 1.3.
 */
enum slurmguard_result slurmguard_accept(struct slurmguard *guard, const char *update);
/* Keeps it off all nodes, and has those that have a package or kernel go back. Since 1.3. */
enum slurmguard_result slurmguard_reject(struct slurmguard *guard, const char *update);

/* Setting up. These calls can be repeated, and none touches slurmd. */

enum slurmguard_result slurmguard_enable(struct slurmguard *guard, unsigned flags);
enum slurmguard_result slurmguard_disable(struct slurmguard *guard);

/* systemd makes these calls. The first follows a change of slurmguard.conf. */
enum slurmguard_result slurmguard_apply(struct slurmguard *guard);
/* Before slurmd starts: closes the node if work is unfinished or an upgrade waits. Since 1.2. */
enum slurmguard_result slurmguard_boot(struct slurmguard *guard);
/* Lets the restart of `unit` that systemd has queued go on (OK), or cancels it (REFUSED). */
enum slurmguard_result slurmguard_intercept(struct slurmguard *guard, const char *unit);
/*
 * For apt's hook; `input` is all that apt tells it. REFUSED: apt would change a guarded package
 * while the node has work, and is to stop. With any other result it goes on. Since 1.2.
 */
enum slurmguard_result slurmguard_intercept_apt(struct slurmguard *guard, const char *input);

#ifdef __cplusplus
}
#endif

#endif
