#include "slurm/protocol.h"

static const char *const pending[] = {"nothing",  "reboot", "power-down",
                                      "power-up", "future", NULL};

const char *const sg_marker_kinds[] = {"hold", "trial", "slot", "power", NULL};

// clang-format off
const struct sg_schema sg_site_schema = SG_SCHEMA(1, sg_site,
    SG_MEMBER(sg_site, SG_STRING, node),
    SG_MEMBER(sg_site, SG_STRING, conf),
    SG_MEMBER(sg_site, SG_STRING, plugstack),
    SG_MEMBER(sg_site, SG_STRING, spool_dir),
    SG_MEMBER(sg_site, SG_STRING, auth),
    SG_MEMBER(sg_site, SG_STRING, plugin_dirs),
    SG_MEMBER(sg_site, SG_NAMES, plugins),
    SG_MEMBER(sg_site, SG_BOOL, reservation_scripts),
    SG_MEMBER(sg_site, SG_STRING, reboot_program),
    SG_MEMBER(sg_site, SG_BOOL, reboots_from_controller),
    SG_MEMBER(sg_site, SG_NUMBER, resume_timeout),
    SG_MEMBER(sg_site, SG_NUMBER, return_to_service),
    SG_MEMBER(sg_site, SG_NUMBER, slurm_uid),
    SG_MEMBER(sg_site, SG_NUMBER, slurmd_timeout),
    SG_MEMBER(sg_site, SG_NUMBER, health_check_timeout));

const struct sg_schema sg_reboot_rules_schema = SG_SCHEMA(1, sg_reboot_rules,
    SG_MEMBER(sg_reboot_rules, SG_STRING, partition),
    SG_MEMBER(sg_reboot_rules, SG_NUMBER, resume_timeout),
    SG_MEMBER(sg_reboot_rules, SG_BOOL, undrains_late_node));

const struct sg_schema sg_node_schema = SG_SCHEMA(1, sg_node,
    SG_MEMBER(sg_node, SG_STRING, name),
    SG_MEMBER(sg_node, SG_STRING, host),
    SG_MEMBER(sg_node, SG_STRING, reason),
    SG_MEMBER(sg_node, SG_NUMBER, port),
    SG_MEMBER(sg_node, SG_BOOL, allocated),
    SG_MEMBER(sg_node, SG_BOOL, completing),
    SG_MEMBER(sg_node, SG_BOOL, down),
    SG_MEMBER(sg_node, SG_BOOL, drained),
    SG_MEMBER(sg_node, SG_BOOL, invalid),
    SG_MEMBER(sg_node, SG_BOOL, would_be_resumed),
    SG_WORD_MEMBER(sg_node, pending, pending),
    SG_MEMBER(sg_node, SG_NUMBER, slurmd_started));

const struct sg_schema sg_slurmd_reply_schema = SG_SCHEMA(1, sg_slurmd_reply,
    SG_MEMBER(sg_slurmd_reply, SG_NUMBER, pid),
    SG_MEMBER(sg_slurmd_reply, SG_STRING, version));

const struct sg_schema sg_fence_order_schema = SG_SCHEMA(1, sg_fence_order,
    SG_MEMBER(sg_fence_order, SG_NUMBER, seconds),
    SG_MEMBER(sg_fence_order, SG_NUMBER, slots),
    SG_MEMBER(sg_fence_order, SG_STRING, partitions),
    SG_MEMBER(sg_fence_order, SG_BOOL, is_for_maintenance),
    SG_MEMBER(sg_fence_order, SG_BOOL, over_jobs),
    SG_MEMBER(sg_fence_order, SG_BOOL, needs_slot),
    SG_MEMBER(sg_fence_order, SG_BOOL, obeys_hold),
    SG_MEMBER(sg_fence_order, SG_BOOL, has_failed));

const struct sg_schema sg_fence_report_schema = SG_SCHEMA(1, sg_fence_report,
    SG_MEMBER(sg_fence_report, SG_BOOL, was_up),
    SG_MEMBER(sg_fence_report, SG_NUMBER, age),
    SG_MEMBER(sg_fence_report, SG_BOOL, is_held),
    SG_MEMBER(sg_fence_report, SG_BOOL, saves_power),
    SG_MEMBER(sg_fence_report, SG_STRING, power_fault),
    SG_MEMBER(sg_fence_report, SG_NUMBER, reservations));

const struct sg_schema sg_marker_schema = SG_SCHEMA(1, sg_marker,
    SG_WORD_MEMBER(sg_marker, kind, sg_marker_kinds),
    SG_MEMBER(sg_marker, SG_STRING, key),
    SG_MEMBER(sg_marker, SG_STRING, nodes),
    SG_MEMBER(sg_marker, SG_NUMBER, since),
    SG_MEMBER(sg_marker, SG_NUMBER, until),
    SG_MEMBER(sg_marker, SG_NUMBER, state),
    SG_MEMBER(sg_marker, SG_STRING, comment),
    SG_MEMBER(sg_marker, SG_BOOL, covers_node));

const struct sg_schema sg_marker_list_schema = SG_SCHEMA(1, sg_marker_list,
    SG_MEMBER(sg_marker_list, SG_NUMBER, now),
    SG_LIST_MEMBER(sg_marker_list, markers, &sg_marker_schema));

const struct sg_schema sg_hold_order_schema = SG_SCHEMA(1, sg_hold_order,
    SG_MEMBER(sg_hold_order, SG_STRING, nodes),
    SG_MEMBER(sg_hold_order, SG_STRING, partition),
    SG_MEMBER(sg_hold_order, SG_STRING, who),
    SG_MEMBER(sg_hold_order, SG_STRING, reason),
    SG_MEMBER(sg_hold_order, SG_NUMBER, seconds));

const struct sg_schema sg_running_schema = SG_SCHEMA(1, sg_running,
    SG_MEMBER(sg_running, SG_NUMBER, end),
    SG_MEMBER(sg_running, SG_BOOL, is_one_multi_node_job));

const struct sg_schema sg_gap_plan_schema = SG_SCHEMA(1, sg_gap_plan,
    SG_MEMBER(sg_gap_plan, SG_NUMBER, start),
    SG_MEMBER(sg_gap_plan, SG_NUMBER, length),
    SG_MEMBER(sg_gap_plan, SG_NUMBER, leases),
    SG_MEMBER(sg_gap_plan, SG_BOOL, over_jobs),
    SG_MEMBER(sg_gap_plan, SG_NUMBER, slots),
    SG_MEMBER(sg_gap_plan, SG_STRING, partitions),
    SG_MEMBER(sg_gap_plan, SG_NUMBER, maintenance_seconds));

const struct sg_schema sg_number_schema = SG_SCHEMA(1, sg_number,
    SG_MEMBER(sg_number, SG_NUMBER, value));
// clang-format on
