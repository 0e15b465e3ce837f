#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * Who made the Unix socket that has this inode in /proc/net/unix. Touches no file system. False if
 * the socket is gone or the kernel does not tell, as before Linux 5.3.
 */
bool sg_socket_owner(uint32_t inode, uid_t *owner);
