/* One systemd service: reading its state, and acting on it. */
#pragma once

#include "base/clock.h"
#include "base/context.h"

#define SG_RUNNER_UNIT "slurmguard.service"
#define SG_PATH_UNIT "slurmguard.path"
#define SG_TIMER_UNIT "slurmguard-scan.timer"
#define SG_POLL_UNIT "slurmguard-poll.service"
#define SG_POLL_TIMER_UNIT "slurmguard-poll.timer"
#define SG_APPLY_UNIT "slurmguard-apply.service"
#define SG_APPLY_PATH_UNIT "slurmguard-apply.path"
#define SG_CHECK_UNIT_PREFIX "slurmguard-check-"

enum sg_unit_state {
    SG_UNIT_STOPPED,
    SG_UNIT_FAILED, /* also between automatic restarts, or kept down by a condition or dependency */
    SG_UNIT_CHANGING,
    SG_UNIT_RUNNING,
};

struct sg_unit {
    const char *name; /* its own, where we asked by an alias */
    enum sg_unit_state state;
    pid_t pid;          /* the main process, or 0 */
    sg_usec started_at; /* when its latest start began, which a reload leaves as it is */
    sg_usec process_started_at;
    sg_usec active_at;     /* when it last came up */
    int exit_status;       /* of the main process; -1 unless it has exited */
    bool exited_by_itself; /* and not because the unit was being stopped */
    sg_usec stop_timeout;
    sg_usec start_interval;
    uint32_t start_burst;
    bool refuses_restart;
    const char *load_state, *kill_mode, *result, *file;
    const char *program;           /* of ExecStart= */
    const char *missing_file;      /* one that a setting or condition needs for a start, or "" */
    const char *failed_dependency; /* the unit whose failure keeps it down, or "" */
};

/* A unit that does not exist reads as stopped. */
bool sg_unit_read(struct slurmguard *guard, const char *name, struct sg_unit *unit,
                  struct sg_error *error);

/* For any kind of unit. False also if systemd does not answer. */
bool sg_unit_is_active(struct slurmguard *guard, const char *name);

/*
 * Whether it has a file that outlasts a boot. One that is removed or masked has none, nor has one
 * that systemd-run has made, or a mount that systemd has only noticed.
 */
bool sg_unit_ask_if_installed(struct slurmguard *guard, const char *name, bool *is_installed,
                              struct sg_error *error);

/* Whether stopping the unit would kill that process. */
bool sg_unit_would_kill(const struct sg_unit *unit, pid_t pid);

/* These queue the act and return. A unit that is not running is started. */
bool sg_unit_restart(struct slurmguard *guard, const struct sg_unit *unit, struct sg_error *error);
bool sg_unit_hang_up(struct slurmguard *guard, const struct sg_unit *unit, struct sg_error *error);

/* Clears systemd's count of the unit's starts. */
bool sg_unit_forget_starts(struct slurmguard *guard, const struct sg_unit *unit,
                           struct sg_error *error);
