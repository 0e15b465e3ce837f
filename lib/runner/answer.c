#include "runner/answer.h"

#include "runner/feature.h"
#include "state/notes.h"
#include "state/store.h"
#include "witness/witness.h"

/* Anyone can look for these, so an older word of the runner's does not count. */
#define SEEN_BY_ALL (SG_OWED_SKIPS | SG_ONLY(SG_WORK) | SG_ONLY(SG_UPGRADE))

struct sg_entry sg_entry_of(struct slurmguard *guard, const struct sg_request *request,
                            const struct sg_progress *progress)
{
    bool is_owed = sg_names_has(&progress->owed, request->name);
    struct sg_entry entry = {.request = *request,
                             .kind = sg_kind_of(request->name),
                             .is_owed = is_owed,
                             .skips = is_owed ? SG_OWED_SKIPS : 0};

    SG_EACH_FEATURE (feature, amend)
        (*feature)->amend(guard, &entry);
    return entry;
}

bool sg_features_allow(struct slurmguard *guard, sg_obstacle_set skips, struct sg_wait *wait)
{
    SG_EACH_FEATURE (feature, allows) {
        struct sg_wait met = {0};

        if (!(*feature)->allows(guard, &met) && !(skips & SG_ONLY(met.obstacle))) {
            *wait = met;
            return false;
        }
    }
    return true;
}

bool sg_shows_no_work(const struct sg_report *work, struct sg_wait *wait)
{
    if (work->verdict == SLURMGUARD_IDLE)
        return true;
    sg_wait_for(wait, work->verdict == SLURMGUARD_BUSY ? SG_WORK : SG_DOUBT, "%s", work->reason);
    wait->pid = work->pid;
    return false;
}

bool sg_has_no_upgrade(struct sg_wait *wait)
{
    if (!sg_upgrade_under_way(&wait->pid, &wait->cause))
        return true;
    wait->obstacle = SG_UPGRADE;
    return false;
}

typedef void rule(struct slurmguard *guard, const struct sg_entry *entry, struct sg_wait *wait);

static void ask_settings(struct slurmguard *guard, const struct sg_entry *entry,
                         struct sg_wait *wait)
{
    (void)entry;
    if (sg_settings(guard)->mistake)
        sg_wait_for(wait, SG_BAD_CONFIG, "%s", sg_settings(guard)->mistake);
}

static void ask_features(struct slurmguard *guard, const struct sg_entry *entry,
                         struct sg_wait *wait)
{
    sg_features_allow(guard, entry->skips, wait);
}

static void ask_window(struct slurmguard *guard, const struct sg_entry *entry, struct sg_wait *wait)
{
    int64_t now = sg_wall_seconds(), opens = sg_window_next(&sg_settings(guard)->window, now);
    char date[SG_DATE_MAX];

    (void)entry;
    if (opens <= now)
        return;
    sg_wait_for(wait, SG_WINDOW, "the window opens at %s", sg_date(opens, date));
    sg_wake_at(wait, sg_now() + (sg_usec)(opens - now) * SG_SEC);
}

static void ask_what_outlasts_jobs(struct slurmguard *guard, const struct sg_entry *entry,
                                   struct sg_wait *wait)
{
    (void)guard;
    if (sg_outlasts_jobs(entry->own.obstacle))
        *wait = entry->own;
}

static void ask_witnesses(struct slurmguard *guard, const struct sg_entry *entry,
                          struct sg_wait *wait)
{
    struct sg_report scripts;

    if (sg_type_of(entry->kind)->needs_idle_node) {
        sg_shows_no_work(sg_work(guard), wait);
    } else {
        sg_look(guard, SG_LOOK_FOR_SCRIPTS, &scripts, NULL);
        sg_shows_no_work(&scripts, wait);
    }
}

static void ask_package_locks(struct slurmguard *guard, const struct sg_entry *entry,
                              struct sg_wait *wait)
{
    (void)guard;
    (void)entry;
    sg_has_no_upgrade(wait);
}

static void ask_folders(struct slurmguard *guard, const struct sg_entry *entry,
                        struct sg_wait *wait)
{
    (void)entry;
    if (!sg_folders_are_writable(guard, &wait->cause))
        sg_blocked(wait, SG_NO_STORAGE);
}

void sg_find_wait(struct slurmguard *guard, struct sg_entry *entry)
{
    static rule *const rules[] = {ask_settings,           ask_features,  ask_window,
                                  ask_what_outlasts_jobs, ask_witnesses, ask_folders,
                                  ask_package_locks};

    for (size_t i = 0; i < SG_COUNT(rules); i++) {
        entry->wait = (struct sg_wait){0};
        rules[i](guard, entry, &entry->wait);
        if (entry->wait.obstacle && !(entry->skips & SG_ONLY(entry->wait.obstacle)))
            return;
    }
    entry->wait = entry->own;
}

/* While the runner is at work on other actions, a request waits for those. */
static struct sg_wait read_note(struct slurmguard *guard, const char *name,
                                const struct sg_progress *progress)
{
    struct sg_wait noted = {0};
    struct sg_waiting note;

    if (!sg_waiting_load(guard, &note) || note.is_exiting)
        return noted;
    if (progress->phase != SG_WAITING || note.own.count == 0)
        sg_wait_for(&noted, sg_obstacle_named(note.obstacle), "%s", note.detail);
    SG_EACH (own, &note.own)
        if (sg_equal(own->name, name))
            sg_wait_for(&noted, sg_obstacle_named(own->obstacle), "%s", own->detail);
    return SG_ONLY(noted.obstacle) & SEEN_BY_ALL ? (struct sg_wait){0} : noted;
}

/* A typed reboot that owed.c is going to take, after the running maintenance or as a cure. */
static bool will_be_owed(const struct sg_entry *entry, const struct sg_progress *progress)
{
    if (entry->kind != SG_REBOOT || entry->request.if_stale || !progress->fence.is_for_maintenance)
        return false;
    SG_EACH (action, &progress->plan)
        if (sg_is_maintenance(action->kind) &&
            (action->state == SG_UNWELL || action->state == SG_RUN_FAILED))
            return false;
    return progress->phase == SG_FAILED || sg_find_running(&progress->plan);
}

struct sg_wait sg_wait_of(struct slurmguard *guard, const struct sg_request *request,
                          const struct sg_progress *progress)
{
    struct sg_entry entry = sg_entry_of(guard, request, progress);

    entry.own = read_note(guard, request->name, progress);
    if (will_be_owed(&entry, progress)) {
        entry.skips |= SG_OWED_SKIPS;
        if (entry.own.obstacle == SG_ACTION_FAILED)
            entry.own = (struct sg_wait){0};
    }
    sg_find_wait(guard, &entry);
    return entry.wait;
}
