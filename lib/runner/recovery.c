/* The controller knows which reservations are ours, so only the node's name is needed. */
#include "runner/recovery.h"

#include <string.h>
#include <unistd.h>

#include "runner/announce.h"
#include "runner/wake.h"
#include "slurm/slurmd.h"
#include "state/store.h"
#include "systemd/daemons.h"
#include "systemd/transient.h"

/* In bytes. A marker's text can have 20 kB. */
#define LONGEST_NOTE 16000

static const struct sg_schema fresh_boot_schema =
    SG_SCHEMA(1, sg_fresh_boot, SG_MEMBER(sg_fresh_boot, SG_NAMES, upgraded),
              SG_MEMBER(sg_fresh_boot, SG_STRING, reason));

bool sg_recover_progress(struct sg_run *run, struct sg_wait *wait)
{
    struct sg_progress *progress = &run->progress;
    struct sg_daemons running;
    struct sg_slurmd slurmd;

    if (sg_any_task_runs(run->guard))
        return sg_wait_for(wait, SG_MAINTENANCE,
                           "a task or an upgrade of packages is still running");
    if (!sg_running_slurmds(run->guard, &running, &wait->cause) ||
        !sg_slurmd_describe(run->guard, running.count ? running.at[0].unit : NULL, &slurmd,
                            &wait->cause) ||
        !sg_slurmd_locate(run->guard, &slurmd, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);

    *progress = (struct sg_progress){
        .phase = SG_VERIFYING,
        .boot_id = progress->boot_id,
        .since = sg_wall_seconds(),
        .acted_at = sg_now(),
        .slurmd = running.count ? running.at[0].unit : "slurmd.service",
        .address = slurmd.address,
        .health_check_timeout = slurmd.site.health_check_timeout * SG_SEC,
        /* The site may have set these, but never an invalid registration. */
        .before = {.down = true, .drained = true, .reason = ""},
        .fence = {.may_exist = run->settings->fence,
                  .length = 5 * SG_MINUTE,
                  .slots = run->settings->max_concurrent.number != 0},
        .gap = run->settings->fence ? SG_GAP_UNWANTED : SG_NO_GAP,
    };

    struct sg_action action = {.kind = SG_RESTART,
                               .name = progress->slurmd,
                               .state = SG_BEGUN,
                               .detail = "",
                               .is_propagated = true,
                               .planned_at = sg_now()};

    SG_ADD(run->guard, &progress->plan, &action);
    return true;
}

sg_usec sg_booted_at(struct slurmguard *guard)
{
    return sg_bus_manager_time(guard, "UserspaceTimestampMonotonic");
}

sg_usec sg_own_time_of(const struct sg_reservations *list, int64_t time)
{
    sg_usec now = sg_now(), age = list->now > time ? (sg_usec)(list->now - time) * SG_SEC : 0;

    return now - sg_min(age, now);
}

bool sg_load_fresh_boot(struct slurmguard *guard, struct sg_fresh_boot *fresh)
{
    return sg_load(guard, sg_run_path(guard, "fresh-boot"), &fresh_boot_schema, fresh) == SG_SOUND;
}

bool sg_prepare_for_fresh_boot(struct sg_run *run, const struct sg_node *node, const char *reason,
                               struct sg_error *error)
{
    struct slurmguard *guard = run->guard;
    const struct sg_address *address = &run->progress.address;
    struct sg_marker note = {.kind = SG_REBOOT_MARKER,
                             .key = address->node,
                             .nodes = address->node,
                             .until = sg_wall_seconds() + SG_GONE_SECONDS,
                             .reason = reason,
                             .drain = node->drained ? node->reason : NULL};
    struct sg_names upgraded = {0};
    struct sg_fresh_boot fresh;
    size_t size = 0;

    SG_EACH (action, &run->progress.plan)
        SG_EACH (change, &action->changes)
            sg_names_add(guard, &upgraded,
                         sg_text(guard, "%.*s %s", (int)strcspn(*change, " "), *change,
                                 sg_column(*change, 2)));
    /* Otherwise two updates would take turns for ever. */
    if (upgraded.count && sg_load_fresh_boot(guard, &fresh))
        sg_names_add_all(guard, &upgraded, &fresh.upgraded);
    SG_EACH (change, &upgraded)
        if ((size += strlen(*change) + strlen("; update: ")) < LONGEST_NOTE)
            sg_names_add(guard, &note.updates, *change);
    if (!*reason && !note.drain && note.updates.count == 0)
        return true;

    enum sg_answer answer = sg_make_marker(guard, address, &note, error);

    return answer == SG_ANSWER_DONE || answer == SG_ANSWER_TAKEN;
}

/* What the controller has of this node's own. */
struct found {
    bool is_closed;       /* it has a fence or a slot */
    bool is_before_boot;  /* one of which is older than this boot */
    uint64_t slot_number; /* the highest, or 0 */
    const struct sg_marker *note;
};

static struct found find_own(struct slurmguard *guard, const struct sg_reservations *list)
{
    struct found found = {0};
    int64_t since = list->now;

    SG_EACH (fence, &list->fences) {
        if (!sg_is_own(list, fence->nodes))
            continue;
        found.is_closed = true;
        since = sg_earlier(since, fence->start);
    }
    SG_EACH (marker, &list->markers) {
        if (marker->kind == SG_REBOOT_MARKER && sg_is_own(list, marker->nodes))
            found.note = marker;
        if (marker->kind != SG_SLOT_MARKER || !sg_is_own(list, marker->nodes))
            continue;
        found.is_closed = true;
        found.slot_number = sg_max(found.slot_number, marker->number);
        since = marker->since && marker->since < since ? marker->since : since;
    }
    /* The controller's times are whole seconds. */
    found.is_before_boot = found.is_closed && sg_own_time_of(list, since + 1) < sg_booted_at(guard);
    return found;
}

/* Otherwise the node has opened in this boot, and a crash of the controller has undone that. */
static bool has_forgotten(struct slurmguard *guard, struct found found)
{
    struct sg_history history;

    sg_history_load(guard, &history);
    return found.is_before_boot && history.time < sg_wall_time_of(sg_booted_at(guard));
}

/*
 * Without a verify program, a slurmd that answers is all that there is to see of a node that has
 * not booted, and sg_lift_leftovers() sees to that. `boot` makes a fence for an upgrade that waits.
 */
static bool needs_verifying(struct slurmguard *guard, struct found found)
{
    struct sg_progress progress;

    if (!found.is_closed || !sg_progress_load(guard, &progress, NULL) ||
        progress.phase != SG_WAITING || progress.fence.may_exist)
        return false;
    return has_forgotten(guard, found) ||
           (*sg_settings(guard)->verify &&
            (found.slot_number || !sg_load_request(guard, SG_PACKAGES_NAME)));
}

/* As if the progress file had outlasted the reboot. */
static bool continue_reboot(struct sg_run *run, struct found found, struct sg_error *error)
{
    struct sg_progress *progress = &run->progress;
    const struct sg_marker *note = found.note;
    struct sg_fresh_boot fresh = {note ? note->updates : (struct sg_names){0},
                                  note ? note->reason : ""};

    progress->plan.at[0] = (struct sg_action){
        .kind = SG_REBOOT, .name = SG_REBOOT_NAME, .state = SG_UNVERIFIED, .detail = ""};
    /* No reboot is ordered for a node that is down. A bad image may have it drained. */
    progress->before = (struct sg_node){.drained = note && note->drain,
                                        .reason = note && note->drain ? note->drain : ""};
    return sg_save(run->guard, sg_run_path(run->guard, "fresh-boot"), &fresh_boot_schema, &fresh,
                   error);
}

/* It looks afresh, since the runner may have opened the node before the lock was taken. */
static bool adopt_with_lock(struct slurmguard *guard, const struct sg_address *address,
                            struct sg_error *error)
{
    struct sg_run run = {.guard = guard, .settings = sg_settings(guard)};
    struct sg_fence *fence = &run.progress.fence;
    struct sg_reservations list;
    struct sg_wait wait = {0};

    if (sg_list_reservations(guard, address, SG_LIST_RESERVATIONS, &list, error))
        return false;

    struct found found = find_own(guard, &list);
    bool is_fresh = has_forgotten(guard, found);

    if (!needs_verifying(guard, found))
        return true;
    sg_progress_load(guard, &run.progress, NULL);
    if (!sg_recover_progress(&run, &wait))
        return sg_fail(error, "%s", wait.cause.text);
    fence->may_exist = true;
    if (is_fresh || found.slot_number) {
        fence->is_for_maintenance = true;
        fence->slots = found.slot_number;
        fence->partitions = run.settings->maintenance.partitions;
    }
    if (!sg_pool_is_whole(guard, error) || (is_fresh && !continue_reboot(&run, found, error)) ||
        !sg_progress_store(guard, &run.progress, error))
        return false;
    sg_announce(guard, SG_EVENT_WAITING, "",
                "the node has no record of why it is closed, and is verified before it opens");
    sg_wake_runner(guard);
    return true;
}

bool sg_adopt_fence(struct slurmguard *guard, const struct sg_reservations *list,
                    struct sg_error *error)
{
    if (!needs_verifying(guard, find_own(guard, list)))
        return true;

    int lock = sg_lock_progress(guard, SG_MINUTE, error);

    if (lock < 0)
        return false;

    bool is_adopted = adopt_with_lock(guard, list->address, error);

    close(lock);
    return is_adopted;
}
