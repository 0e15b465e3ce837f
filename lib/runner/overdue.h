/* What the overdue actions share: when to try next, and a note on the last try for `status`. */
#pragma once

#include "runner/run.h"

/* How notes begin. */
#define RESERVED "the node is reserved from "
#define NO_GAP "no reservation"
#define NO_NEW_GAP "no new reservation"
#define NO_RELOAD "no reload"
#define YET " yet"

/* gap.c */
void sg_tend_gap(struct sg_run *run, const struct sg_plan *plan);
void sg_drop_gap(struct sg_run *run);

/* reload.c */
enum sg_obstacle sg_reload(struct sg_run *run, const struct sg_plan *all);

/* Nodes that were upgraded together go overdue together, and should not stay in step. */
static inline void try_later(struct sg_run *run, sg_usec first, sg_usec most)
{
    sg_usec pause = sg_back_off(first, most, run->overdue.tries++);

    run->overdue.next_at = sg_now() + pause - sg_random(pause / 2);
}

static inline void decline(struct sg_run *run, const char *what, const char *why)
{
    SG_FORMAT(run->overdue.note, "%s: %s", what, why);
}

static inline void forget_last_try(struct sg_run *run)
{
    run->overdue.note[0] = '\0';
    run->overdue.next_at = 0;
    run->overdue.tries = 0;
}

/* The first try waits at random, as an idle node does. */
static inline bool is_time_to_try(struct sg_run *run, const char *meanwhile)
{
    if (!run->overdue.next_at && !run->progress.gap) {
        run->overdue.next_at = sg_now() + sg_random(run->settings.stagger);
        decline(run, meanwhile, "a random delay spreads out the overdue nodes");
    }
    return sg_now() >= run->overdue.next_at;
}
