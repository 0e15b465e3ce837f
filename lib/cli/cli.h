#pragma once

#include <json.h>
#include <stdio.h>

#include "slurmguard.h"

struct arguments {
    unsigned flags; /* the library's */
    bool json, waits;
    int subject; /* the letter of --task, --reboot, --packages or --if-stale; or 0 */
    const char *config, *duration, *task, *since, *by, *soak, *partition, *nodes;
    char **words; /* what is left after the options; ends with NULL */
};

/* Returns the exit status. */
typedef int verb(struct slurmguard *guard, const struct arguments *arguments);

/* verbs.c */
verb do_check, do_restart, do_reload, do_request, do_cancel, do_hold, do_release, do_accept,
    do_reject, do_run, do_scan, do_enable, do_disable, do_apply, do_boot, do_intercept,
    do_intercept_apt, do_metrics;
/* Prints the library's message, if it left one, and returns `status`. */
int conclude(struct slurmguard *guard, int status);
void print_line(void *data, int priority, const char *text);

/* Who has typed the command, or NULL. */
const char *find_administrator(void);

/* orders.c: request and cancel with --nodes, --partition or --all. */
verb give_order, withdraw_order, do_poll;

static inline bool selects_nodes(const struct arguments *arguments)
{
    return arguments->nodes || arguments->partition;
}

/* status.c, status_json.c */
verb do_status;
json_object *status_as_json(const struct slurmguard_status *status);
/* Valid until the next call. NULL for a step that the plugin did not record. */
const char *user_name(uid_t uid);
const char *date(int64_t when, char text[48]);

/* fleet.c, history.c */
verb do_fleet, do_history;

/* doctor.c, config.c */
verb do_doctor, do_config;

/* json.c. NULL text and an unknown number become null. */
void add_text(json_object *object, const char *key, const char *text);
void add_number(json_object *object, const char *key, int64_t number, bool is_known);
void add_flag(json_object *object, const char *key, bool flag);
/* Prints and frees. */
void print_json(json_object *root);

/* privileges.c */
enum {
    WRITES_ANYWHERE = 1 << 0, /* into other owners' folders */
    TRIES_SLURMD = 1 << 1,    /* runs preflight */
};
bool drop_privileges(unsigned needs);
