#include "state/kinds.h"

#include <ctype.h>
#include <string.h>

#include "base/names.h"

#define TASK_NAME_MAX 64

const char *const sg_kind_words[] = {"restart", "reload", "task", "packages", "reboot", NULL};

const struct sg_kind sg_kinds[SG_KIND_COUNT] = {
    [SG_TASK] = {1, true, false, SG_BOOT_INTERRUPTS_IT, 0},
    [SG_PACKAGES] = {2, true, false, SG_BOOT_INTERRUPTS_IT, 0},
    [SG_REBOOT] = {3, true, true, SG_BOOT_FULFILS_IT, SG_FOREVER},
    [SG_RESTART] = {4, false, true, SG_BOOT_RESTARTS_IT, 2 * SG_MINUTE},
    [SG_RELOAD] = {4, false, true, SG_BOOT_RESTARTS_IT, 2 * SG_MINUTE},
};

enum sg_action_kind sg_kind_of(const char *name)
{
    if (sg_ends_with(name, SG_TASK_SUFFIX))
        return SG_TASK;
    if (sg_equal(name, SG_PACKAGES_NAME))
        return SG_PACKAGES;
    return sg_equal(name, SG_REBOOT_NAME) ? SG_REBOOT : SG_RESTART;
}

const char *sg_task_name(struct slurmguard *guard, const char *given)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
    size_t length = strspn(given, allowed);

    if (given[length] || length > TASK_NAME_MAX || !isalnum((unsigned char)*given))
        return NULL;
    return sg_text(guard, "%s" SG_TASK_SUFFIX, given);
}

const char *sg_task_label(struct slurmguard *guard, const char *name)
{
    return sg_text(guard, "%.*s", (int)(strlen(name) - strlen(SG_TASK_SUFFIX)), name);
}

const char *sg_subject(struct slurmguard *guard, enum sg_action_kind kind, const char *name)
{
    switch (kind) {
    case SG_TASK:
        return sg_text(guard, "the task %s", sg_task_label(guard, name));
    case SG_PACKAGES:
        return "the upgrade of packages";
    case SG_REBOOT:
        return "the reboot";
    default:
        return sg_text(guard, "the %s of %s", sg_kind_words[kind], sg_label(guard, name));
    }
}
