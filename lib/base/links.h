/* Hooks and units are symbolic links to installed files, which tells ours from the site's. */
#pragma once

#include "base/error.h"

/* A path that holds something else than our link is the site's, and is left alone. */
bool sg_is_link_to(const char *path, const char *target);
bool sg_link_add(const char *path, const char *target, struct sg_error *error);
bool sg_link_remove(const char *path, const char *target, struct sg_error *error);
