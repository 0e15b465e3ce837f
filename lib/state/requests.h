/*
 * Each request is a file in a folder that slurmguard.path watches. Tasks are in STATE_DIR/tasks.
 * The rest are in RUN_DIR/requests, because a boot fulfils them. It does not upgrade packages, so
 * that request also leaves the mark STATE_DIR/packages, with what an administrator has asked of it.
 */
#pragma once

#include "base/clock.h"
#include "base/names.h"
#include "state/kinds.h"

/* What an administrator has asked of an upgrade, beyond the updates of the guarded packages. */
struct sg_upgrade {
    struct sg_names versions; /* "NAME=VERSION" */
    uint64_t all_since; /* all updates, by package lists from after this wall clock time; or 0 */
};

static inline bool sg_asks_for_more(const struct sg_upgrade *upgrade)
{
    return upgrade->versions.count || upgrade->all_since;
}

struct sg_request {
    const char *name;   /* see kinds.h */
    const char *origin; /* who asked, in words; "" for a plain request */
    bool if_stale;      /* for a reboot: only while it is needed */
    bool was_warned;    /* that it is overdue */
    sg_usec first_at;   /* what "overdue" counts from */
    sg_usec last_at;    /* when it was last made in this boot: only a start after that meets it */
    bool is_from_earlier_boot; /* an upgrade that has not been requested again since */

    /* Of a task. */
    uint64_t id; /* it gives their order, and tells a task from an earlier one of its name */
    struct sg_names command; /* empty if its file is damaged */
};

/* Tasks as they were filed, then the rest by name. */
struct sg_requests SG_LIST_OF(struct sg_request);

const struct sg_request *sg_find_request(const struct sg_requests *requests, const char *name);

static inline bool sg_is_overdue(const struct sg_request *request, sg_usec overdue_after)
{
    return sg_now() - request->first_at >= overdue_after;
}

/*
 * The file's existence is the request. Text that is empty (a full /run), damaged or of a later
 * format reads as an unconditional request made at `written`.
 */
void sg_request_parse(struct slurmguard *guard, const char *text, sg_usec written,
                      struct sg_request *request);

/* Ids are the wall clock's microseconds, raised where needed to keep the order of filing. */
const char *sg_task_encode(struct slurmguard *guard, const struct sg_names *command,
                           uint64_t latest_id);
void sg_task_parse(struct slurmguard *guard, const char *text, struct sg_request *request);

bool sg_requests_list(struct slurmguard *guard, struct sg_requests *requests,
                      struct sg_error *error);
/* NULL if none of that name stands. */
const struct sg_request *sg_load_request(struct slurmguard *guard, const char *name);
/* Whether a request of that name stands, and is not only for as long as it is needed. */
bool sg_is_requested_by_hand(struct slurmguard *guard, const char *name);

/* Merges with one that is already there. An upgrade that is not `if_stale` takes all updates. */
bool sg_request_file(struct slurmguard *guard, const char *unit, bool if_stale, const char *origin,
                     struct sg_error *error);
/* Likewise. A version replaces an earlier one of its package. */
bool sg_upgrade_file(struct slurmguard *guard, const struct sg_upgrade *upgrade, const char *origin,
                     struct sg_error *error);
struct sg_upgrade sg_requested_upgrade(struct slurmguard *guard);
/* Whatever else is in the folders would have systemd start the runner over and over. */
void sg_requests_remove_strays(struct slurmguard *guard);

/* Replaces a task of that name, unless it has the same command. REFUSED if there are too many. */
enum slurmguard_result sg_task_file(struct slurmguard *guard, const char *name,
                                    const struct sg_names *command, struct sg_error *error);
#define SG_TASKS_MAX 64
bool sg_request_mark_warned(struct slurmguard *guard, const char *unit);
/* Ends the request, unless it was repeated after `until` or is not `if_stale` as asked. */
bool sg_request_end(struct slurmguard *guard, const char *unit, sg_usec until, bool if_stale,
                    struct sg_error *error);

/* Ends the task, unless a later one has replaced it. */
bool sg_task_end(struct slurmguard *guard, const char *name, uint64_t id, struct sg_error *error);

/* Has a waiting runner look again now. */
void sg_requests_poke(struct slurmguard *guard);
