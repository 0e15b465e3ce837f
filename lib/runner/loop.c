/* The runner's life: a pass, then sleep until something may have changed. */
#include "runner/run.h"

#include <errno.h>
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/proc.h"
#include "host/bus.h"
#include "report/announce.h"
#include "report/metrics.h"
#include "state/folders.h"

struct watches {
    struct pollfd at[SG_NAMES_MAX + 2];
    nfds_t count;
    sg_usec timeout;
};

/* Before the pass, so that what changes during it ends the sleep after it. */
static void watch_files(const struct slurmguard *guard, int inotify)
{
    char requests[PATH_MAX], events[4096];

    SG_FORMAT(requests, "%s/" SG_REQUESTS_FOLDER, guard->run_dir);
    inotify_add_watch(inotify, requests, IN_CLOSE_WRITE | IN_ATTRIB | IN_DELETE | IN_DELETE_SELF);
    inotify_add_watch(inotify, guard->config_file, IN_CLOSE_WRITE | IN_ATTRIB | IN_MOVE_SELF);
    while (read(inotify, events, sizeof(events)) > 0)
        continue;
}

static void watch_process(struct watches *watches, pid_t pid)
{
    int fd = pid ? sg_process_watch(pid) : -1;

    if (fd >= 0)
        watches->at[watches->count++] = (struct pollfd){.fd = fd, .events = POLLIN};
    else /* It has ended, or cannot be watched. */
        watches->timeout = sg_min(watches->timeout, pid && errno == ESRCH ? 10 * SG_MSEC : SG_SEC);
}

/* Any work blocks, so one process of it is enough to watch: until that ends, nothing changes. */
static void sleep_until_change(struct sg_run *run, int inotify, uint64_t repeats)
{
    const struct sg_obstacle_kind *kind = &sg_obstacles[run->wait.obstacle];
    struct watches watches = {{{.fd = inotify, .events = POLLIN}},
                              1,
                              sg_back_off(kind->first_retry, kind->last_retry, repeats)};

    /* Nodes that were refused together should not come back together. */
    if (run->wait.obstacle == SG_NO_SLOT)
        watches.timeout -= sg_random(watches.timeout / 2);
    if (run->wait.pid || run->wait.obstacle == SG_WORK)
        watch_process(&watches, run->wait.pid);
    for (size_t i = 0; i < run->requests.count; i++) {
        struct sg_unit unit;

        /* Someone else may stop or restart the unit. */
        if (sg_unit_read(run->guard, run->requests.at[i].unit, &unit, &run->guard->message) &&
            unit.pid)
            watch_process(&watches, unit.pid);
    }
    sg_bus_close(run->guard);
    if (run->wake_at)
        watches.timeout = sg_min(watches.timeout, sg_until(run->wake_at));
    poll(watches.at, watches.count, (int)(watches.timeout / SG_MSEC) + 1);
    while (watches.count > 1)
        close(watches.at[--watches.count].fd);
}

/* The journal hears of each new obstacle once, and of work once however many steps come and go. */
static bool is_news(const struct sg_wait *wait, const struct sg_wait *before)
{
    if (wait->obstacle == SG_RESTART_FAILED ||
        (sg_is_work(wait->obstacle) && sg_is_work(before->obstacle)))
        return false;
    return wait->obstacle != before->obstacle ||
           (sg_obstacles[wait->obstacle].is_fault && !sg_equal(wait->detail, before->detail));
}

static void publish(struct sg_run *run, const struct sg_wait *before)
{
    const struct sg_obstacle_kind *kind = &sg_obstacles[run->wait.obstacle];
    struct sg_waiting waiting = {.pid = (uint64_t)getpid()};

    SG_COPY(waiting.obstacle, kind->name);
    SG_COPY(waiting.detail, run->wait.detail);
    SG_COPY(waiting.overdue, run->overdue.note);
    /* An old note would be untrue. */
    if (!sg_waiting_save(run->guard, &waiting))
        sg_waiting_save(run->guard, NULL);
    if (is_news(&run->wait, before)) {
        sg_explain(&run->guard->message, "waiting: %s", run->wait.detail);
        sg_announce(run->guard, kind->is_fault ? SG_EVENT_BLOCKED : SG_EVENT_WAITING,
                    run->requests.count ? run->requests.at[0].unit : "", run->guard->message.text);
    }
    sg_metrics_rewrite(run->guard, &run->settings);
}

static enum sg_obstacle pass_in_turn(struct sg_run *run, bool *is_done)
{
    int turn = sg_take_turn(run->guard, SG_MINUTE, &run->guard->message);

    *is_done = false;
    if (turn < 0)
        return sg_blocked(run, SG_NO_STORAGE);

    enum sg_obstacle obstacle = sg_pass(run);
    const struct sg_progress *progress = &run->progress;

    if (!obstacle) {
        run->wait = (struct sg_wait){0};
        sg_waiting_save(run->guard, NULL);
        *is_done = !progress->fenced && !progress->gap && !progress->units.count &&
                   sg_requests_list(run->guard, &run->requests, &run->guard->message) &&
                   run->requests.count == 0;
    }
    close(turn);
    return obstacle;
}

enum slurmguard_result slurmguard_run(struct slurmguard *guard)
{
    struct sg_run run = {.guard = guard};
    uint64_t repeats = 0;
    bool is_done = false;

    if (!sg_need_root(guard) || !sg_folders_make(guard, &guard->message))
        return SLURMGUARD_FAILED;

    /* If this fails, the backstop alone wakes us for a new request or a release. */
    int inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

    while (!is_done) {
        struct sg_wait before = run.wait;

        watch_files(guard, inotify);

        enum sg_obstacle obstacle = pass_in_turn(&run, &is_done);

        repeats = obstacle == before.obstacle ? repeats + 1 : 0;
        if (obstacle) {
            publish(&run, &before);
            sleep_until_change(&run, inotify, repeats);
        } else if (!is_done && repeats > 4) {
            /* Passes that meet no obstacle and still leave a request must not spin. */
            sg_sleep(sg_back_off(SG_MSEC, SG_SEC, repeats));
        }
    }
    if (inotify >= 0)
        close(inotify);
    sg_metrics_rewrite(guard, &run.settings);
    sg_explain(&guard->message, "no request is left");
    return SLURMGUARD_OK;
}
