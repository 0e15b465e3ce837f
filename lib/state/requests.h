/* Pending restarts: a file for each unit in RUN_DIR/requests, which slurmguard.path watches. */
#pragma once

#include "base/clock.h"
#include "base/context.h"

#define SG_REQUESTS_FOLDER "requests"

struct sg_request {
    char unit[SG_NAME_MAX];
    bool if_stale;
    bool warned;      /* that it is overdue */
    sg_usec first_at; /* what "overdue" counts from */
    sg_usec last_at;  /* only a start after this ends it */
};

struct sg_requests {
    size_t count;
    struct sg_request at[SG_NAMES_MAX]; /* by unit; any more come up as these end */
};

static inline bool sg_is_overdue(const struct sg_request *request, sg_usec overdue_after)
{
    return sg_now() - request->first_at >= overdue_after;
}

/*
 * The file's existence is the request. Text that is empty (a full /run), damaged or of a later
 * format reads as an unconditional request made at `written`.
 */
void sg_request_parse(const char *text, sg_usec written, struct sg_request *request);

bool sg_requests_list(struct slurmguard *guard, struct sg_requests *requests,
                      struct sg_error *error);
/* Merges with a request that is already there. */
bool sg_request_file(struct slurmguard *guard, const char *unit, bool if_stale,
                     struct sg_error *error);
bool sg_request_mark_warned(struct slurmguard *guard, const char *unit);
/* Ends the unit's request, unless it was repeated after `until`. */
bool sg_request_end(struct slurmguard *guard, const char *unit, sg_usec until,
                    struct sg_error *error);

/* Has a waiting runner look again now. */
void sg_requests_poke(struct slurmguard *guard);
