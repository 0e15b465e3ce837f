/* Small files, folders, locks and links. But for the links, a failure sets errno and no message. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/clock.h"
#include "base/context.h"
#include "base/error.h"

/* Reads at most `size` - 1 bytes and adds a NUL. Returns their number, or -1. */
ssize_t sg_file_read(const char *path, char *text, size_t size);

/* The whole file and a NUL, in the pool, or NULL. `length` may be NULL. */
char *sg_file_load(struct slurmguard *guard, const char *path, size_t *length);
#define SG_FILE_MAX (4 << 20) /* beyond it, EFBIG */

/* A reader sees the old content or the new, whole, also after a power cut. */
bool sg_file_store(const char *path, const char *text, mode_t mode);

/* These succeed if there was nothing to do. */
bool sg_file_remove(const char *path);
bool sg_folder_make(const char *path, mode_t mode);

/* Why root could not create a file there, as an errno, or 0. It ignores the mode, as root does. */
int sg_folder_write_error(const char *folder);

/* Returns a descriptor that holds the lock until it is closed, or -1 (EWOULDBLOCK: still taken). */
int sg_file_lock(const char *path, sg_usec timeout);

/*
 * Who holds a write lock on any of these bytes (`length` 0: to the end), without taking one.
 * Returns 1 with the holder (0 if unknown) and its lock's end, 0 for nobody, or -1.
 */
int sg_file_writer(int fd, off_t start, off_t length, pid_t *holder, off_t *end);

/* links.c: hooks and units are symbolic links to installed files, which tells ours from the site's.
 */

/* A path that holds something else than our link is the site's, and is left alone. */
bool sg_is_link_to(const char *path, const char *target);
bool sg_link_add(const char *path, const char *target, struct sg_error *error);
bool sg_link_remove(const char *path, const char *target, struct sg_error *error);
