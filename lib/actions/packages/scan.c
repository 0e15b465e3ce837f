/* Finding updates of the guarded packages, and requesting the upgrade. */
#include "actions/packages/feature.h"

#include <syslog.h>

#include "actions/packages/download.h"
#include "runner/wake.h"
#include "systemd/our_units.h"

static void tell_set(struct slurmguard *guard, const char *heading,
                     const struct sg_package_set *set)
{
    sg_tell(guard, LOG_INFO, "%s", heading);
    SG_EACH (name, &set->installed)
        sg_tell(guard, LOG_INFO, "    %s", *name);
}

static void tell(struct slurmguard *guard, struct sg_scan *scan,
                 const struct sg_packages_answer *answer)
{
    SG_EACH (match, &answer->matches)
        tell_set(guard,
                 sg_text(guard, "%s matches%s", match->name,
                         match->installed.count ? ":" : " no installed package"),
                 match);
    SG_EACH (group, &answer->groups)
        if (group->installed.count)
            tell_set(guard, sg_text(guard, "guarded together, as %s:", group->name), group);
    if (answer->status == SG_PACKAGES_NOTHING) {
        sg_tell(guard, LOG_INFO, "upgrade of packages would not be requested: %s", answer->line);
        return;
    }
    if (answer->status)
        sg_tell(guard, LOG_INFO, "upgrade of packages would be requested, and wait: %s",
                answer->line);
    else
        sg_tell(guard, LOG_INFO,
                "upgrade of packages would be requested, and may call for restarts or a reboot:");
    SG_EACH (change, &answer->changes)
        sg_tell(guard, LOG_INFO, "    %s %s -> %s", change->name,
                sg_equal(change->from, SG_NO_VERSION) ? "(new)" : change->from,
                sg_equal(change->to, SG_NO_VERSION) ? "(removed)" : change->to);
    SG_EACH (sentence, &answer->kept_back)
        if (!sg_equal(*sentence, answer->line))
            sg_tell(guard, LOG_INFO, "kept back: %s", *sentence);
    if (answer->status && answer->status != SG_PACKAGES_REFUSED)
        sg_note_scan_fault(scan, SLURMGUARD_CANNOT_TELL, answer->line);
}

static void report_undone(struct slurmguard *guard, struct sg_scan *scan,
                          const struct sg_packages_answer *answer)
{
    const char *why =
        sg_text(guard, "the last reboot has undone the upgrade (%s), so it is not repeated",
                sg_join(guard, &answer->undone, " "));

    SG_ADD(guard, &scan->needs,
           (&(struct sg_need){.name = SG_PACKAGES_NAME,
                              .why = why,
                              .summary = "a reboot has undone an upgrade, which the image lacks",
                              .is_certain = true,
                              .has_come_back = true}));
    if (scan->mode == SG_SCAN_REQUESTS)
        sg_announce(guard, SG_EVENT_BLOCKED, SG_PACKAGES_NAME,
                    sg_text(guard, "%s; put it into the node's image", why));
}

static void request(struct slurmguard *guard, struct sg_scan *scan,
                    const struct sg_packages_answer *answer)
{
    const char *line = answer->line;
    struct sg_error error;

    if (answer->status == SG_PACKAGES_NOTHING) {
        sg_tell(guard, LOG_INFO, "upgrade of packages not requested: %s", line);
        /* A request that still stands then has the runner look again, and end it. */
        sg_download_forget(guard);
        return;
    }
    /* Also if it is refused or cannot be told, so that it shows as pending and becomes overdue. */
    if (!sg_request_file(guard, SG_PACKAGES_NAME, true,
                         answer->status ? "the scan" : sg_text(guard, "the scan, for %s", line),
                         &error))
        sg_note_scan_fault(scan, SLURMGUARD_FAILED, error.text);
    else if (answer->status)
        sg_announce(guard, SG_EVENT_BLOCKED, SG_PACKAGES_NAME,
                    sg_text(guard, "the packages are not upgraded: %s", line));
    else
        sg_tell(guard, LOG_INFO, "%s",
                sg_confirm_request(guard, SG_PACKAGES_NAME,
                                   sg_text(guard, "upgrade of packages (%s)", line)));
}

/* Only the Comment tells of it, since doctor looks for itself. */
static void add_stopped_updates(struct slurmguard *guard, struct sg_scan *scan)
{
    const char *why = sg_why_updates_stopped(guard, sg_settings(guard));

    if (*why)
        SG_ADD(
            guard, &scan->needs,
            (&(struct sg_need){.name = "updates",
                               .why = why,
                               .summary = sg_text(guard, "updates do not reach this node: %s", why),
                               .is_certain = true}));
}

void sg_scan_packages(struct slurmguard *guard, struct sg_scan *scan)
{
    const struct sg_settings *settings = sg_settings(guard);
    bool requests =
        scan->mode == SG_SCAN_REQUESTS &&
        (sg_guards_packages(settings) || (settings->fence && sg_rejected_packages(guard).count));
    struct sg_error error;

    if (requests && sg_is_enabled() && !sg_apply_exclusion(guard, true, &error))
        sg_tell(guard, LOG_WARNING, "%s", error.text);

    struct sg_packages_answer answer = sg_find_updates(guard, settings);

    if (answer.undone.count)
        report_undone(guard, scan, &answer);
    if (answer.status != SG_PACKAGES_NOTHING)
        SG_ADD(guard, &scan->needs,
               (&(struct sg_need){
                   .name = SG_PACKAGES_NAME,
                   .why = answer.line,
                   .summary = "guarded packages may have an update, and no upgrade is requested"}));
    if (requests)
        request(guard, scan, &answer);
    if (scan->mode == SG_SCAN_TELLS)
        tell(guard, scan, &answer);
    else if (settings->publish)
        add_stopped_updates(guard, scan);
}
