#include "controller/protocol.h"

static const char *const pending[] = {"nothing",  "reboot", "power-down",
                                      "power-up", "future", NULL};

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

const struct sg_schema sg_number_schema = SG_SCHEMA(1, sg_number,
    SG_MEMBER(sg_number, SG_NUMBER, value));
// clang-format on
