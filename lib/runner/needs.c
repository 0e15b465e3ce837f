#include "runner/needs.h"

#include <sys/stat.h>

#include "actions/packages/packages.h"
#include "base/file.h"
#include "base/schema.h"
#include "slurm/servers.h"
#include "state/notes.h"
#include "state/store.h"

/* Only a node without the hourly scan has older ones. */
#define MAX_AGE_SECONDS 7200

static const char *const needs[] = {"none", "needed", "in-vain", "unknown", NULL};

// clang-format off
static const struct sg_schema schema = SG_SCHEMA(1, sg_findings,
    SG_MEMBER(sg_findings, SG_NUMBER, time),
    SG_MEMBER(sg_findings, SG_BOOL, has_upgrade),
    SG_WORD_MEMBER(sg_findings, need, needs),
    SG_MEMBER(sg_findings, SG_STRING, reboot),
    SG_MEMBER(sg_findings, SG_STRING, updates_stopped));
// clang-format on

struct sg_findings sg_findings_load(struct slurmguard *guard)
{
    struct sg_findings findings;

    sg_load(guard, sg_run_path(guard, "findings"), &schema, &findings);
    return findings;
}

static struct sg_findings look(struct slurmguard *guard, const struct sg_settings *settings,
                               bool has_upgrade)
{
    struct sg_findings found = {sg_wall_seconds(), has_upgrade, SG_NO_REBOOT, "", ""};
    struct sg_error why;

    found.need = sg_find_reboot_need(guard, settings, &why);
    if (found.need != SG_REBOOT_UNKNOWN)
        found.reboot = sg_copy(guard, why.text);
    if (settings->publish)
        found.updates_stopped = sg_why_updates_stopped(guard, settings);
    if (!sg_save(guard, sg_run_path(guard, "findings"), &schema, &found, NULL))
        sg_file_remove(sg_run_path(guard, "findings"));
    return found;
}

void sg_findings_renew(struct slurmguard *guard, const struct sg_settings *settings,
                       bool has_upgrade)
{
    if (settings->publish || settings->maintenance.reboots ||
        settings->maintenance.packages.count || has_upgrade)
        look(guard, settings, has_upgrade);
    else
        sg_file_remove(sg_run_path(guard, "findings"));
}

static bool still_hold(struct slurmguard *guard, const struct sg_findings *findings)
{
    struct sg_history history;
    struct stat config;

    sg_history_load(guard, &history);
    /* The upgrade's request is gone, and may have been met or only withdrawn. */
    return !findings->has_upgrade && findings->time > history.time &&
           (uint64_t)(sg_wall_seconds() - findings->time) < MAX_AGE_SECONDS &&
           (stat(guard->config_file, &config) < 0 || findings->time > config.st_ctime);
}

struct sg_findings sg_findings_update(struct slurmguard *guard, const struct sg_settings *settings)
{
    struct sg_findings stored = sg_findings_load(guard);

    if (still_hold(guard, &stored))
        return stored;
    return look(guard, settings,

                sg_find_updates(guard, settings).status != SG_PACKAGES_NOTHING);
}

const char *sg_why_no_reboot(struct slurmguard *guard, const struct sg_settings *settings,
                             const struct sg_findings *findings)
{
    if (!settings->maintenance.reboots)
        return "reboot = never is set";
    if (findings->need == SG_REBOOT_WAS_IN_VAIN)
        return "the last one did not help";

    const char *server = sg_find_slurm_server(guard);

    return server ? sg_text(guard, "%s runs on this host", server) : "none is requested";
}
