/* Turns requests into a plan for one fence. Preflight runs here, while the node is open. */
#pragma once

#include "runner/actions.h"

/*
 * Lists the requests, or only those `among` these names, by rank. It ends those that need no action
 * any more, and names the rest. One that has an obstacle of its own is left out, and fills `wait`.
 */
bool sg_find_wanted(struct sg_run *run, const struct sg_names *among, struct sg_names *wanted,
                    struct sg_wait *wait);
bool sg_end_request(struct sg_run *run, const struct sg_request *request,
                    enum slurmguard_result result, const char *why, struct sg_wait *wait);

/* Starts a draft for the slurmd in `unit`, or for none (""), and reaches it and the controller. */
bool sg_start_draft(struct sg_run *run, const char *unit, struct sg_draft *draft,
                    struct sg_wait *wait);

/* Drafts what passes preflight: one maintenance, or else `kind` for the units. False if none. */
bool sg_draft_plan(struct sg_run *run, enum sg_action_kind kind, const struct sg_names *names,
                   struct sg_draft *draft, struct sg_wait *wait);

/* Puts the draft into `run->progress`, after whatever is unfinished there. */
bool sg_adopt_plan(struct sg_run *run, const struct sg_draft *draft, struct sg_wait *wait);

/* For a node that is already closed: looks for work, drafts a plan and adopts it. */
bool sg_extend_plan(struct sg_run *run, const struct sg_names *wanted, struct sg_wait *wait);

/* Has the runner wait for `why`, and for at least `pause`, before it plans that kind again. */
void sg_put_off(struct sg_run *run, enum sg_action_kind kind, const struct sg_wait *why,
                sg_usec pause);
