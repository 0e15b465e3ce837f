#pragma once

#include "record.h"

/*
 * Locks a free record of the table at `path` until this process ends, and writes `record` there
 * with its header filled in. Never blocks. Returns 0 or a negative errno. If only the write fails,
 * the lock is kept: the step still counts, without a description.
 */
int sg_table_enter(const char *path, struct sg_record *record);
