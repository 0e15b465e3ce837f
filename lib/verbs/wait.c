/* request --wait. It only looks, so an interrupt leaves the request standing. */
#include <poll.h>
#include <string.h>
#include <sys/inotify.h>
#include <syslog.h>
#include <unistd.h>

#include "config/duration.h"
#include "report/report.h"
#include "rollout/orders/orders.h"
#include "runner/obstacle.h"
#include "state/kinds.h"
#include "state/notes.h"
#include "state/store.h"
#include "systemd/bus.h"
#include "systemd/unit.h"

/* In case a folder cannot be watched. */
#define BACKSTOP SG_MINUTE

/* The runner renames a file into place for each change. Our own look only opens a lock. */
static void watch_folders(struct slurmguard *guard, int inotify)
{
    const uint32_t changes = IN_MOVED_TO | IN_DELETE | IN_DELETE_SELF;
    char events[4096];

    inotify_add_watch(inotify, guard->run_dir, changes);
    inotify_add_watch(inotify, guard->state_dir, changes);
    inotify_add_watch(inotify, sg_text(guard, "%s/" SG_REQUESTS_FOLDER, guard->run_dir), changes);
    while (read(inotify, events, sizeof(events)) > 0)
        continue;
}

/* Whoever ends a request holds the lock until it has stored how. */
static enum slurmguard_result tell_end(struct slurmguard *guard, const char *name, sg_usec since)
{
    struct sg_ending ending;
    bool is_known = sg_ending_load(guard, name, &ending) && ending.at >= since;
    int lock = is_known ? -1 : sg_lock_progress(guard, SG_LOCK_TIMEOUT, NULL);

    if (lock >= 0)
        close(lock);
    if (!is_known && (!sg_ending_load(guard, name, &ending) || ending.at < since))
        return sg_end_call(
            guard, SLURMGUARD_CANNOT_TELL,
            "the request has ended, but its outcome was not stored; see slurmguard status");
    return sg_end_call(guard, (enum slurmguard_result)ending.result, "%s", ending.text);
}

static const struct slurmguard_pending *find_pending(const struct slurmguard_status *status,
                                                     const char *name)
{
    for (size_t i = 0; i < status->pending_count; i++)
        if (sg_equal(status->pending[i]->unit, name))
            return status->pending[i];
    return NULL;
}

/* A failure may be older than the request, and its cause may have been corrected since. */
static bool has_runner_looked(struct slurmguard *guard, sg_usec since)
{
    struct sg_waiting note;

    return sg_waiting_load(guard, &note) ? note.looked_at >= since
                                         : !sg_unit_is_active(guard, SG_PATH_UNIT);
}

/* A request for a unit that is not running ends at once, and that is not always a success. */
static bool has_unit_failed(struct slurmguard *guard, const char *name)
{
    struct sg_unit unit;

    return sg_kind_of(name) == SG_RESTART && sg_unit_read(guard, name, &unit, NULL) &&
           unit.state == SG_UNIT_FAILED;
}

static enum slurmguard_result follow(struct slurmguard *guard, const struct sg_filed *filed,
                                     sg_usec deadline, int inotify)
{
    struct sg_error told = {""}, error;

    for (;;) {
        sg_begin_view(guard, (struct sg_pool){0});
        watch_folders(guard, inotify);

        bool has_looked = has_runner_looked(guard, filed->at);
        const struct slurmguard_status *status = sg_gather_status(guard, &error);
        const struct slurmguard_pending *pending =
            status ? find_pending(status, filed->name) : NULL;

        if (!status)
            return sg_end_call(guard, SLURMGUARD_CANNOT_TELL, "%s", error.text);
        if (!pending && has_unit_failed(guard, filed->name))
            return sg_end_call(guard, SLURMGUARD_FAILED, "%s has failed, and is not running",
                               filed->name);
        if (!pending)
            return filed->at ? tell_end(guard, filed->name, filed->at)
                             : sg_end_call(guard, SLURMGUARD_OK, "%s", "");
        if (has_looked && sg_equal(pending->waits_for, sg_obstacles[SG_ACTION_FAILED].name))
            return sg_end_call(guard, SLURMGUARD_FAILED, "%s", pending->detail);
        if (sg_now() >= deadline)
            return sg_end_call(guard, SLURMGUARD_REFUSED,
                               "the request stands, and is still waiting: %s", pending->detail);
        if (!sg_equal(told.text, pending->detail))
            sg_tell(guard, LOG_INFO, "waiting: %s", pending->detail);
        sg_explain(&told, "%s", pending->detail);
        sg_bus_close(guard);
        poll(&(struct pollfd){.fd = inotify, .events = POLLIN}, 1,
             (int)(sg_min(sg_until(deadline), BACKSTOP) / SG_MSEC) + 1);
    }
}

enum slurmguard_result slurmguard_wait(struct slurmguard *guard, const char *duration)
{
    const struct sg_filed filed = guard->filed;
    sg_usec length = SG_DURATION_ENDLESS;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    guard->filed = filed;
    if (duration && !sg_duration_parse(duration, &length))
        return sg_end_call(guard, SLURMGUARD_INVALID, "expected " SG_DURATION_HINT ", not \"%s\"",
                           duration);
    if (!*filed.name)
        return sg_end_call(guard, SLURMGUARD_OK, "%s", "");
    if (sg_starts_with(filed.name, SG_ORDER_PREFIX))
        return sg_await_order(guard, filed.name + strlen(SG_ORDER_PREFIX), sg_now() + length);

    int inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    enum slurmguard_result result = follow(guard, &filed, sg_now() + length, inotify);

    if (inotify >= 0)
        close(inotify);
    return result;
}
