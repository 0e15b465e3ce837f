/* slurmguard.conf; slurmguard.conf(5) describes each key. */
#pragma once

#include "base/clock.h"
#include "base/context.h"
#include "config/window.h"

enum sg_overdue_action {
    SG_OVERDUE_WARN,
    SG_OVERDUE_RESERVE,
    SG_OVERDUE_RELOAD,
};

struct sg_settings {
    bool refuse_when_busy;
    bool fence;
    struct sg_names units;
    struct sg_window window;
    sg_usec stagger;
    sg_usec overdue_after;
    enum sg_overdue_action overdue_action;
    uint64_t max_concurrent;
    char notify[SG_NAME_MAX];
    char metrics_file[SG_NAME_MAX];
};

/*
 * A missing file gives the defaults. After a mistake the message names file, line and key, and
 * `settings` has what the other lines say, so that the mistake can still be reported.
 */
bool sg_settings_load(struct slurmguard *guard, struct sg_settings *settings,
                      struct sg_error *error);
