/* slurmguard.conf; slurmguard.conf(5) describes each key. */
#pragma once

#include "base/clock.h"
#include "base/names.h"
#include "config/duration.h"
#include "config/window.h"

enum sg_overdue_action {
    SG_OVERDUE_WARN,
    SG_OVERDUE_RESERVE,
    SG_OVERDUE_RELOAD,
};

#define SG_AUTO_STAGGER SG_FOREVER

/* A number of nodes, or a share of the cluster. */
struct sg_limit {
    uint64_t number; /* 0: no limit */
    bool is_percent;
};

/* A key with its value as it was typed, or its default. */
struct sg_setting {
    const char *section, *key, *value;
    bool is_default;
};

struct sg_settings {
    bool refuse_when_busy;
    bool fence;
    bool intercept;
    struct sg_names units; /* names and globs */
    struct sg_window window;
    sg_usec stagger; /* or SG_AUTO_STAGGER */
    sg_usec overdue_after;
    enum sg_overdue_action overdue_action;
    sg_usec deadline; /* SG_DURATION_ENDLESS if not set */
    struct sg_limit max_concurrent;
    const char *verify, *notify, *metrics_file; /* "" if not set */
    bool publish;                               /* in the node's Comment */
    struct {
        bool reboots;                /* when that is needed */
        const char *reboot_if;       /* "" if not set */
        bool guards_system_packages; /* packages does not say "none" */
        struct sg_names packages;    /* globs */
        bool intercept;              /* apt, when it would change one of those under jobs */
        bool has_external_updates;
        struct sg_limit max_concurrent;
        const char *partitions; /* those with a limit of their own, as "big:1,gpu:10%"; or "" */
        sg_usec timeout;
        bool has_trials; /* soak is set, if only to 0 */
        sg_usec soak;
        const char *soak_check; /* "" if not set */
    } maintenance;
    struct SG_LIST_OF(struct sg_setting) listed;
    const char *mistake; /* the first one in the file, or NULL */
};

static inline bool sg_has_deadline(const struct sg_settings *settings)
{
    return settings->deadline < SG_DURATION_ENDLESS &&
           settings->overdue_action == SG_OVERDUE_RESERVE;
}

/* Those in force, as this view has them. After a mistake they are what the other lines say. */
const struct sg_settings *sg_settings(struct slurmguard *guard);

/*
 * A missing file gives the defaults. After a mistake the error names file, line and key, and
 * `settings` has what the other lines say, so that the mistake can still be reported.
 */
bool sg_settings_load(struct slurmguard *guard, struct sg_settings *settings,
                      struct sg_error *error);
/* Likewise for a file that someone has named, which must exist. */
bool sg_settings_load_file(struct slurmguard *guard, const char *file, struct sg_settings *settings,
                           struct sg_error *error);
