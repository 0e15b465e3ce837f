#include "runner/actions.h"

static const struct sg_action_type *const types[] = {
    [SG_RESTART] = &sg_restart_type,   [SG_RELOAD] = &sg_reload_type, [SG_TASK] = &sg_task_type,
    [SG_PACKAGES] = &sg_packages_type, [SG_REBOOT] = &sg_reboot_type,
};

const struct sg_action_type *sg_type_of(enum sg_action_kind kind)
{
    return types[kind];
}
