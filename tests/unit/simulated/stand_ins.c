/*
 * The modules through which the library reaches a node. The linker takes these and leaves the real
 * ones in the archive, so a "multiple definition" means that a function is missing here.
 * Time passes before and after each act, and each act is held against the promises.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"
#include "host/bus.h"
#include "host/controller.h"
#include "host/preflight.h"
#include "host/stale.h"
#include "host/units.h"
#include "host/upgrade.h"
#include "node.h"
#include "report/announce.h"
#include "state/folders.h"
#include "witness/witness.h"

/* Each has the real function's parameters, and needs few of them. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

#define MIDNIGHT 1772409600
#define STOP_TIMEOUT (90 * SG_SEC)

static struct service *const slurmd = &node.services[SLURMD];

static bool moment(bool result)
{
    let_pass(100);
    return result;
}

static bool survives(struct slurmguard *guard, enum fault fault)
{
    let_pass(100);
    return !node.faults[fault] || (node.is_flaky && dice(4)) ||
           sg_fail(&guard->message, "a simulated fault");
}

uid_t geteuid(void)
{
    return 0;
}

/* The two ways to the real machine. With these here, nothing that links can take them. */

bool sg_bus_call(struct slurmguard *guard, struct sg_error *error, const char *method,
                 sd_bus_message **reply, const char *types, ...)
{
    abort();
}

int sg_spawn(const struct sg_command *command, struct sg_error *error)
{
    abort();
}

void sg_bus_close(struct slurmguard *guard)
{
}

/* base/clock.h */

sg_usec sg_now(void)
{
    return node.now;
}

int64_t sg_wall_time_of(sg_usec time)
{
    return MIDNIGHT + (int64_t)(time / SG_SEC);
}

int64_t sg_wall_seconds(void)
{
    return sg_wall_time_of(node.now);
}

void sg_sleep(sg_usec duration)
{
    let_pass(duration);
}

uint64_t sg_random(uint64_t below)
{
    return below * dice(1000) / 1000;
}

/* base/file.h, under the real settings and store */

static struct stored_file *find_file(const char *path)
{
    for (size_t i = 0; i < SG_COUNT(node.files); i++)
        if (sg_equal(node.files[i].path, path))
            return &node.files[i];
    errno = ENOENT;
    return NULL;
}

ssize_t sg_file_read(const char *path, char *text, size_t size)
{
    const struct stored_file *file = find_file(path);

    if (sg_equal(path, "slurmguard.conf"))
        return snprintf(text, size, "%s%s", node.config, node.faults[BAD_CONFIG] ? "typo" : "");
    return file ? snprintf(text, size, "%s", file->text) : -1;
}

bool sg_file_replace(const char *path, const char *text, mode_t mode)
{
    let_pass(100);
    if (node.faults[DISK_FULL]) {
        errno = ENOSPC;
        return false;
    }

    struct stored_file *file = find_file(find_file(path) ? path : "");

    promise(file && SG_COPY(file->path, path) && SG_COPY(file->text, text),
            "stored more than the simulated disk holds");
    return moment(true);
}

bool sg_file_remove(const char *path)
{
    struct stored_file *file = find_file(path);

    if (file)
        file->path[0] = '\0';
    return moment(true);
}

/* state/folders.h. One process runs at a time, so the turn is always free. */

bool sg_folders_make(struct slurmguard *guard, struct sg_error *error)
{
    return true;
}

int sg_take_turn(struct slurmguard *guard, sg_usec patience, struct sg_error *error)
{
    return INT_MAX; /* a descriptor that a simulated death does not leak */
}

/* state/requests.h */

bool sg_requests_list(struct slurmguard *guard, struct sg_requests *requests,
                      struct sg_error *error)
{
    requests->count = 0;
    for (size_t i = 0; i < SERVICE_COUNT; i++)
        if (node.services[i].is_requested)
            requests->at[requests->count++] = node.services[i].request;
    return moment(true);
}

bool sg_request_mark_warned(struct slurmguard *guard, const char *unit)
{
    service_named(unit)->request.warned = true;
    return moment(true);
}

bool sg_request_end(struct slurmguard *guard, const char *unit, sg_usec until,
                    struct sg_error *error)
{
    struct service *service = service_named(unit);

    let_pass(100);
    if (!service->is_requested || service->request.last_at > until)
        return true;
    tell("we end the request for %s", unit);
    /* Only `cancel` ends a request however recent. */
    service->is_owed &= until != SG_FOREVER;
    promise(!service->is_owed, "lost a request");
    service->is_requested = false;
    return moment(true);
}

void sg_requests_poke(struct slurmguard *guard)
{
}

/* witness/witness.h, under the real verdict */

static void witness(struct sg_report *report, unsigned phases, const char *work)
{
    if (has_job(phases)) {
        report->verdict = SLURMGUARD_BUSY;
        SG_COPY(report->reason, work);
    }
    if (node.faults[WITNESS_FAILS])
        *report = (struct sg_report){SLURMGUARD_UNKNOWN, 0, "a simulated fault"};
    let_pass(100);
}

void sg_witness_records(struct sg_inquiry *inquiry, struct sg_report *report)
{
    witness(report, PHASE(STEPPING), "a step is running");
}

void sg_witness_sockets(struct sg_inquiry *inquiry, struct sg_report *report)
{
    witness(report, PHASE(SUSPENDED), "a step is suspended");
}

void sg_witness_children(struct sg_inquiry *inquiry, struct sg_report *report)
{
    witness(report, PHASE(IN_EPILOG), "an epilog is running");
}

/* host/upgrade.h and host/stale.h */

bool sg_upgrade_under_way(pid_t *pid, struct sg_error *error)
{
    *pid = 0;
    sg_explain(error, "an upgrade is under way");
    return moment(node.upgrading_since);
}

bool sg_stale_read(struct slurmguard *guard, const struct sg_unit *unit,
                   struct sg_staleness *staleness, struct sg_error *error)
{
    const struct service *service = service_named(unit->name);

    if (unit->pid && (unit->pid != service->pid || service->state != SG_UNIT_RUNNING))
        return sg_fail(error, "the process has gone");
    staleness->fingerprint = unit->pid ? service->stale : 0;
    SG_COPY(staleness->file, "libc.so.6");
    return moment(true);
}

/* host/units.h */

bool sg_running_slurmds(struct slurmguard *guard, struct sg_daemons *slurmds,
                        struct sg_error *error)
{
    slurmds->units.count = 0;
    if (!survives(guard, SYSTEMD_AWAY))
        return false;
    slurmds->pid[0] = slurmd->pid;
    return slurmd->state != SG_UNIT_RUNNING || sg_names_add(&slurmds->units, slurmd->name);
}

bool sg_guarded_units(struct slurmguard *guard, const struct sg_names *named,
                      struct sg_names *guarded, struct sg_error *error)
{
    *guarded = *named;
    return survives(guard, SYSTEMD_AWAY) && sg_names_add(guarded, slurmd->name);
}

bool sg_units_sort(struct slurmguard *guard, struct sg_names *units, struct sg_error *error)
{
    return survives(guard, SYSTEMD_AWAY); /* munge comes first as it is */
}

bool sg_units_carried_along(struct slurmguard *guard, const struct sg_names *restarted,
                            const struct sg_names *among, struct sg_names *carried,
                            struct sg_error *error)
{
    return survives(guard, SYSTEMD_AWAY); /* munge needs no other unit */
}

/* host/unit.h */

bool sg_unit_read(struct slurmguard *guard, const char *name, struct sg_unit *unit,
                  struct sg_error *error)
{
    const struct service *service = service_named(name);

    if (!survives(guard, SYSTEMD_AWAY))
        return false;
    *unit = (struct sg_unit){
        .state = service->state,
        .pid = service->state == SG_UNIT_RUNNING ? service->pid : 0,
        .started_at = service->started_at,
        .active_at = service->active_at,
        .stop_timeout = STOP_TIMEOUT,
        .start_interval = 10 * SG_SEC,
        .start_burst = 5,
    };
    SG_COPY(unit->name, service->name);
    return true;
}

bool sg_unit_is_active(struct slurmguard *guard, const char *name)
{
    return true;
}

bool sg_unit_would_kill(const struct sg_unit *unit, pid_t pid)
{
    return true;
}

static bool predates_turn(sg_usec time)
{
    return time && time < node.turn_began_at;
}

static void check_disturbance(unsigned harmed)
{
    /* What the administrator starts under our hands, we cannot have fenced. */
    bool has_slurmd = slurmd->state == SG_UNIT_RUNNING && predates_turn(slurmd->started_at);

    for (const struct job *job = node.jobs; job < node.jobs + SG_COUNT(node.jobs); job++)
        promise(!(harmed & PHASE(job->phase)) ||
                    (!has_slurmd && (job->phase != STEPPING || !predates_turn(job->since))),
                "restarted over work");
    promise(is_fenced() || !has_slurmd || !node.wants_fence, "restarted on an open node");
    promise(!predates_turn(node.upgrading_since), "restarted during an upgrade");
    promise(!node.is_held, "restarted during a hold");
}

bool sg_unit_restart(struct slurmguard *guard, const struct sg_unit *unit, struct sg_error *error)
{
    struct service *service = service_named(unit->name);
    bool is_running = unit->state == SG_UNIT_RUNNING;

    if (!survives(guard, SYSTEMD_AWAY))
        return false;
    /* As TryRestartUnit and StartUnit do. */
    if (is_running != (service->state == SG_UNIT_RUNNING) || service->state == SG_UNIT_CHANGING)
        return true;
    tell("we %s %s", is_running ? "restart" : "start", service->name);
    if (is_running)
        check_disturbance(ANY_WORK);
    /* Around a reload, a stop cannot be told from systemd losing slurmd. */
    promise(!predates_turn(service->stopped_at) || strstr(node.config, "reload"),
            "started what was to stay stopped");
    node.restarts++;
    begin_start(service, true);
    return survives(guard, SYSTEMD_AWAY);
}

bool sg_unit_hang_up(struct slurmguard *guard, const struct sg_unit *unit, struct sg_error *error)
{
    if (!survives(guard, SYSTEMD_AWAY))
        return false;
    if (slurmd->state != SG_UNIT_RUNNING)
        return sg_fail(error, "no main process");
    tell("we reload %s", unit->name);
    promise(service_named(unit->name) == slurmd && strstr(node.config, "reload"),
            "reloaded unasked");
    check_disturbance(0);
    node.reloads++;
    if (!node.faults[STARTS_FAIL])
        replace_process(slurmd);
    return moment(true);
}

bool sg_unit_forget_starts(struct slurmguard *guard, const struct sg_unit *unit,
                           struct sg_error *error)
{
    struct service *service = service_named(unit->name);

    if (!survives(guard, SYSTEMD_AWAY))
        return false;
    /* ResetFailedUnit does this too. */
    if (service->state == SG_UNIT_FAILED)
        service->state = SG_UNIT_STOPPED;
    return moment(true);
}

/* host/controller.h */

static bool reaches_controller(struct slurmguard *guard, const struct sg_address *address)
{
    promise(sg_equal(address->node, "n1"), "asked the controller about another node");
    let_pass(node.faults[CONTROLLER_SLOW] ? dice(15) * SG_SEC : 5 * SG_MSEC);
    return survives(guard, CONTROLLER_AWAY);
}

static enum sg_answer reply(struct slurmguard *guard, enum sg_answer answer)
{
    let_pass(node.faults[CONTROLLER_SLOW] ? dice(15) * SG_SEC : 5 * SG_MSEC);
    sg_explain(&guard->message, "the controller answers %d", answer);
    return survives(guard, REPLIES_LOST) ? answer : SG_ANSWER_FAILED;
}

static bool holds_the_node(void)
{
    return has_job(PHASE(ALLOCATED) | PHASE(STEPPING));
}

bool sg_ask_node(struct slurmguard *guard, const struct sg_address *address, struct sg_node *view,
                 struct sg_error *error)
{
    if (!reaches_controller(guard, address))
        return false;
    *view = (struct sg_node){.allocated = holds_the_node(),
                             .completing = has_job(PHASE(COMPLETING) | PHASE(IN_EPILOG))};
    return reply(guard, SG_ANSWER_DONE) == SG_ANSWER_DONE;
}

bool sg_count_nodes(struct slurmguard *guard, const struct sg_address *address, uint64_t *count,
                    struct sg_error *error)
{
    *count = 100;
    return reaches_controller(guard, address);
}

enum sg_answer sg_ask_jobs_end(struct slurmguard *guard, const struct sg_address *address,
                               const struct sg_jobs *jobs, int64_t *end, struct sg_error *error)
{
    if (!reaches_controller(guard, address))
        return SG_ANSWER_FAILED;
    *end = holds_the_node() ? sg_wall_seconds() + dice(300) : 0;
    return reply(guard, has_job(PHASE(SUSPENDED)) ? SG_ANSWER_ENDLESS : SG_ANSWER_DONE);
}

enum sg_answer sg_raise_fence(struct slurmguard *guard, const struct sg_address *address,
                              sg_usec length, uint64_t slots, bool over_jobs,
                              struct sg_error *error)
{
    if (!reaches_controller(guard, address))
        return SG_ANSWER_FAILED;
    if (!is_fenced() && slots && node.faults[LEASES_TAKEN])
        return reply(guard, SG_ANSWER_TAKEN);
    if (!is_fenced() && !over_jobs && holds_the_node())
        return reply(guard, SG_ANSWER_BUSY);
    tell("the fence is up for %u s", (unsigned)(length / SG_SEC));
    node.fenced_until = node.now + length;
    return reply(guard, SG_ANSWER_DONE);
}

enum sg_answer sg_ask_gap_lease(struct slurmguard *guard, const struct sg_address *address,
                                uint64_t leases, struct sg_error *error)
{
    if (!reaches_controller(guard, address))
        return SG_ANSWER_FAILED;
    return reply(guard, !has_gap() && node.faults[LEASES_TAKEN] ? SG_ANSWER_TAKEN : SG_ANSWER_DONE);
}

enum sg_answer sg_reserve_gap(struct slurmguard *guard, const struct sg_address *address,
                              int64_t start, uint64_t leases, struct sg_error *error)
{
    if (!reaches_controller(guard, address))
        return SG_ANSWER_FAILED;
    if (!has_gap() && node.faults[LEASES_TAKEN])
        return reply(guard, SG_ANSWER_TAKEN);
    tell("a gap is reserved");
    node.gap_from = (sg_usec)(start - MIDNIGHT) * SG_SEC;
    node.gap_until = node.gap_from + 10 * SG_MINUTE;
    return reply(guard, SG_ANSWER_DONE);
}

bool sg_lift(struct slurmguard *guard, const struct sg_address *address, bool gap_too,
             struct sg_error *error)
{
    if (!reaches_controller(guard, address))
        return false;
    tell("the fence is lifted%s", gap_too ? ", and the gap" : "");
    promise(!is_fenced() || !slurmd->is_ours, "opened the node with slurmd down");
    node.fenced_until = 0;
    if (gap_too)
        node.gap_until = 0;
    return reply(guard, SG_ANSWER_DONE) == SG_ANSWER_DONE;
}

bool sg_greet_slurmd(struct slurmguard *guard, const struct sg_address *address,
                     struct sg_greeting *greeting, struct sg_error *error)
{
    let_pass(slurmd->is_mute ? 10 * SG_SEC : 5 * SG_MSEC);
    greeting->pid = (uint64_t)slurmd->pid;
    return (slurmd->state == SG_UNIT_RUNNING && !slurmd->is_mute) ||
           sg_fail(error, "slurmd does not answer");
}

/* host/slurmd.h and host/preflight.h */

bool sg_slurmd_describe(struct slurmguard *guard, const char *unit, struct sg_slurmd *described,
                        struct sg_site *site, struct sg_error *error)
{
    if (!survives(guard, SYSTEMD_AWAY))
        return false;
    *described =
        (struct sg_slurmd){.pid = slurmd->pid, .address.node = "n1", .notifies_systemd = true};
    *site = (struct sg_site){.node = "n1"};
    return slurmd->state == SG_UNIT_RUNNING || sg_fail(error, "no slurmd runs");
}

bool sg_preflight_unit(const struct sg_unit *unit, struct sg_error *error)
{
    return survives(&(struct slurmguard){0}, PREFLIGHT_FAILS);
}

bool sg_preflight_slurmd(struct slurmguard *guard, const struct sg_unit *unit,
                         struct sg_readiness *ready, struct sg_error *error)
{
    *ready = (struct sg_readiness){.release = 2605};
    return sg_slurmd_describe(guard, unit->name, &ready->slurmd, &ready->site, error) &&
           sg_ask_node(guard, &ready->slurmd.address, &ready->node, error) &&
           sg_greet_slurmd(guard, &ready->slurmd.address, &(struct sg_greeting){0}, error);
}

/* report/announce.h */

void sg_record(struct slurmguard *guard, enum sg_event event, const char *unit, const char *text)
{
    tell("we log: %s", text);
    let_pass(100);
}

void sg_announce(struct slurmguard *guard, enum sg_event event, const char *unit, const char *text)
{
    sg_record(guard, event, unit, text);
}

void sg_notify(struct slurmguard *guard, const struct sg_settings *settings, enum sg_event event,
               const char *unit, const char *text)
{
    let_pass(dice(4) ? 0 : 10 * SG_SEC);
}

// NOLINTEND(misc-unused-parameters)
