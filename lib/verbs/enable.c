/* enable and disable. Each part is tried even if one before it failed. */
#include <syslog.h>

#include "config/settings.h"
#include "host/unit.h"
#include "setup/setup.h"
#include "state/folders.h"
#include "verbs/withdraw.h"

static void part(struct slurmguard *guard, bool done, bool *all_done)
{
    if (!done)
        sg_tell(guard, LOG_ERR, "%s", guard->message.text);
    *all_done = *all_done && done;
}

enum slurmguard_result slurmguard_enable(struct slurmguard *guard, unsigned flags)
{
    bool scan = !(flags & SLURMGUARD_NO_SCAN), done = true;
    struct sg_settings settings;

    if (!sg_need_root(guard))
        return SLURMGUARD_FAILED;
    if (flags & SLURMGUARD_HOOKS_ONLY) {
        if (!sg_hooks_add(guard, &guard->message))
            return SLURMGUARD_FAILED;
        sg_explain(&guard->message, "%s", "");
        return SLURMGUARD_OK;
    }
    part(guard, sg_folders_make(guard, &guard->message), &done);
    part(guard, sg_hooks_add(guard, &guard->message), &done);
    part(guard, sg_our_unit_enable(guard, &sg_path_unit, &guard->message), &done);
    part(guard,
         (scan ? sg_our_unit_enable : sg_our_unit_disable)(guard, &sg_timer_unit, &guard->message),
         &done);
    sg_plugin_line_add(guard);
    if (!done) {
        sg_explain(&guard->message, "only partly enabled");
        return SLURMGUARD_FAILED;
    }
    if (!sg_settings_load(guard, &settings, &guard->message)) {
        sg_explain(&guard->message, "enabled, but no restart is made until this is mended: %s",
                   guard->message.text);
        return SLURMGUARD_INVALID;
    }
    sg_explain(&guard->message, "enabled%s; slurmguard doctor checks the rest of the node",
               scan ? "" : ", without the hourly scan");
    return SLURMGUARD_OK;
}

enum slurmguard_result slurmguard_disable(struct slurmguard *guard)
{
    bool done = true;

    if (!sg_need_root(guard))
        return SLURMGUARD_FAILED;
    part(guard, sg_hooks_remove(&guard->message), &done);
    part(guard, sg_our_unit_disable(guard, &sg_timer_unit, &guard->message), &done);
    part(guard, sg_our_unit_disable(guard, &sg_path_unit, &guard->message), &done);

    /* This lets a restart that has begun finish behind its fence, unless that takes too long. */
    bool withdrawn = sg_withdraw_all(guard);

    part(guard, sg_our_unit_stop(guard, SG_RUNNER_UNIT, &guard->message), &done);
    part(guard, withdrawn || sg_withdraw_all(guard), &done);
    part(guard, sg_plugin_line_remove(guard, &guard->message), &done);
    sg_explain(&guard->message, done ? "disabled" : "only partly disabled");
    return done ? SLURMGUARD_OK : SLURMGUARD_FAILED;
}
