#pragma once

#include "config/settings.h"

struct sg_restart_answer {
    enum {
        SG_NEEDLESS,
        SG_TO_REFUSE,
        SG_TO_REQUEST
    } answer;
    const char *unit; /* its own name, where we asked by an alias */
    const char *why;
};

/* What a request for a restart would come to. In doubt it is filed. */
struct sg_restart_answer sg_answer_restart(struct slurmguard *guard, const char *name,
                                           bool if_stale);

/* Files a restart, unless none is needed. `line` says what became of it. */
enum slurmguard_result sg_request_restart(struct slurmguard *guard, const char *name, bool if_stale,
                                          const char *origin, const char **line);

/* For a new request: wakes the runner, and journals the line that it returns. */
const char *sg_confirm_request(struct slurmguard *guard, const char *name, const char *what);
