#include "controller/protocol.h"

// clang-format off
const struct sg_schema sg_site_schema = SG_SCHEMA(sg_site,
    SG_MEMBER(sg_site, SG_STRING, node),
    SG_MEMBER(sg_site, SG_STRING, conf),
    SG_MEMBER(sg_site, SG_STRING, plugstack),
    SG_MEMBER(sg_site, SG_STRING, plugin_dirs),
    SG_MEMBER(sg_site, SG_STRING, spool_dir),
    SG_MEMBER(sg_site, SG_STRING, auth),
    SG_MEMBER(sg_site, SG_BOOL, reservation_scripts),
    SG_MEMBER(sg_site, SG_NUMBER, return_to_service),
    SG_MEMBER(sg_site, SG_NUMBER, slurmd_timeout));

const struct sg_schema sg_node_schema = SG_SCHEMA(sg_node,
    SG_MEMBER(sg_node, SG_STRING, name),
    SG_MEMBER(sg_node, SG_BOOL, allocated),
    SG_MEMBER(sg_node, SG_BOOL, completing),
    SG_MEMBER(sg_node, SG_NUMBER, port));

const struct sg_schema sg_greeting_schema = SG_SCHEMA(sg_greeting,
    SG_MEMBER(sg_greeting, SG_NUMBER, pid),
    SG_MEMBER(sg_greeting, SG_STRING, version));

const struct sg_schema sg_number_schema = SG_SCHEMA(sg_number,
    SG_MEMBER(sg_number, SG_NUMBER, value));
// clang-format on
