/*
 * The one rule for gaps. A gap begins at the first moment when the node could be worked on: its
 * jobs have ended, the window is open, the trial is over, and a slot may be free. Until the request
 * is overdue, it begins no earlier than the deadline demands.
 *
 * Times are seconds of the wall clock. They are rounded, so that many nodes share one reservation.
 */
#pragma once

#include "config/window.h"

#define SG_NO_END INT64_MAX

extern const struct sg_window sg_always_open;

/* What the waiting requests need. A time of 0 is none. */
struct sg_gap_need {
    const struct sg_window *window;
    int64_t room;       /* how long the work may take */
    int64_t deadline;   /* when it must begin */
    int64_t trial_ends; /* if all of them wait for a trial */
    int64_t closes_at;  /* from then on no job may start, although others still run */
    bool is_overdue;
};

/* What the node is busy with. */
struct sg_gap_node {
    int64_t jobs_end; /* by their time limits; 0 if it has none, or SG_NO_END */
    int64_t slot_at;  /* when it should next try for a slot, if it has found none */
    /* By one job that has other nodes too. If that ends early, the next would take them at once. */
    bool is_filled;
    bool is_in_gap; /* one that has begun */
};

struct sg_span {
    int64_t start, end;
};

/* Its start is `now` if it is to have begun. The request must be overdue, or have a deadline. */
struct sg_span sg_place_gap(const struct sg_gap_need *need, const struct sg_gap_node *node,
                            int64_t now);
