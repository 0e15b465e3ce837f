/* The actions and the rules. A feature is added or removed here, and in lib/Makemodule.am. */
#include "runner/feature.h"

extern const struct sg_action_type sg_restart_type, sg_reload_type, sg_task_type, sg_packages_type,
    sg_reboot_type;

extern const struct sg_feature sg_holds_feature;
extern const struct sg_feature sg_orders_feature;
extern const struct sg_feature sg_reservations_feature;
extern const struct sg_feature sg_rejections_feature;
extern const struct sg_feature sg_trials_feature;
extern const struct sg_feature sg_gaps_feature;
extern const struct sg_feature sg_yielding_feature;
extern const struct sg_feature sg_packages_feature;
extern const struct sg_feature sg_reboot_feature;
extern const struct sg_feature sg_restart_feature;

// clang-format off
const struct sg_feature *const sg_features[] = {
    &sg_holds_feature,
    &sg_orders_feature,
    &sg_reservations_feature,
    &sg_rejections_feature,
    &sg_trials_feature,
    &sg_gaps_feature,
    /* After the gaps, which give each entry its deadline. */
    &sg_yielding_feature,
    /* In this order, since an idle node would otherwise be closed for the restarts alone. */
    &sg_packages_feature,
    &sg_reboot_feature,
    &sg_restart_feature,
    NULL,
};
// clang-format on

const struct sg_action_type *sg_type_of(enum sg_action_kind kind)
{
    static const struct sg_action_type *const types[] = {
        [SG_RESTART] = &sg_restart_type,   [SG_RELOAD] = &sg_reload_type, [SG_TASK] = &sg_task_type,
        [SG_PACKAGES] = &sg_packages_type, [SG_REBOOT] = &sg_reboot_type,
    };

    return types[kind];
}
