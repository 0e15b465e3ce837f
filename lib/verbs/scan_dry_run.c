/* scan --dry-run: asks the scan's own questions, and tells the answers in place of acting. */
#include <syslog.h>

#include "actions/packages/packages.h"
#include "actions/reboot/need.h"
#include "actions/reboot/reboot.h"
#include "slurm/role.h"
#include "verbs/request.h"
#include "verbs/scan.h"

static void tell_set(struct slurmguard *guard, const char *heading,
                     const struct sg_package_set *set)
{
    sg_tell(guard, LOG_INFO, "%s", heading);
    SG_EACH (name, &set->installed)
        sg_tell(guard, LOG_INFO, "    %s", *name);
}

/* These two return false if they cannot tell. */
static bool tell_packages(struct slurmguard *guard, const struct sg_settings *settings)
{
    struct sg_packages_answer answer = sg_find_updates(guard, settings);

    SG_EACH (match, &answer.matches)
        tell_set(guard,
                 sg_text(guard, "%s matches%s", match->name,
                         match->installed.count ? ":" : " no installed package"),
                 match);
    SG_EACH (group, &answer.groups)
        if (group->installed.count)
            tell_set(guard, sg_text(guard, "guarded together, as %s:", group->name), group);
    if (answer.status == SG_PACKAGES_NOTHING) {
        sg_tell(guard, LOG_INFO, "upgrade of packages would not be requested: %s", answer.line);
        return true;
    }
    if (answer.status)
        sg_tell(guard, LOG_INFO, "upgrade of packages would be requested, and wait: %s",
                answer.line);
    else
        sg_tell(guard, LOG_INFO,
                "upgrade of packages would be requested, and may call for restarts or a reboot:");
    SG_EACH (change, &answer.changes)
        sg_tell(guard, LOG_INFO, "    %s %s -> %s", change->name,
                sg_equal(change->from, SG_NO_VERSION) ? "(new)" : change->from,
                sg_equal(change->to, SG_NO_VERSION) ? "(removed)" : change->to);
    SG_EACH (sentence, &answer.kept_back)
        if (!sg_equal(*sentence, answer.line))
            sg_tell(guard, LOG_INFO, "kept back: %s", *sentence);
    return answer.status == 0 || answer.status == SG_PACKAGES_REFUSED;
}

static bool tell_reboot(struct slurmguard *guard, const struct sg_settings *settings)
{
    struct sg_error why;
    const char *unfinished;
    enum sg_reboot_need need = sg_find_reboot_need(guard, settings, &why);
    const char *refusal = need == SG_REBOOT_NEEDED && !settings->maintenance.reboots
                              ? sg_text(guard, "%s, but reboot = never", why.text)
                              : sg_reboot_refusal(guard, need, why.text);

    sg_tell(guard, LOG_INFO, "reboot would %sbe requested: %s", refusal ? "not " : "",
            refusal ? refusal : why.text);
    if (!refusal && sg_find_what_is_unfinished(guard, &unfinished, NULL) && *unfinished)
        sg_tell(guard, LOG_INFO, "    it would wait: %s", unfinished);
    return need != SG_REBOOT_UNKNOWN || !settings->maintenance.reboots;
}

enum slurmguard_result slurmguard_scan_dry_run(struct slurmguard *guard, const char *file)
{
    struct sg_settings *settings = &(struct sg_settings){0};
    struct sg_names units;
    struct sg_error error;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    if (!(file ? sg_settings_load_file(guard, file, settings, &error)
               : sg_settings_load(guard, settings, &error)) ||
        !sg_is_node(guard, &error))
        return sg_end_call(guard, SLURMGUARD_INVALID, "%s", error.text);

    guard->view.settings = settings;

    bool is_whole = tell_packages(guard, settings);

    is_whole &= tell_reboot(guard, settings);
    if (!sg_units_to_scan(guard, settings, &units, &error))
        return sg_end_call(guard, SLURMGUARD_CANNOT_TELL, "%s", error.text);
    SG_EACH (unit, &units) {
        struct sg_restart_answer need = sg_answer_restart(guard, *unit, true);

        sg_tell(guard, LOG_INFO, "%s restart would %s: %s", sg_label(guard, need.unit),
                need.answer == SG_TO_REQUEST  ? "be requested"
                : need.answer == SG_TO_REFUSE ? "be refused"
                                              : "not be requested",
                need.why);
    }
    return sg_end_call(guard, is_whole ? SLURMGUARD_OK : SLURMGUARD_CANNOT_TELL,
                       "%snothing was changed", is_whole ? "" : "not all could be told; ");
}
