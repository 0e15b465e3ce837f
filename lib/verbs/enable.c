/* enable, disable and apply. Each part is tried even if one before it failed. */
#include <syslog.h>
#include <systemd/sd-daemon.h>

#include "actions/packages/download.h"
#include "actions/packages/feature.h"
#include "base/file.h"
#include "config/settings.h"
#include "report/report.h"
#include "runner/feature.h"
#include "runner/leftovers.h"
#include "runner/wake.h"
#include "setup/setup.h"
#include "state/store.h"
#include "systemd/bus.h"
#include "systemd/unit.h"
#include "verbs/verbs.h"

/* Tells the listener of a part that failed. */
static bool part(struct slurmguard *guard, bool done, const struct sg_error *error)
{
    if (!done)
        sg_tell(guard, LOG_ERR, "%s", error->text);
    return done;
}

/* If slurmguard is disabled, this ends all that they have started. */
static bool apply_settings(struct slurmguard *guard, struct sg_error *error)
{
    bool is_done = true;

    SG_EACH_FEATURE (feature, apply)
        is_done &= (*feature)->apply(guard, error);
    return is_done;
}

enum slurmguard_result slurmguard_enable(struct slurmguard *guard, unsigned flags)
{
    bool scan = !(flags & SLURMGUARD_NO_SCAN), done = true;
    struct sg_error error;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    if (flags & SLURMGUARD_HOOKS_ONLY) {
        done = sg_hooks_add(guard, &error);
        done &= sg_apply_exclusion(guard, false, &error);
        return sg_end_call(guard, done ? SLURMGUARD_OK : SLURMGUARD_FAILED, "%s",
                           done ? "" : error.text);
    }
    done &= part(guard, sg_folders_make(guard, &error), &error);
    done &= part(guard, sg_hooks_add(guard, &error), &error);
    done &= part(guard, sg_our_unit_enable(guard, &sg_path_unit, &error), &error);
    done &= part(guard,
                 (scan ? sg_our_unit_enable : sg_our_unit_disable)(guard, &sg_timer_unit, &error),
                 &error);
    /* slurmguard.path brings it along, unless systemd still has that of an older release. */
    if (sd_booted() > 0)
        sg_bus_call(guard, NULL, "StartUnit", NULL, "ss", SG_APPLY_PATH_UNIT, "replace");
    done &= part(guard, apply_settings(guard, &error), &error);
    sg_plugin_line_add(guard);
    if (sg_recheck_comment(guard))
        sg_wake_runner(guard);
    if (!done)
        return sg_end_call(guard, SLURMGUARD_FAILED, "only partly enabled");
    if (sg_settings(guard)->mistake)
        return sg_end_call(guard, SLURMGUARD_INVALID,
                           "enabled, but no restart is made until this is corrected: %s",
                           sg_settings(guard)->mistake);
    return sg_end_call(guard, SLURMGUARD_OK,
                       "enabled%s; slurmguard doctor checks the rest of the node",
                       scan ? "" : ", without the hourly scan");
}

enum slurmguard_result slurmguard_disable(struct slurmguard *guard)
{
    struct sg_error error;
    bool done = true;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    done &= part(guard, sg_hooks_remove(guard, &error), &error);
    done &= part(guard, sg_our_unit_disable(guard, &sg_timer_unit, &error), &error);
    done &= part(guard, sg_our_unit_disable(guard, &sg_path_unit, &error), &error);
    done &= part(guard, sg_our_unit_stop(guard, SG_APPLY_PATH_UNIT, &error), &error);
    done &= part(guard, sg_our_unit_stop(guard, SG_APPLY_UNIT, &error), &error);
    done &= part(guard, apply_settings(guard, &error), &error);

    /* This lets a restart that has begun finish behind its fence, unless that takes too long. */
    bool is_cancelled = sg_cancel_all(guard, &error);

    done &= part(guard, sg_our_unit_stop(guard, SG_RUNNER_UNIT, &error), &error);
    done &= part(guard, sg_our_unit_stop(guard, SG_DOWNLOAD_UNIT, &error), &error);
    done &= part(guard, is_cancelled || sg_cancel_all(guard, &error), &error);
    sg_withdraw_markers(guard);
    sg_withdraw_comment(guard);
    done &= part(guard, sg_plugin_line_remove(guard, &error), &error);
    return sg_end_call(guard, done ? SLURMGUARD_OK : SLURMGUARD_FAILED,
                       done ? "disabled" : "only partly disabled");
}

static const char *read_config(struct slurmguard *guard)
{
    const char *text = sg_file_load(guard, guard->config_file, NULL);

    return text ? text : "";
}

/* systemd does not watch the file while this runs. */
enum slurmguard_result slurmguard_apply(struct slurmguard *guard)
{
    struct sg_error error;
    const char *before;
    bool done;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    do {
        sg_begin_view(guard, guard->pool);
        before = read_config(guard);
        done = apply_settings(guard, &error);
        if (sg_recheck_comment(guard))
            sg_wake_runner(guard);
    } while (!sg_equal(before, read_config(guard)));
    return sg_end_call(guard, done ? SLURMGUARD_OK : SLURMGUARD_FAILED, "%s",
                       done ? "" : error.text);
}
