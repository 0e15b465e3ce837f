/* The Unix sockets that listen, and who made them, from sock_diag. Touches no file system. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Before Linux 5.3 the kernel names no owner, and `is_a_users` is always false. */
typedef void sg_listener_visit(const char *path, bool is_a_users, void *data);

enum sg_listing {
    SG_LISTING_FAILED,   /* as on a kernel without unix_diag */
    SG_LISTING_IN_PARTS, /* a socket that closed between two parts may have hidden another */
    SG_LISTING_WHOLE,    /* it has every socket that listened throughout */
};

enum sg_listing sg_listeners_visit(sg_listener_visit *visit, void *data);

/* Visits the socket that has this inode, if it listens. Misses nothing; false if it cannot ask. */
bool sg_listener_look_up(uint32_t inode, sg_listener_visit *visit, void *data);
