/* The text of a task's request. */
#pragma once

#include "state/requests.h"

/* Ids are the wall clock's microseconds, raised where needed to keep the order of filing. */
const char *sg_task_encode(struct slurmguard *guard, const struct sg_names *command,
                           uint64_t latest_id);
void sg_task_parse(struct slurmguard *guard, const char *text, struct sg_request *request);
