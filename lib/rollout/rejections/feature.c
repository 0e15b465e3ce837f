/*
 * Each node keeps a copy of the rejections. By that it stops a task or a reboot here. The upgrade
 * of packages reads the copy itself, since it must also find the way back.
 */
#include "runner/feature.h"

#include <string.h>

#include "base/kernel.h"
#include "rollout/rejections/rejections.h"
#include "runner/updates.h"
#include "runner/wake.h"
#include "state/store.h"
#include "systemd/bus.h"
#include "systemd/our_units.h"

#define DAY_SECONDS ((int64_t)24 * 3600)

struct stored_marker {
    const char *key, *record;
};

/* STATE_DIR/rejected. */
struct copy {
    struct SG_LIST_OF(struct stored_marker) markers;
    int64_t seen_at; /* rounded down to a day, so that the file is seldom written */
};

// clang-format off
static const struct sg_schema marker_schema = SG_SCHEMA(1, stored_marker,
    SG_MEMBER(stored_marker, SG_STRING, key),
    SG_MEMBER(stored_marker, SG_STRING, record));

static const struct sg_schema schema = SG_SCHEMA(1, copy,
    SG_LIST_MEMBER(copy, markers, &marker_schema),
    SG_MEMBER(copy, SG_NUMBER, seen_at));
// clang-format on

static struct copy load_copy(struct slurmguard *guard)
{
    struct copy copy;

    sg_load(guard, sg_state_path(guard, "rejected"), &schema, &copy);
    return copy;
}

static bool save_copy(struct slurmguard *guard, const struct copy *copy, struct sg_error *error)
{
    return sg_save(guard, sg_state_path(guard, "rejected"), &schema,
                   copy->markers.count ? copy : NULL, error);
}

static struct sg_marker marker_of(struct slurmguard *guard, const struct stored_marker *stored)
{
    struct sg_marker marker = {.kind = SG_REJECTION_MARKER, .key = stored->key, .nodes = ""};

    sg_marker_parse(guard, stored->record, &marker);
    return marker;
}

/* Whoever may make reservations can write anything into a marker. */
static void add_rejected(struct slurmguard *guard, struct sg_names *rejected)
{
    struct copy copy = load_copy(guard);

    SG_EACH (stored, &copy.markers) {
        struct sg_marker marker = marker_of(guard, stored);
        struct sg_names updates = sg_updates_in(guard, &marker);

        SG_EACH (update, &updates)
            if (sg_is_update(*update))
                sg_names_add(guard, rejected, *update);
    }
}

static bool is_listed(const struct sg_reservations *list, const char *key)
{
    SG_EACH (marker, &list->markers)
        if (marker->kind == SG_REJECTION_MARKER && sg_equal(marker->key, key) &&
            marker->state != SG_MARKED_UNKNOWN)
            return true;
    return false;
}

/* Those in the list, and those that the controller has lost, which it gets back. */
static struct copy merge(struct slurmguard *guard, const struct sg_reservations *list)
{
    struct copy known = load_copy(guard), merged = {.seen_at = list->now - list->now % DAY_SECONDS};

    SG_EACH (marker, &list->markers)
        if (sg_is_rejection(marker))
            SG_ADD(guard, &merged.markers,
                   (&(struct stored_marker){marker->key, sg_marker_format(guard, marker)}));
    SG_EACH (stored, &known.markers) {
        struct sg_marker marker = marker_of(guard, stored);

        if (is_listed(list, stored->key) || list->now >= known.seen_at + SG_ACCEPTED_LIFE)
            continue;
        sg_make_marker(guard, list->address, &marker, NULL);
        SG_ADD(guard, &merged.markers, stored);
    }
    return merged;
}

static bool are_all_in(const struct sg_names *some, const struct sg_names *all)
{
    SG_EACH (one, some)
        if (!sg_names_has(all, *one))
            return false;
    return true;
}

/* True if an upgrade that was planned by the copy still holds. */
static bool update_copy(struct slurmguard *guard, const struct sg_reservations *list,
                        struct sg_wait *wait)
{
    struct sg_names before = sg_rejected_packages(guard);
    struct copy copy = merge(guard, list);

    if (!save_copy(guard, &copy, &wait->cause))
        return sg_blocked(wait, SG_NO_STORAGE);

    struct sg_names after = sg_rejected_packages(guard);

    if (before.count == after.count && are_all_in(&before, &after))
        return true;
    /* This writes what automatic updates must leave out. */
    sg_bus_call(guard, NULL, "StartUnit", NULL, "ss", SG_APPLY_UNIT, "replace");
    if (sg_settings(guard)->fence &&
        sg_request_file(guard, SG_PACKAGES_NAME, true, "reject or accept", NULL))
        sg_wake_runner(guard);
    return sg_wait_for(wait, SG_DOWNLOAD, "an update has just been rejected or accepted");
}

static void poll_rejections(struct slurmguard *guard, const struct sg_reservations *list)
{
    update_copy(guard, list, &(struct sg_wait){0});
}

/* A node that is closed, or has a gap, sees the list anyway. */
static enum sg_answer review_reserving(struct slurmguard *guard, const struct sg_reservations *list,
                                       struct sg_error *error)
{
    (void)error;
    poll_rejections(guard, list);
    return SG_ANSWER_DONE;
}

void sg_look_for_rejections(struct slurmguard *guard)
{
    struct sg_reservations list;
    struct sg_progress progress;
    struct sg_slurmd slurmd;

    sg_progress_load(guard, &progress, NULL);
    /* Other hosts run no slurmd, but neither may a node whose update has failed. */
    if (sg_is_enabled() && sg_find_own_node(guard, &slurmd) &&
        (slurmd.pid || progress.fence.may_exist) &&
        !sg_list_reservations(guard, &slurmd.address, SG_PEEK_RESERVATIONS, &list, NULL)) {
        poll_rejections(guard, &list);
        sg_requests_poke(guard);
    }
}

static bool brings_nothing_rejected(struct slurmguard *guard, const struct sg_entry *entry,
                                    struct sg_wait *wait)
{
    const struct sg_action_type *type = sg_type_of(entry->kind);
    struct sg_names rejected = {0};
    struct sg_versions versions = {0};

    add_rejected(guard, &rejected);
    if (rejected.count && type->versions &&
        !type->versions(guard, &entry->request, &versions, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);
    SG_EACH (version, &versions) {
        enum sg_action_kind kind = sg_kind_of(version->request);
        const char *name = version->words.at[0];

        /* A node that runs the kernel already gains nothing by staying up. */
        if (kind != SG_PACKAGES && sg_names_has(&rejected, name) &&
            !sg_equal(name, sg_running_kernel(guard)))
            return sg_wait_for(wait, SG_REJECTED,
                               "the %s %s is rejected; to lift that, run: slurmguard accept %s",
                               kind == SG_TASK ? "task" : "kernel", name, name);
    }
    return true;
}

static bool review_entry(struct sg_run *run, struct sg_entry *entry)
{
    return brings_nothing_rejected(run->guard, entry, &entry->own);
}

/* The gate asks this just before the effect, so a rejection holds from the moment that it is made.
 */
static bool review_fence(struct sg_run *run, const struct sg_entry *entry,
                         const struct sg_reservations *list, struct sg_wait *wait)
{
    return !sg_is_maintenance(entry->kind) || (update_copy(run->guard, list, wait) &&
                                               brings_nothing_rejected(run->guard, entry, wait));
}

static void add_to_fleet(struct slurmguard *guard, const struct sg_reservations *list,
                         struct slurmguard_fleet *fleet)
{
    struct sg_names rejected = {0};

    SG_EACH (marker, &list->markers) {
        struct sg_names updates = sg_updates_in(guard, marker);

        if (sg_is_rejection(marker) && updates.count)
            sg_names_add(guard, &rejected, updates.at[0]);
    }
    fleet->rejected = rejected.at;
    fleet->rejected_count = rejected.count;
}

static void withdraw(struct slurmguard *guard)
{
    save_copy(guard, &(struct copy){0}, NULL);
}

const struct sg_feature sg_rejections_feature = {
    .review_entry = review_entry,
    .add_rejected = add_rejected,
    .review_reserving = review_reserving,
    .review_fence = review_fence,
    .poll = poll_rejections,
    .add_to_fleet = add_to_fleet,
    .accept = sg_lift_rejection,
    .withdraw = withdraw,
};
