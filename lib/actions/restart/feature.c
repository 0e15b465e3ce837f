/* Restarts and reloads of guarded units. */
#include "runner/feature.h"

#include "actions/restart/service.h"

const struct sg_feature sg_restart_feature = {
    .while_waiting = sg_plan_overdue_reload,
};
