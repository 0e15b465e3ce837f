/*
 * A node in memory, with its jobs, services, controller and clock, under the real lib/runner.
 *
 *     node.c        what happens on it by chance
 *     stand_ins.c   what the library sees of it and does to it, in place of the real modules
 *     runner.c      runs the library there, and states what must hold at the end
 */
#pragma once

#include <setjmp.h>

#include "host/unit.h"
#include "state/requests.h"

enum job_phase {
    NO_JOB,
    ALLOCATED,  /* only the controller knows it */
    STEPPING,   /* the witnesses see it too */
    SUSPENDED,  /* only the witnesses see it */
    COMPLETING, /* only the controller knows it, and grants a fence all the same */
    IN_EPILOG,
};

struct job {
    enum job_phase phase;
    sg_usec since;
};

enum {
    MUNGE,
    SLURMD,
    SERVICE_COUNT,
};

struct service {
    const char *name;
    enum sg_unit_state state;
    pid_t pid;
    sg_usec started_at, active_at;
    sg_usec settles_at; /* while it is changing */
    uint64_t stale;     /* the fingerprint */
    bool is_mute;
    bool is_ours;       /* we took it down, and it has not come up */
    sg_usec stopped_at; /* by the administrator; 0 once started again */
    bool is_owed;       /* a restart was asked for, and nothing has made that moot */
    bool is_requested;
    struct sg_request request;
};

enum fault {
    CONTROLLER_AWAY,
    REPLIES_LOST, /* the controller acts, and we do not hear of it */
    CONTROLLER_SLOW,
    LEASES_TAKEN,
    SYSTEMD_AWAY,
    WITNESS_FAILS,
    DISK_FULL,
    BAD_CONFIG,
    PREFLIGHT_FAILS,
    STARTS_FAIL,
    STARTS_MUTE,
    STARTS_SLOW,
    FAULT_COUNT,
};

struct stored_file {
    char path[64], text[2048];
};

extern struct node {
    /* Chosen by the seed. */
    uint64_t chance;
    unsigned possible_events, possible_faults;
    bool is_flaky;    /* a fault strikes only some calls */
    bool needs_munge; /* systemd carries munge's restart over to slurmd */
    bool stays_stale; /* whatever restarts it */
    bool refuses;     /* when_busy = refuse */
    char config[512];

    sg_usec now, next_event_at;
    unsigned events_left;
    bool faults[FAULT_COUNT];
    struct job jobs[3];
    struct service services[SERVICE_COUNT];
    sg_usec upgrading_since; /* or 0 */
    sg_usec fenced_until, gap_from, gap_until;
    struct stored_file files[8];

    sg_usec turn_began_at; /* 0 while no process of ours has the turn */
    bool is_held;          /* as the turn began */
    jmp_buf killed, finished;

    bool wants_fence; /* false to show the harm without one */
    bool tells_story;
    unsigned restarts, reloads, crashes;
    const char *broken_promise;
} node;

/* An idle node on which nothing happens until `events_left` is set. */
void node_boot(uint64_t seed);
/* The same seed gives the same numbers everywhere. */
unsigned dice(unsigned sides);
void tell(const char *format, ...) SG_PRINTF(1, 2);
/* Ends the simulation unless the promise is kept. */
void promise(bool is_kept, const char *otherwise);

/* Meanwhile anything may happen, also the death of the process that has the turn. */
void let_pass(sg_usec duration);
/* Ends the jobs, the faults and the upgrade. */
void calm_down(void);

struct service *service_named(const char *name);
void begin_start(struct service *service, bool is_ours);
void replace_process(struct service *service);
void file_request(struct service *service, bool if_stale);

/* Whether any job is in one of these phases, as PHASE(STEPPING) | PHASE(SUSPENDED). */
#define PHASE(phase) (1U << (phase))
#define ANY_WORK (~PHASE(NO_JOB))
bool has_job(unsigned phases);
bool is_fenced(void);
bool has_gap(void);
