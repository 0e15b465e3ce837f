#include "rollout/trials/admission.h"

#include <string.h>

#include "actions/packages/download.h"
#include "rollout/trials/own.h"
#include "rollout/trials/texts.h"
#include "rollout/trials/verdicts.h"
#include "runner/health/modules.h"
#include "slurm/slurmd.h"
#include "state/requests.h"

/* Beyond the timeout of a command. By then the controller has noticed a node that is down. */
#define LATE_SECONDS 1800

struct update {
    const char *name, *key;
    const char *subject;   /* for messages */
    struct sg_names parts; /* for its marker */
};

/* The controller's answer about an update. */
struct look {
    struct sg_slurmd slurmd;
    struct sg_reservations list;
    const struct sg_marker *marker;
};

static struct update describe(struct slurmguard *guard, const char *name,
                              const struct sg_names *words, const char *subject, const char *parts)
{
    struct update update = {name, sg_trial_key(guard, name, words), subject,
                            sg_split(guard, parts, " ")};

    /* A marker has no '='. */
    SG_EACH (part, &update.parts) {
        struct sg_names name_and_version = sg_split(guard, *part, "=");

        *part = sg_join(guard, &name_and_version, " ");
    }
    return update;
}

static struct update upgrade_to(struct slurmguard *guard, const char *versions)
{
    return describe(
        guard, SG_PACKAGES_NAME, &(struct sg_names){1, &versions},
        sg_text(guard, "the upgrade to %.200s%s", versions, strlen(versions) > 200 ? "..." : ""),
        versions);
}

static bool describe_update(struct slurmguard *guard, const struct sg_settings *settings,
                            const struct sg_request *request, struct update *update,
                            struct sg_error *error)
{
    const char *name = request->name, *kernel;

    if (sg_kind_of(name) == SG_PACKAGES)
        *update = upgrade_to(guard, sg_downloaded_update(guard, settings));
    else if (sg_kind_of(name) == SG_TASK)
        *update = describe(guard, name, &request->command, sg_subject(guard, SG_TASK, name),
                           sg_task_label(guard, name));
    else if (sg_next_kernel(guard, &kernel, error))
        *update = describe(guard, name, &(struct sg_names){1, &kernel},
                           sg_text(guard, "the reboot into %s", kernel), kernel);
    else
        return false;
    return true;
}

static bool ask(struct slurmguard *guard, struct look *look)
{
    return sg_find_own_node(guard, &look->slurmd) &&
           sg_list_reservations(guard, &look->slurmd.address, SG_PEEK_RESERVATIONS, &look->list,
                                NULL) == SG_ANSWER_DONE;
}

static struct sg_trial_rules rules_of(const struct sg_settings *settings)
{
    return (struct sg_trial_rules){(int64_t)(settings->maintenance.soak / SG_SEC),
                                   (int64_t)(settings->maintenance.timeout / SG_SEC) + LATE_SECONDS,
                                   *settings->maintenance.soak_check};
}

static enum sg_trial_verdict judge(struct slurmguard *guard, const struct sg_settings *settings,
                                   const char *key, struct look *look)
{
    struct sg_trial_rules rules = rules_of(settings);
    uint64_t presence = SG_IS_UP;

    look->marker = sg_find_trial(&look->list.markers, key);
    if (sg_trial_is_due(look->marker, &rules, look->list.now)) {
        struct sg_address node = sg_address_of(&look->slurmd.address, look->marker->nodes);

        if (sg_ask(guard, &node, SG_PEEK_PRESENCE, NULL, &presence, NULL) != SG_ANSWER_DONE)
            return SG_TRIAL_UNKNOWN;
    }
    return sg_judge_trial(look->marker, &rules, (enum sg_presence)presence, look->list.now);
}

/* A marker stays for as long as it stops a node, and one that was accepted not for good. */
static void keep_marker(struct slurmguard *guard, const struct look *look,
                        enum sg_trial_verdict verdict)
{
    const struct sg_marker *marker = look->marker;

    if (marker->state == SG_MARKED_ACCEPTED && !marker->until)
        sg_succeed_trial(guard, &look->list, marker, SG_MARKED_ACCEPTED, NULL);
    else if ((verdict == SG_HAS_FAILED || verdict == SG_NODE_IS_LOST) &&
             marker->until < look->list.now + SG_TRIAL_LIFE / 2)
        sg_succeed_trial(guard, &look->list, marker, SG_MARKED_FAILED, NULL);
}

/* A soak shows nothing on a node that runs no job. */
static bool is_out_of_service(struct slurmguard *guard, const struct look *look)
{
    struct sg_node node;

    return sg_ask_node(guard, &look->slurmd.address, &node, NULL) && (node.drained || node.down);
}

static void look_again(struct slurmguard *guard, const struct sg_settings *settings,
                       const struct update *update, struct sg_seen_trial *seen, struct look *look)
{
    int64_t now = sg_wall_seconds(), soak = rules_of(settings).soak;
    struct sg_seen_trial before = *seen;

    seen->verdict = ask(guard, look) ? judge(guard, settings, update->key, look) : SG_TRIAL_UNKNOWN;
    /* A pass is remembered, so that a node with a long job does not depend on the marker. */
    if (before.verdict == SG_HAS_PASSED && soak == before.soak && seen->verdict != SG_HAS_FAILED)
        seen->verdict = SG_HAS_PASSED;
    if (seen->verdict == SG_NEEDS_TRIAL && soak && is_out_of_service(guard, look)) {
        seen->verdict = SG_UNDER_TRIAL;
        look->marker = NULL;
    }

    const struct sg_marker *marker = look->marker;

    if (seen->verdict && !seen->cluster_size && seen->verdict != SG_HAS_PASSED)
        sg_ask(guard, &look->slurmd.address, SG_COUNT_NODES, NULL, &seen->cluster_size, NULL);
    if (marker)
        keep_marker(guard, look, seen->verdict);
    /* A newer version may have come meanwhile. */
    if (seen->verdict == SG_HAS_FAILED && before.verdict != SG_HAS_FAILED &&
        sg_kind_of(update->name) == SG_PACKAGES)
        sg_download_forget(guard);
    seen->is_own = marker && sg_is_own(&look->list, marker->nodes);
    seen->since = marker ? marker->since : 0;
    seen->due = marker && marker->state != SG_MARKED_BEGUN ? marker->since + soak : 0;
    seen->detail = sg_describe_trial(guard, update->subject, marker, seen);
    if (!sg_equal(seen->detail, before.detail) || soak != before.soak || now < before.changed_at)
        seen->changed_at = now;

    int64_t changed_at =
        seen->due <= now && seen->due > seen->changed_at ? seen->due : seen->changed_at;
    uint64_t pause = sg_trial_pause(seen->cluster_size, (uint64_t)(now - changed_at));

    seen->soak = soak;
    seen->asked_at = now;
    seen->look_at = now + (int64_t)(pause + sg_random(pause / 2));
}

static struct sg_seen_trial recall(struct slurmguard *guard, const struct update *update)
{
    struct sg_seen_trial seen = sg_seen_trial_load(guard, update->name);

    if (sg_equal(seen.key, update->key))
        return seen;
    return (struct sg_seen_trial){.name = update->name,
                                  .key = update->key,
                                  .detail = "",
                                  .earlier_key =
                                      seen.verdict == SG_HAS_PASSED ? seen.key : seen.earlier_key};
}

static bool is_fresh(const struct sg_seen_trial *seen, const struct sg_settings *settings,
                     enum sg_nearness nearness)
{
    int64_t now = sg_wall_seconds();

    if (seen->soak != rules_of(settings).soak)
        return false;
    if (seen->verdict == SG_HAS_PASSED)
        return nearness != SG_BEFORE_CLOSING;
    return nearness == SG_WHILE_WAITING && now >= seen->asked_at && now < seen->look_at;
}

/* The node on which a task has failed stays closed, and may run it again. */
static bool is_retry(const struct sg_progress *progress, const struct sg_seen_trial *seen)
{
    SG_EACH (action, &progress->plan)
        if (seen->is_own && sg_is_failing(action) && sg_equal(action->name, seen->name))
            return true;
    return false;
}

static bool claim(struct slurmguard *guard, const struct update *update, const struct look *look,
                  struct sg_wait *wait)
{
    struct sg_own_trial trial = {.name = update->name,
                                 .key = update->key,
                                 .marker_key = sg_next_trial_key(guard, update->key, look->marker),
                                 .subject = update->subject,
                                 .updates = update->parts,
                                 .address = look->slurmd.address};

    if (!sg_begin_trial(guard, &trial, wait))
        return false;
    if (look->marker)
        sg_remove_reservation(guard, &trial.address, look->marker->name, NULL);
    return true;
}

static bool allows(struct slurmguard *guard, const struct sg_settings *settings,
                   const struct sg_progress *progress, const struct sg_request *request,
                   enum sg_nearness nearness, struct sg_wait *wait)
{
    struct sg_own_trials own = sg_own_trials_load(guard);
    struct look look = {0};
    struct update update;

    if (!describe_update(guard, settings, request, &update, &wait->cause))
        return sg_blocked(wait, SG_DOUBT);

    struct sg_seen_trial seen = recall(guard, &update);

    /* A newer version would spoil the trial, and one after the other would keep it from ending. */
    SG_EACH (trial, &own)
        if (trial->stage <= SG_STAGE_SOAKING && sg_equal(trial->name, update.name))
            return sg_equal(trial->key, update.key) ||
                   sg_wait_for(wait, SG_TRIAL, "this node is still trying %s", trial->subject);
    if (!is_fresh(&seen, settings, nearness)) {
        look_again(guard, settings, &update, &seen, &look);
        if (!sg_seen_trial_save(guard, &seen, &wait->cause))
            return sg_blocked(wait, SG_NO_STORAGE);
    }
    if (seen.verdict == SG_NEEDS_TRIAL)
        return nearness != SG_BEFORE_EFFECT || claim(guard, &update, &look, wait);
    if (seen.verdict == SG_HAS_PASSED || is_retry(progress, &seen))
        return true;
    sg_wake_at(wait, sg_now() + sg_until_wall(seen.look_at));
    return sg_wait_for(wait,
                       seen.verdict == SG_UNDER_TRIAL     ? SG_TRIAL
                       : seen.verdict == SG_TRIAL_UNKNOWN ? SG_DOUBT
                                                          : SG_TRIAL_FAULT,
                       "%s", seen.detail);
}

/* It is part of the trial of what has made it necessary, or it may cure the node. */
static bool completes_maintenance(const struct sg_progress *progress,
                                  const struct sg_request *reboot)
{
    return sg_names_has(&progress->owed, reboot->name) &&
           (progress->has_failed || reboot->first_at >= progress->planned_at ||
            sg_find_unfinished(&progress->plan, SG_PACKAGES_NAME));
}

/* A reboot that an administrator has asked for has none. */
static bool has_trial(const struct sg_request *request)
{
    return sg_kind_of(request->name) != SG_REBOOT || request->if_stale;
}

static bool brings_kernel(struct slurmguard *guard, const struct sg_settings *settings)
{
    const char *versions = sg_text(guard, " %s", sg_downloaded_update(guard, settings));

    return strstr(versions, " linux-image-") || strstr(versions, " kernel");
}

bool sg_trials_allow(struct slurmguard *guard, const struct sg_settings *settings,
                     const struct sg_progress *progress, const char *name,
                     enum sg_nearness nearness, struct sg_wait *wait)
{
    enum sg_action_kind kind = sg_kind_of(name);
    struct sg_requests requests;

    if (!settings->maintenance.has_trials || !sg_is_maintenance(kind))
        return true;
    if (!sg_requests_list(guard, &requests, &wait->cause))
        return sg_blocked(wait, SG_NO_STORAGE);

    const struct sg_request *request = sg_find_request(&requests, name),
                            *reboot = sg_find_request(&requests, SG_REBOOT_NAME);

    if (!request)
        return sg_wait_for(wait, SG_DOUBT, "the request is gone");
    if (!has_trial(request) || (kind == SG_REBOOT && completes_maintenance(progress, request)))
        return true;
    /* Behind the fence of an upgrade, the reboot will wait for nothing. */
    if (kind == SG_PACKAGES && reboot && reboot->if_stale && !brings_kernel(guard, settings) &&
        !allows(guard, settings, progress, reboot, nearness, wait))
        return false;
    return allows(guard, settings, progress, request, nearness, wait);
}

bool sg_has_passed_trial(struct slurmguard *guard, const struct sg_settings *settings,
                         const char *name)
{
    struct sg_requests requests;

    if (!settings->maintenance.has_trials || !sg_requests_list(guard, &requests, NULL))
        return false;

    const struct sg_request *request = sg_find_request(&requests, name);

    return request && has_trial(request) &&
           sg_seen_trial_load(guard, name).verdict == SG_HAS_PASSED;
}

int64_t sg_expected_pass(struct slurmguard *guard, const struct sg_settings *settings,
                         const char *name)
{
    int64_t due = sg_seen_trial_load(guard, name).due;

    return due ? due : sg_wall_seconds() + rules_of(settings).soak;
}

bool sg_keeps_download(struct slurmguard *guard, const struct sg_settings *settings)
{
    const char *versions =
        settings->maintenance.has_trials ? sg_downloaded_update(guard, settings) : "";
    struct update update = upgrade_to(guard, versions);
    struct look look = {0};

    if (!*versions)
        return false;

    struct sg_packages_answer offer = sg_find_updates(guard, settings);
    struct update newest = upgrade_to(guard, sg_update_in(guard, settings, &offer));

    if (offer.status == 0 && sg_equal(newest.key, update.key))
        return false;
    if (!ask(guard, &look))
        return true;
    if (judge(guard, settings, newest.key, &look) == SG_HAS_PASSED)
        return false;

    enum sg_trial_verdict verdict = judge(guard, settings, update.key, &look);

    return verdict == SG_UNDER_TRIAL || verdict == SG_HAS_PASSED ||
           recall(guard, &update).verdict == SG_HAS_PASSED;
}
