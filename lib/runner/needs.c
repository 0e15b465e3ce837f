#include "runner/needs.h"

#include <sys/stat.h>

#include "runner/feature.h"
#include "state/store.h"

/* Only a node without the hourly scan has older ones. */
#define MAX_AGE_SECONDS 7200

struct stored {
    int64_t time;
    struct sg_needs needs;
};

// clang-format off
static const struct sg_schema need_schema = SG_SCHEMA(1, sg_need,
    SG_MEMBER(sg_need, SG_STRING, name),
    SG_MEMBER(sg_need, SG_STRING, why),
    SG_MEMBER(sg_need, SG_STRING, summary),
    SG_MEMBER(sg_need, SG_BOOL, is_certain),
    SG_MEMBER(sg_need, SG_BOOL, has_come_back));

static const struct sg_schema schema = SG_SCHEMA(1, stored,
    SG_MEMBER(stored, SG_NUMBER, time),
    SG_LIST_MEMBER(stored, needs, &need_schema));
// clang-format on

void sg_scan_node(struct slurmguard *guard, struct sg_scan *scan)
{
    const char *path = sg_run_path(guard, "needs");
    int64_t began = sg_wall_seconds();

    SG_EACH_FEATURE (feature, scan)
        (*feature)->scan(guard, scan);
    /* If they cannot be written, older ones must not stand in for them. */
    if (scan->mode != SG_SCAN_TELLS &&
        !sg_save(guard, path, &schema, &(struct stored){began, scan->needs}, NULL))
        sg_save(guard, path, &schema, NULL, NULL);
}

void sg_note_scan_fault(struct sg_scan *scan, enum slurmguard_result result, const char *fault)
{
    if (scan->result != SLURMGUARD_OK)
        return;
    scan->result = result;
    sg_explain(&scan->fault, "%s", fault);
}

static struct stored load(struct slurmguard *guard)
{
    struct stored stored;

    sg_load(guard, sg_run_path(guard, "needs"), &schema, &stored);
    return stored;
}

struct sg_needs sg_stored_needs(struct slurmguard *guard)
{
    return load(guard).needs;
}

static bool still_hold(struct slurmguard *guard, const struct stored *stored)
{
    struct sg_history history;
    struct stat config;

    /* Its request is gone, and may have been met or only withdrawn. */
    SG_EACH (need, &stored->needs)
        if (!need->is_certain)
            return false;
    sg_history_load(guard, &history);
    return stored->time > history.time &&
           (uint64_t)(sg_wall_seconds() - stored->time) < MAX_AGE_SECONDS &&
           (stat(guard->config_file, &config) < 0 || stored->time > config.st_ctime);
}

struct sg_needs sg_current_needs(struct slurmguard *guard)
{
    struct stored stored = load(guard);
    struct sg_scan scan = {.mode = SG_SCAN_LOOKS};

    if (still_hold(guard, &stored))
        return stored.needs;
    sg_scan_node(guard, &scan);
    return scan.needs;
}
