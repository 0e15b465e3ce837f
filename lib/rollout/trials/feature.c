/* Trials: with a soak, one node takes each version first, and the others wait for its report. */
#include "runner/feature.h"

#include <string.h>
#include <unistd.h>

#include "base/kernel.h"
#include "rollout/trials/own.h"
#include "runner/health/modules.h"
#include "runner/wake.h"
#include "slurm/slurmd.h"
#include "state/store.h"

/* Beyond the timeout of a command. By then the controller has noticed a node that is down. */
#define LATE_SECONDS 1800

/* How a version stands for this node. */
struct standing {
    enum sg_trial_verdict verdict;
    const struct sg_marker *marker; /* or NULL */
    int64_t soak;
};

/* One that needs no trial counts as passed, unless it has failed one that an order asked for. */
static struct standing judge(struct slurmguard *guard, const struct sg_known_trials *known,
                             const struct sg_version *version)
{
    const struct sg_trial_need *need = sg_find_trial_need(known, version->request);
    const struct sg_marker *marker =
        sg_find_trial(&known->markers, sg_trial_key(guard, version->request, &version->identity));

    if (marker && marker->state == SG_MARKED_FAILED) {
        struct sg_names rejected = sg_rejected_updates(guard);

        if (sg_is_failure_excused(guard, &known->markers, marker, &rejected))
            marker = NULL;
    }
    if (!need)
        return marker && marker->state == SG_MARKED_FAILED
                   ? (struct standing){SG_HAS_FAILED, marker, 0}
                   : (struct standing){.verdict = SG_HAS_PASSED};

    struct sg_trial_rules rules = {
        need->soak, (int64_t)(sg_settings(guard)->maintenance.timeout / SG_SEC) + LATE_SECONDS};
    enum sg_presence presence = SG_IS_UP;

    if (!marker && sg_kind_of(version->request) == SG_PACKAGES) {
        marker = sg_find_trial(&known->markers, need->key_of_1_2);
        marker = marker && marker->updates.count == 0 ? marker : NULL;
    }
    if (marker && sg_names_has(&known->down, marker->nodes))
        presence = SG_IS_DOWN;
    if (marker && sg_names_has(&known->gone, marker->nodes))
        presence = SG_IS_GONE;
    return (struct standing){sg_judge_trial(marker, rules, presence, sg_wall_seconds()), marker,
                             need->soak};
}

static bool have_all_passed(struct slurmguard *guard, const struct sg_known_trials *known,
                            const struct sg_versions *versions)
{
    SG_EACH (version, versions)
        if (judge(guard, known, version).verdict != SG_HAS_PASSED)
            return false;
    return true;
}

static bool is_barred(struct slurmguard *guard, const struct sg_known_trials *known,
                      const struct sg_version *version, struct sg_wait *wait)
{
    struct standing standing = judge(guard, known, version);
    const struct sg_marker *marker = standing.marker;
    bool cannot_try = standing.soak && known->is_out_of_service;
    char date[SG_DATE_MAX];

    if (standing.verdict == SG_HAS_PASSED || sg_is_own_trial(known, marker) ||
        (standing.verdict == SG_NEEDS_TRIAL && !cannot_try))
        return false;

    const char *subject = sg_trial_subject(guard, version->request, version->words.at[0]);

    if (!marker || standing.verdict == SG_NEEDS_TRIAL)
        sg_wait_for(wait, SG_TRIAL, "%s needs a trial, which a drained or down node cannot give it",
                    subject);
    else if (standing.verdict == SG_HAS_FAILED)
        sg_wait_for(wait, SG_TRIAL_FAULT, "%s",
                    sg_describe_failure(guard, &known->markers, marker));
    else if (standing.verdict == SG_NODE_IS_LOST)
        sg_wait_for(wait, SG_TRIAL_FAULT, "%s is on trial on %s, which %s; %s", subject,
                    marker->nodes,
                    sg_names_has(&known->down, marker->nodes) ? "is down" : "has not reported",
                    sg_name_verdicts(guard, &known->markers, marker));
    else if (marker->state == SG_MARKED_BEGUN)
        sg_wait_for(wait, SG_TRIAL, "%s is on trial on %s", subject, marker->nodes);
    else
        sg_wait_for(wait, SG_TRIAL, "%s is on trial on %s until %s", subject, marker->nodes,
                    sg_date(marker->since + standing.soak, date));
    return true;
}

static bool bars(struct slurmguard *guard, const struct sg_version *version, struct sg_wait *wait)
{
    struct sg_known_trials known = sg_known_trials_load(guard);

    return is_barred(guard, &known, version, wait);
}

/* Otherwise versions that come faster than the soak would each reach just one node. */
static bool awaits(struct slurmguard *guard, const struct sg_version *version)
{
    struct sg_known_trials known = sg_known_trials_load(guard);
    struct standing standing = judge(guard, &known, version);

    return standing.marker && !sg_is_superseded(guard, &known.markers, standing.marker) &&
           (standing.verdict == SG_UNDER_TRIAL || standing.verdict == SG_HAS_PASSED);
}

static bool find_versions(struct slurmguard *guard, const struct sg_request *request,
                          struct sg_versions *versions, struct sg_wait *wait)
{
    return sg_type_of(sg_kind_of(request->name))
               ->versions(guard, request, versions, &wait->cause) ||
           sg_blocked(wait, SG_DOUBT);
}

/* A soak shows nothing on a node that runs no job, and a node that is gone will not report. */
static void ask_about_nodes(struct slurmguard *guard, const struct sg_address *address,
                            struct sg_known_trials *known, const struct sg_versions *versions)
{
    struct sg_node node;

    known->down = known->gone = (struct sg_names){0};
    SG_EACH (version, versions) {
        struct standing standing = judge(guard, known, version);
        const struct sg_marker *marker = standing.marker;
        uint64_t presence = SG_IS_UP;

        if (marker && marker->state == SG_MARKED_SOAKING &&
            sg_wall_seconds() >= marker->since + standing.soak) {
            struct sg_address other = sg_address_of(address, marker->nodes);

            sg_ask(guard, &other, SG_PEEK_PRESENCE, NULL, &presence, NULL);
            if (presence != SG_IS_UP)
                sg_names_add(guard, presence == SG_IS_DOWN ? &known->down : &known->gone,
                             marker->nodes);
        }
        if (standing.soak && judge(guard, known, version).verdict == SG_NEEDS_TRIAL)
            known->is_out_of_service =
                sg_ask_node(guard, address, &node, NULL) && (node.drained || node.down);
    }
    if (!known->cluster_size && !have_all_passed(guard, known, versions))
        sg_ask(guard, address, SG_COUNT_NODES, NULL, &known->cluster_size, NULL);
}

/* Asks the controller, and stores its answer. */
static bool refresh(struct slurmguard *guard, struct sg_known_trials *known,
                    const struct sg_versions *versions, struct sg_wait *wait)
{
    int64_t now = sg_wall_seconds();
    struct sg_own_trials trials = sg_own_trials_load(guard);
    struct sg_markers own = sg_own_markers(guard, &trials);
    struct sg_slurmd slurmd;

    known->is_current = false;
    if (sg_find_own_node(guard, &slurmd))
        sg_exchange_trials(guard, &slurmd.address, known, &own);
    if (known->is_current && versions->count)
        ask_about_nodes(guard, &slurmd.address, known, versions);
    /* A trial that has just become due is about to change. */
    SG_EACH (marker, &known->markers)
        if (marker->due <= now && marker->due > known->changed_at)
            known->changed_at = marker->due;

    uint64_t pause = sg_trial_pause(
        known->cluster_size, now > known->changed_at ? (uint64_t)(now - known->changed_at) : 0);

    if (versions->count)
        known->look_at = now + (int64_t)(pause + sg_random(pause / 2));
    return sg_known_trials_save(guard, known, &wait->cause) || sg_blocked(wait, SG_NO_STORAGE);
}

static bool may_take(struct slurmguard *guard, const struct sg_known_trials *known,
                     const struct sg_versions *versions, struct sg_wait *wait)
{
    SG_EACH (version, versions)
        if (is_barred(guard, known, version, wait))
            return false;
    return known->is_current || have_all_passed(guard, known, versions) ||
           sg_wait_for(wait, SG_DOUBT, "the controller does not say whether %s has been tried",
                       sg_trial_subject(guard, versions->at->request, versions->at->words.at[0]));
}

/* Whether the verdicts on its versions count for it. */
static bool heeds_trials(struct sg_run *run, const struct sg_known_trials *known,
                         const struct sg_entry *entry)
{
    const char *next;

    if (entry->kind != SG_REBOOT)
        return sg_is_maintenance(entry->kind);
    /* It is an administrator's, or it may cure the node. */
    if ((!entry->soak && !entry->request.if_stale) || (entry->is_owed && run->progress.has_failed))
        return false;
    if (!entry->is_owed || entry->request.first_at < run->progress.planned_at)
        return true;
    /* It is part of the trial of what has made it necessary, but a kernel has its own. */
    return (run->settings->maintenance.has_trials || entry->soak || known->markers.count) &&
           !(sg_next_kernel(run->guard, &next, NULL) &&
             sg_equal(next, sg_running_kernel(run->guard)));
}

/* For a request that needs no trial. An order's reboot heeds a failure, unless it may be a cure. */
static bool brings_no_failure(struct sg_run *run, const struct sg_known_trials *known,
                              struct sg_entry *entry)
{
    struct slurmguard *guard = run->guard;
    struct sg_versions versions = {0};

    if (!heeds_trials(run, known, entry) &&
        (!entry->is_ordered || run->progress.phase == SG_FAILED))
        return true;

    SG_EACH (marker, &known->markers)
        if (marker->state == SG_MARKED_FAILED)
            return find_versions(guard, &entry->request, &versions, &entry->own) &&
                   may_take(guard, known, &versions, &entry->own);
    return true;
}

/* Puts `need` in the place of the one of that name, and drops those of requests that are over. */
static void note_need(struct slurmguard *guard, struct sg_known_trials *known, const char *name,
                      const struct sg_trial_need *need)
{
    struct sg_known_trials before = *known;
    const struct sg_trial_need *earlier = sg_find_trial_need(&before, name);

    if (need && earlier && need->soak == earlier->soak &&
        sg_equal(need->key_of_1_2, earlier->key_of_1_2))
        return;
    memset(&known->needs, 0, sizeof(known->needs));
    SG_EACH (other, &before.needs)
        if (other != earlier && sg_load_request(guard, other->name))
            SG_ADD(guard, &known->needs, other);
    if (need) {
        SG_ADD(guard, &known->needs, need);
        known->look_at = 0;
        known->changed_at = sg_wall_seconds();
    }
}

/* A newer version would spoil the trial, and one after the other would keep it from ending. */
static bool spoils_no_trial(struct slurmguard *guard, const struct sg_known_trials *known,
                            const struct sg_versions *versions, struct sg_wait *wait)
{
    struct sg_own_trials trials = sg_own_trials_load(guard);

    SG_EACH (trial, &trials)
        SG_EACH (version, versions)
            if (trial->stage <= SG_STAGE_SOAKING && sg_equal(trial->name, version->request) &&
                !sg_is_own_trial(known, judge(guard, known, version).marker))
                return sg_wait_for(wait, SG_TRIAL, "this node is still trying %s", trial->subject);
    return true;
}

static bool review_entry(struct sg_run *run, struct sg_entry *entry)
{
    struct slurmguard *guard = run->guard;
    struct sg_known_trials known = sg_known_trials_load(guard);
    const char *name = entry->request.name;
    struct sg_versions versions = {0};
    int64_t now = sg_wall_seconds();

    if (!heeds_trials(run, &known, entry) ||
        (!entry->soak && !run->settings->maintenance.has_trials)) {
        if (sg_find_trial_need(&known, name)) {
            note_need(guard, &known, name, NULL);
            if (!sg_known_trials_save(guard, &known, &entry->own.cause))
                return sg_blocked(&entry->own, SG_NO_STORAGE);
        }
        return brings_no_failure(run, &known, entry);
    }
    if (!find_versions(guard, &entry->request, &versions, &entry->own))
        return false;

    int64_t soak =
        (int64_t)((entry->soak ? entry->soak : run->settings->maintenance.soak) / SG_SEC);

    note_need(
        guard, &known, name,
        &(struct sg_trial_need){
            name, soak, sg_key_of_1_2(guard, &run->settings->maintenance.packages, &versions)});

    /* In the second case the clock was set back. */
    bool is_due = now >= known.look_at || now < known.changed_at;

    if ((!known.look_at || (is_due && !have_all_passed(guard, &known, &versions))) &&
        !refresh(guard, &known, &versions, &entry->own))
        return false;
    entry->is_untried = !have_all_passed(guard, &known, &versions);
    entry->is_proven = versions.count && !entry->is_untried;
    if (spoils_no_trial(guard, &known, &versions, &entry->own) &&
        may_take(guard, &known, &versions, &entry->own))
        return true;
    entry->own_ends_at = now + soak;
    SG_EACH (version, &versions) {
        const struct sg_marker *marker = judge(guard, &known, version).marker;

        if (marker && marker->state == SG_MARKED_SOAKING)
            entry->own_ends_at = marker->since + soak;
    }
    if (known.look_at > now)
        sg_wake_at(&entry->own, sg_now() + sg_until_wall(known.look_at));
    return false;
}

static bool review_closing(struct sg_run *run, const struct sg_draft *draft,
                           const struct sg_entry *entry, struct sg_wait *wait)
{
    struct sg_known_trials known = sg_known_trials_load(run->guard);
    struct sg_versions versions = {0};

    return draft->is_for_later || !sg_find_trial_need(&known, entry->request.name) ||
           (find_versions(run->guard, &entry->request, &versions, wait) &&
            refresh(run->guard, &known, &versions, wait) &&
            may_take(run->guard, &known, &versions, wait));
}

static bool exchange_and_save(struct slurmguard *guard, const struct sg_reservations *list,
                              struct sg_known_trials *known, struct sg_error *error)
{
    struct sg_own_trials trials = sg_own_trials_load(guard);
    struct sg_markers own = sg_own_markers(guard, &trials);

    sg_exchange_listed_trials(guard, *list, known, &own);
    return sg_known_trials_save(guard, known, error);
}

/* A request that needs no trial goes by the last poll, and a version may have failed since. */
static bool review_fence(struct sg_run *run, const struct sg_entry *entry,
                         const struct sg_reservations *list, struct sg_wait *wait)
{
    struct slurmguard *guard = run->guard;

    if (run->progress.phase != SG_CLOSING || !sg_is_maintenance(entry->kind))
        return true;

    struct sg_known_trials known = sg_known_trials_load(guard);
    struct sg_entry reviewed = *entry;

    if (!sg_lists_new_failure(guard, list, &known))
        return true;
    if (!exchange_and_save(guard, list, &known, &wait->cause))
        return sg_blocked(wait, SG_NO_STORAGE);
    if (brings_no_failure(run, &known, &reviewed))
        return true;
    *wait = reviewed.own;
    return false;
}

/* Begins the trial of those versions of that request which nobody has tried, if there are any. */
static bool claim_untried(struct sg_run *run, const struct sg_known_trials *known,
                          const struct sg_trial_need *need, const struct sg_versions *versions,
                          struct sg_wait *wait)
{
    struct slurmguard *guard = run->guard;
    struct sg_own_trial trial = {.name = need->name, .address = run->progress.address};
    struct sg_names sources = {0};

    SG_EACH (version, versions) {
        struct standing standing = judge(guard, known, version);

        if (standing.verdict != SG_NEEDS_TRIAL || !sg_equal(version->request, need->name))
            continue;

        const char *key = sg_trial_key(guard, need->name, &version->identity);
        const struct sg_marker *earlier = sg_find_trial(&known->markers, key);
        struct sg_tried_version tried = {earlier ? sg_next_trial_key(guard, earlier) : key,
                                         sg_for_marker(guard, &version->words)};

        SG_ADD(guard, &trial.versions, &tried);
        sg_names_add(guard, &sources, version->words.at[0]);
    }
    if (need->soak != (int64_t)(run->settings->maintenance.soak / SG_SEC))
        trial.soak = need->soak;
    trial.subject = sg_trial_subject(guard, need->name, sg_join(guard, &sources, " "));
    return trial.versions.count == 0 || sg_begin_trial(guard, &trial, wait);
}

/* The node on which a task has failed stays closed, and may run it again. */
static bool is_retry(struct sg_run *run, const struct sg_known_trials *known,
                     const struct sg_version *version)
{
    const struct sg_marker *marker = judge(run->guard, known, version).marker;

    SG_EACH (action, &run->progress.plan)
        if (marker && marker->state == SG_MARKED_FAILED && sg_equal(marker->nodes, known->node) &&
            sg_is_failing(action) && sg_equal(action->name, version->request))
            return true;
    return false;
}

static enum sg_readiness claim(struct sg_run *run, const struct sg_action *action,
                               struct sg_wait *wait)
{
    struct slurmguard *guard = run->guard;
    struct sg_known_trials known = sg_known_trials_load(guard);
    struct sg_versions versions = {0};
    int64_t soak = (int64_t)(run->settings->maintenance.soak / SG_SEC);

    /* A new run of a task that has failed does not come through the queue. */
    if (action->kind == SG_TASK && run->settings->maintenance.has_trials &&
        !sg_find_trial_need(&known, action->name))
        note_need(guard, &known, action->name, &(struct sg_trial_need){action->name, soak, ""});
    if (sg_leaves_plan_to_runner(run) || !sg_find_trial_need(&known, action->name))
        return SG_READY;

    const struct sg_request *request = sg_load_request(guard, action->name);

    if (!request)
        sg_wait_for(wait, SG_DOUBT, "the request is gone");
    if (!request || !find_versions(guard, request, &versions, wait) ||
        !refresh(guard, &known, &versions, wait))
        return SG_PUT_OFF;
    if (versions.count && is_retry(run, &known, versions.at))
        return SG_READY;
    if (!may_take(guard, &known, &versions, wait))
        return SG_PUT_OFF;
    SG_EACH (need, &known.needs)
        if (!claim_untried(run, &known, need, &versions, wait))
            return SG_PUT_OFF;

    struct sg_own_trials trials = sg_own_trials_load(guard);

    SG_EACH (trial, &trials) {
        sg_usec left = sg_until_wall(trial->since + SG_CLAIM_SECONDS);

        if (trial->stage != SG_STAGE_CLAIMED || !left || left > SG_CLAIM_SECONDS * SG_SEC)
            continue;
        sg_wait_for(wait, SG_TRIAL, "this node is about to try %s", trial->subject);
        sg_wake_at(wait, sg_now() + left);
        return SG_NOT_YET;
    }
    return SG_READY;
}

static bool expects(struct slurmguard *guard, const struct sg_request *request)
{
    struct sg_versions versions = {0};
    struct sg_wait wait = {0};

    return !find_versions(guard, request, &versions, &wait) ||
           !sg_is_any_barred(guard, &versions, &wait);
}

/* So each node knows of a failure before it matters, and a stateless one finds its own trial. */
static void poll_trials(struct slurmguard *guard, const struct sg_reservations *list)
{
    int lock = sg_lock_progress(guard, 5 * SG_SEC, NULL);

    if (lock < 0)
        return;

    struct sg_known_trials known = sg_known_trials_load(guard);

    note_need(guard, &known, "", NULL);
    exchange_and_save(guard, list, &known, NULL);
    close(lock);
    SG_EACH (marker, &known.markers)
        if (sg_is_own_trial(&known, marker))
            sg_wake_runner(guard);
}

/* Whether soak and soak_check can do what they are for. */
static void check(struct sg_checkup *checkup)
{
    const struct sg_settings *settings = checkup->settings;
    const char *file = checkup->guard->config_file;
    bool has_check = *settings->maintenance.soak_check;

    if (has_check && !settings->maintenance.has_trials)
        sg_note(checkup, "soak", file, "Set soak in [maintenance], such as soak = 1d.",
                "soak_check never runs, and every node takes an update at once, because soak is "
                "not set.");
    else if (has_check && settings->maintenance.soak == 0)
        sg_note(checkup, "soak", file, "Give soak the time that a few jobs take.",
                "With soak = 0, soak_check runs before any job has tried the update.");
    else if (settings->maintenance.has_trials &&
             settings->maintenance.soak > settings->overdue_after &&
             settings->overdue_action == SG_OVERDUE_WARN)
        sg_note(checkup, "soak", file, "Make overdue_after longer than soak.",
                "Each update becomes overdue while it is on trial, because soak is longer than "
                "overdue_after.");
}

const struct sg_feature sg_trials_feature = {
    .expects = expects,
    .review_entry = review_entry,
    .bars = bars,
    .awaits = awaits,
    .review_closing = review_closing,
    .review_fence = review_fence,
    .claim = claim,
    .poll = poll_trials,
    .after_phase = sg_follow_trials,
    .before_sleep = sg_tend_trials,
    .add_to_status = sg_gather_trials,
    .add_to_fleet = sg_show_trials,
    .accept = sg_accept_trial,
    .check = check,
    .withdraw = sg_withdraw_trials,
};
