/* Pending restarts: a file for each unit in RUN_DIR/requests, which slurmguard.path watches. */
#pragma once

#include "base/clock.h"
#include "base/names.h"

struct sg_request {
    const char *name;   /* the unit */
    const char *origin; /* who asked, in words; "" for a plain request */
    bool if_stale;
    bool warned;      /* that it is overdue */
    sg_usec first_at; /* what "overdue" counts from */
    sg_usec last_at;  /* only a start after this ends it */
};

/* By name. */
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

bool sg_requests_list(struct slurmguard *guard, struct sg_requests *requests,
                      struct sg_error *error);
/* Merges with a request that is already there. */
bool sg_request_file(struct slurmguard *guard, const char *unit, bool if_stale, const char *origin,
                     struct sg_error *error);
bool sg_request_mark_warned(struct slurmguard *guard, const char *unit);
/* Ends the unit's request, unless it was repeated after `until` or is not `if_stale` as asked. */
bool sg_request_end(struct slurmguard *guard, const char *unit, sg_usec until, bool if_stale,
                    struct sg_error *error);

/* Has a waiting runner look again now. */
void sg_requests_poke(struct slurmguard *guard);
