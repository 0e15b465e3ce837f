#include "runner/leftovers.h"

#include <syslog.h>
#include <unistd.h>

#include "runner/feature.h"
#include "runner/slots.h"
#include "slurm/slurmd.h"
#include "state/progress.h"
#include "state/requests.h"
#include "state/store.h"
#include "systemd/daemons.h"
#include "systemd/transient.h"

static enum sg_answer remove_marker(struct slurmguard *guard, const struct sg_reservations *list,
                                    const struct sg_marker *marker, struct sg_error *error)
{
    return marker->kind == SG_POWER_MARKER
               ? sg_let_power_down(guard, list, marker, error)
               : sg_remove_reservation(guard, list->address, marker->name, error);
}

void sg_remove_ended_markers(struct slurmguard *guard, struct sg_reservations *list,
                             bool looks_for_deleted_nodes)
{
    struct sg_markers left = {0};

    SG_EACH (marker, &list->expired)
        remove_marker(guard, list, marker, NULL);
    SG_EACH (marker, &list->markers)
        if (!looks_for_deleted_nodes || !sg_is_slot_of_deleted_node(guard, list, marker) ||
            remove_marker(guard, list, marker, NULL) != SG_ANSWER_DONE)
            SG_ADD(guard, &left, marker);
    list->markers = left;
    list->expired = (struct sg_markers){0};
}

struct own {
    struct sg_names fences;
    struct sg_some_reservations gaps;
    struct sg_markers markers;
};

static struct own find_own(struct slurmguard *guard, const struct sg_reservations *list,
                           bool gap_too)
{
    struct own own = {0};

    SG_EACH (fence, &list->fences)
        if (sg_is_own(list, fence->nodes))
            SG_ADD(guard, &own.fences, &fence->name);
    SG_EACH (gap, &list->gaps)
        if (gap_too && gap->covers_node)
            SG_ADD(guard, &own.gaps, gap);
    SG_EACH (marker, &list->markers)
        if ((marker->kind == SG_SLOT_MARKER || marker->kind == SG_POWER_MARKER ||
             marker->kind == SG_REBOOT_MARKER) &&
            sg_is_own(list, marker->nodes))
            SG_ADD(guard, &own.markers, marker);
    return own;
}

static uint64_t count_own(struct own own)
{
    return own.fences.count + own.gaps.count + own.markers.count;
}

bool sg_count_reservations(struct slurmguard *guard, const struct sg_address *address,
                           uint64_t *count, struct sg_error *error)
{
    struct sg_reservations list;
    enum sg_answer answer =
        sg_list_reservations(guard, address, SG_LIST_RESERVATIONS, &list, error);

    *count = count_own(find_own(guard, &list, true));
    return answer == SG_ANSWER_DONE;
}

bool sg_lift(struct slurmguard *guard, const struct sg_address *address, bool gap_too,
             uint64_t *count, struct sg_error *error)
{
    struct sg_reservations list;
    enum sg_answer answer =
        sg_list_reservations(guard, address, SG_LIST_RESERVATIONS, &list, error);
    struct own own = find_own(guard, &list, gap_too);

    *count = count_own(own);
    /* The fence first: if the rest fails, the node must not be closed without its slot. */
    SG_EACH (name, &own.fences)
        if (answer == SG_ANSWER_DONE)
            answer = sg_remove_reservation(guard, address, *name, error);
    SG_EACH (gap, &own.gaps)
        if (answer == SG_ANSWER_DONE)
            answer = sg_leave_gap(guard, address, gap, address->node, error);
    SG_EACH (marker, &own.markers)
        if (answer == SG_ANSWER_DONE)
            answer = remove_marker(guard, &list, marker, error);
    return answer == SG_ANSWER_DONE && sg_pool_is_whole(guard, error);
}

static bool withdraw_at(struct slurmguard *guard, const struct sg_address *address,
                        struct sg_error *error)
{
    bool is_at_work = sg_any_task_runs(guard), is_whole = true;
    struct sg_reservations list;
    enum sg_answer answer =
        sg_list_reservations(guard, address, SG_PEEK_RESERVATIONS, &list, error);
    struct own own = find_own(guard, &list, false);

    if (answer != SG_ANSWER_DONE)
        return false;
    sg_remove_ended_markers(guard, &list, false);
    SG_EACH (marker, &own.markers) {
        if (marker->kind == SG_POWER_MARKER && is_at_work)
            is_whole =
                sg_fail(error, "the node stays in SuspendExcNodes while its maintenance runs");
        else if (remove_marker(guard, &list, marker, error) != SG_ANSWER_DONE)
            is_whole = false;
    }
    return is_whole;
}

void sg_withdraw_markers(struct slurmguard *guard)
{
    struct sg_progress progress;
    struct sg_daemons running;
    struct sg_slurmd slurmd;
    struct sg_error error;

    SG_EACH_FEATURE (feature, withdraw)
        (*feature)->withdraw(guard);
    sg_progress_load(guard, &progress, NULL);
    if (progress.fence.may_exist && progress.fence.is_for_maintenance) {
        if (!withdraw_at(guard, &progress.address, &error))
            sg_tell(guard, LOG_WARNING, "a marker is left; run slurmguard disable again later: %s",
                    error.text);
        /* The record may have been lost. */
    } else if (sg_running_slurmds(guard, &running, NULL) && running.count &&
               sg_find_own_node(guard, &slurmd)) {
        withdraw_at(guard, &slurmd.address, NULL);
    }
}

static enum sg_leftovers lift_with_lock(struct slurmguard *guard, const struct sg_address *address)
{
    struct sg_progress progress;
    uint64_t count;

    if (!sg_progress_load(guard, &progress, NULL) || progress.fence.may_exist ||
        progress.phase != SG_WAITING || sg_any_task_runs(guard))
        return SG_NO_LEFTOVERS;
    if (!sg_lift(guard, address, !progress.gap, &count, NULL))
        return SG_LEFTOVERS_UNKNOWN;
    return count ? SG_LEFTOVERS_LIFTED : SG_NO_LEFTOVERS;
}

/* For a requested upgrade the boot closes the node for a few minutes, and keeps no record of that.
 */
static bool has_fence_of_boot(struct slurmguard *guard, const struct sg_reservations *list)
{
    SG_EACH (fence, &list->fences)
        if (fence->covers_node && (sg_usec)(fence->end - fence->start) * SG_SEC <= SG_BOOT_FENCE)
            return sg_load_request(guard, SG_PACKAGES_NAME);
    return false;
}

enum sg_leftovers sg_lift_listed_leftovers(struct slurmguard *guard, struct sg_slurmd *slurmd,
                                           struct sg_reservations *list)
{
    if (!slurmd->pid)
        return SG_NO_LEFTOVERS;
    sg_remove_ended_markers(guard, list, true);

    uint64_t count = count_own(find_own(guard, list, true));

    if (count == 0 || (count == 1 && has_fence_of_boot(guard, list)) ||
        !sg_slurmd_reach(guard, slurmd, NULL))
        return SG_NO_LEFTOVERS;

    int lock = sg_lock_progress(guard, SG_SEC, NULL);

    if (lock < 0)
        return SG_LEFTOVERS_UNKNOWN;

    enum sg_leftovers result = lift_with_lock(guard, &slurmd->address);

    close(lock);
    return result;
}

enum sg_leftovers sg_lift_leftovers(struct slurmguard *guard)
{
    struct sg_reservations list;
    struct sg_slurmd slurmd;

    if (!sg_find_own_node(guard, &slurmd) || !slurmd.pid)
        return SG_NO_LEFTOVERS;
    if (sg_list_reservations(guard, &slurmd.address, SG_PEEK_RESERVATIONS, &list, NULL))
        return SG_LEFTOVERS_UNKNOWN;
    return sg_lift_listed_leftovers(guard, &slurmd, &list);
}
