/* run, which is the runner's life: steps, then sleep until something may have changed. */
#include <errno.h>
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "report/report.h"
#include "runner/announce.h"
#include "runner/feature.h"
#include "runner/leftovers.h"
#include "runner/overdue.h"
#include "state/store.h"
#include "systemd/bus.h"
#include "systemd/unit.h"

struct watches SG_LIST_OF(struct pollfd);

/* Before the steps, so that what changes during them ends the sleep after them. */
static void watch_files(struct slurmguard *guard, int inotify)
{
    char events[4096];

    inotify_add_watch(inotify, sg_text(guard, "%s/" SG_REQUESTS_FOLDER, guard->run_dir),
                      IN_CLOSE_WRITE | IN_ATTRIB | IN_DELETE | IN_DELETE_SELF);
    inotify_add_watch(inotify, guard->config_file, IN_CLOSE_WRITE | IN_ATTRIB | IN_MOVE_SELF);
    while (read(inotify, events, sizeof(events)) > 0)
        continue;
}

static void watch_process(struct slurmguard *guard, struct watches *watches, pid_t pid,
                          struct sg_wait *wait)
{
    struct pollfd watch = {.fd = pid ? sg_process_watch(pid) : -1, .events = POLLIN};

    if (watch.fd < 0) /* It has ended, or cannot be watched. */
        sg_wake_at(wait, sg_now() + (pid && errno == ESRCH ? 10 * SG_MSEC : SG_SEC));
    else if (!SG_ADD(guard, watches, &watch))
        close(watch.fd);
}

/* Any work blocks, so one process of it is enough to watch: until that ends, nothing changes. */
static void sleep_until_change(struct sg_run *run, int inotify, struct sg_wait *wait)
{
    struct slurmguard *guard = run->guard;
    struct watches watches = {0};

    SG_ADD(guard, &watches, &((struct pollfd){.fd = inotify, .events = POLLIN}));
    if (wait->pid || wait->obstacle == SG_WORK)
        watch_process(guard, &watches, wait->pid, wait);
    SG_EACH (entry, &run->queue) {
        struct sg_unit unit;

        if (entry->own.pid && entry->own.pid != wait->pid)
            watch_process(guard, &watches, entry->own.pid, wait);

        /* Someone else may stop or restart the unit. */
        if (entry->kind == SG_RESTART && sg_unit_read(guard, entry->request.name, &unit, NULL) &&
            unit.pid)
            watch_process(guard, &watches, unit.pid, wait);
    }
    sg_bus_close(guard);
    poll(watches.at, watches.count, (int)(sg_until(wait->until) / SG_MSEC) + 1);
    SG_EACH (watch, &watches)
        if (watch->fd != inotify)
            close(watch->fd);
}

/* The journal hears of each new obstacle once, and of work once however many steps come and go. */
static bool is_news(const struct sg_wait *wait, const struct sg_wait *before)
{
    if (wait->obstacle == SG_ACTION_FAILED ||
        (sg_is_work(wait->obstacle) && sg_is_work(before->obstacle)))
        return false;
    return wait->obstacle != before->obstacle || (sg_obstacles[wait->obstacle].is_fault &&
                                                  !sg_equal(wait->cause.text, before->cause.text));
}

static void publish(struct sg_run *run, sg_usec looked_at, const struct sg_wait *wait,
                    const struct sg_wait *before)
{
    const struct sg_obstacle_kind *kind = &sg_obstacles[wait->obstacle];
    struct slurmguard *guard = run->guard;
    struct sg_own_waits own = {0};

    SG_EACH (entry, &run->queue)
        if (entry->wait.obstacle)
            SG_ADD(
                guard, &own,
                (&(struct sg_own_wait){entry->request.name, sg_obstacles[entry->wait.obstacle].name,
                                       entry->wait.cause.text}));
    sg_waiting_save(guard, &(struct sg_waiting){(uint64_t)getpid(), kind->name, wait->cause.text,
                                                sg_describe_overdue(run), own, false, looked_at});
    if (is_news(wait, before))
        sg_announce(guard, kind->is_fault ? SG_EVENT_BLOCKED : SG_EVENT_WAITING,
                    run->queue.count ? run->queue.at[0].request.name : "",
                    sg_text(guard, "waiting: %s", wait->cause.text));
    sg_publish(guard, false);
}

/* True while a feature needs the runner, also if no request does. */
static bool drive_with_lock(struct sg_run *run, struct sg_next *next)
{
    *next = (struct sg_next){0};

    int lock = sg_lock_progress(run->guard, SG_MINUTE, &next->wait.cause);

    if (lock < 0) {
        sg_blocked(&next->wait, lock == SG_LOCK_IS_HELD ? SG_LOCKED : SG_NO_STORAGE);
        sg_schedule(run, &next->wait);
        return false;
    }
    sg_drive(run, next);

    bool is_needed = false;

    SG_EACH_FEATURE (feature, before_sleep)
        is_needed |= (*feature)->before_sleep(run, &next->wait);
    close(lock);
    return is_needed;
}

/* Lifts what a crash of the controller has brought back, until a look finds nothing. */
static bool is_opening_saved(struct sg_run *run, struct sg_wait *wait)
{
    sg_usec *look_at = &run->fence.look_back_at;

    if (*look_at && sg_now() >= *look_at) {
        enum sg_leftovers found = sg_lift_leftovers(run->guard);

        if (found == SG_LEFTOVERS_LIFTED)
            sg_announce(run->guard, SG_EVENT_ENDED, "", SG_LEFTOVER_NEWS);
        *look_at = found == SG_NO_LEFTOVERS ? 0 : sg_now() + SG_SAVE_TIME;
    }
    sg_wake_at(wait, *look_at);
    return !*look_at;
}

static bool have_files_changed(int inotify)
{
    return poll(&(struct pollfd){.fd = inotify, .events = POLLIN}, 1, 0) > 0;
}

/* Whoever wakes us before the note relies on us to look again. See wake.c. */
static bool may_exit(struct slurmguard *guard, int inotify)
{
    struct sg_requests requests;

    sg_requests_remove_strays(guard);
    sg_publish(guard, true);
    sg_waiting_save(guard, &(struct sg_waiting){.pid = (uint64_t)getpid(), .is_exiting = true});
    if (!have_files_changed(inotify) && sg_requests_list(guard, &requests, NULL) &&
        requests.count == 0)
        return true;
    sg_waiting_save(guard, NULL);
    return false;
}

/* Our sandbox has its own copy of each mount, and a remount on the host does not reach it. */
static bool is_read_only_to_us_alone(struct slurmguard *guard, const char *folder)
{
    return sg_folder_write_error(folder) == EROFS &&
           sg_folder_write_error(sg_text(guard, "/proc/1/root%s", folder)) == 0;
}

/* Not at once, or a sandbox that forbids the folder would have systemd start us every second. */
static bool needs_new_sandbox(const struct sg_run *run, const struct sg_wait *wait)
{
    struct slurmguard *guard = run->guard;

    return wait->obstacle == SG_NO_STORAGE && run->repeats >= 3 &&
           (is_read_only_to_us_alone(guard, guard->run_dir) ||
            is_read_only_to_us_alone(guard, guard->state_dir));
}

enum slurmguard_result slurmguard_run(struct slurmguard *guard)
{
    struct sg_run run = {.guard = guard, .driver = SG_RUNNER};
    struct sg_wait before = {0};
    struct sg_next next;

    if (!sg_begin_call(guard) || !sg_folders_make(guard, &guard->message))
        return SLURMGUARD_FAILED;

    /* If this fails, the backstop alone wakes us for a new request or a release. */
    int inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

    for (;; before = next.wait) {
        sg_begin_view(guard, run.pool);
        run.queue = (struct sg_queue){0};
        watch_files(guard, inotify);

        sg_usec looked_at = sg_now();

        bool is_needed = drive_with_lock(&run, &next);

        if ((!is_opening_saved(&run, &next.wait) || is_needed) && next.is_finished) {
            sg_waiting_save(guard, NULL);
            /* Only the first of these passes forces the Comment out, as a trial may last for days.
             */
            sg_publish(guard, before.obstacle || !before.until);
            sleep_until_change(&run, inotify, &next.wait);
            continue;
        }
        if (next.is_finished ? may_exit(guard, inotify) : needs_new_sandbox(&run, &next.wait))
            break;
        if (next.is_finished)
            continue;
        publish(&run, looked_at, &next.wait, &before);
        sleep_until_change(&run, inotify, &next.wait);
    }
    sg_free_states(&run);
    if (inotify >= 0)
        close(inotify);
    if (!next.is_finished)
        return sg_end_call(guard, SLURMGUARD_FAILED,
                           "%s, but only in this runner's sandbox; systemd starts a new one",
                           next.wait.cause.text);
    return sg_end_call(guard, SLURMGUARD_OK, "no request is left");
}
