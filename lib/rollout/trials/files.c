#include "rollout/trials/files.h"

#include "state/requests.h"
#include "state/store.h"

static const char *const verdicts[] = {"unknown", "untried", "under-way", "lost",
                                       "failed",  "passed",  NULL};
static const char *const stages[] = {"claimed", "working", "done",      "soaking",
                                     "passed",  "failed",  "withdrawn", NULL};

struct seen_file {
    struct sg_seen_trials trials;
};

struct own_file {
    struct sg_own_trials trials;
};

// clang-format off
static const struct sg_schema seen_schema = SG_SCHEMA(1, sg_seen_trial,
    SG_MEMBER(sg_seen_trial, SG_STRING, name),
    SG_MEMBER(sg_seen_trial, SG_STRING, key),
    SG_WORD_MEMBER(sg_seen_trial, verdict, verdicts),
    SG_MEMBER(sg_seen_trial, SG_STRING, detail),
    SG_MEMBER(sg_seen_trial, SG_BOOL, is_own),
    SG_MEMBER(sg_seen_trial, SG_NUMBER, since),
    SG_MEMBER(sg_seen_trial, SG_NUMBER, due),
    SG_MEMBER(sg_seen_trial, SG_NUMBER, soak),
    SG_MEMBER(sg_seen_trial, SG_NUMBER, changed_at),
    SG_MEMBER(sg_seen_trial, SG_NUMBER, asked_at),
    SG_MEMBER(sg_seen_trial, SG_NUMBER, look_at),
    SG_MEMBER(sg_seen_trial, SG_NUMBER, cluster_size),
    SG_MEMBER(sg_seen_trial, SG_STRING, earlier_key));

static const struct sg_schema own_schema = SG_SCHEMA(1, sg_own_trial,
    SG_MEMBER(sg_own_trial, SG_STRING, name),
    SG_MEMBER(sg_own_trial, SG_STRING, key),
    SG_MEMBER(sg_own_trial, SG_STRING, marker_key),
    SG_MEMBER(sg_own_trial, SG_STRING, subject),
    SG_MEMBER(sg_own_trial, SG_NAMES, updates),
    SG_WORD_MEMBER(sg_own_trial, stage, stages),
    SG_WORD_MEMBER(sg_own_trial, told, stages),
    SG_MEMBER(sg_own_trial, SG_STRING, failure),
    SG_MEMBER(sg_own_trial, SG_NUMBER, since),
    SG_MEMBER(sg_own_trial, SG_NUMBER, until),
    SG_MEMBER(sg_own_trial, SG_NUMBER, plan),
    SG_MEMBER(sg_own_trial, SG_BOOL, was_drained),
    SG_MEMBER(sg_own_trial, SG_NUMBER, written_at),
    SG_MEMBER(sg_own_trial, SG_NUMBER, look_at),
    SG_MEMBER(sg_own_trial, SG_NUMBER, unwell_since),
    SG_MEMBER(sg_own_trial, SG_STRING, address.node),
    SG_MEMBER(sg_own_trial, SG_STRING, address.host),
    SG_MEMBER(sg_own_trial, SG_STRING, address.conf),
    SG_MEMBER(sg_own_trial, SG_STRING, address.library_path),
    SG_MEMBER(sg_own_trial, SG_NUMBER, address.port));

static const struct sg_schema seen_file_schema = SG_SCHEMA(1, seen_file,
    SG_LIST_MEMBER(seen_file, trials, &seen_schema));

static const struct sg_schema own_file_schema = SG_SCHEMA(1, own_file,
    SG_LIST_MEMBER(own_file, trials, &own_schema));
// clang-format on

struct sg_seen_trials sg_seen_trials_load(struct slurmguard *guard)
{
    struct seen_file file;

    sg_load(guard, sg_state_path(guard, "trials"), &seen_file_schema, &file);
    return file.trials;
}

struct sg_seen_trial sg_seen_trial_load(struct slurmguard *guard, const char *name)
{
    struct sg_seen_trials trials = sg_seen_trials_load(guard);

    SG_EACH (trial, &trials)
        if (sg_equal(trial->name, name))
            return *trial;
    return (struct sg_seen_trial){.name = name, .key = "", .detail = "", .earlier_key = ""};
}

bool sg_seen_trial_save(struct slurmguard *guard, const struct sg_seen_trial *trial,
                        struct sg_error *error)
{
    struct sg_seen_trials stored = sg_seen_trials_load(guard);
    struct sg_requests requests = {0};
    struct seen_file file = {0};

    sg_requests_list(guard, &requests, NULL);
    SG_EACH (other, &stored)
        if (!sg_equal(other->name, trial->name) &&
            (sg_kind_of(other->name) != SG_TASK || sg_find_request(&requests, other->name)))
            SG_ADD(guard, &file.trials, other);
    SG_ADD(guard, &file.trials, trial);
    return sg_save(guard, sg_state_path(guard, "trials"), &seen_file_schema, &file, error);
}

struct sg_own_trials sg_own_trials_load(struct slurmguard *guard)
{
    struct own_file file;

    sg_load(guard, sg_state_path(guard, "on-trial"), &own_file_schema, &file);
    return file.trials;
}

bool sg_own_trials_save(struct slurmguard *guard, const struct sg_own_trials *trials,
                        struct sg_error *error)
{
    struct own_file file = {*trials};

    return sg_save(guard, sg_state_path(guard, "on-trial"), &own_file_schema,
                   trials->count ? &file : NULL, error);
}
