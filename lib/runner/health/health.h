/* Whether the node is well. Each returns "well" if so, and otherwise says why in `cause`. */
#pragma once

#include "runner/actions.h"
#include "runner/obstacle.h"
#include "runner/run.h"
#include "state/progress.h"
#include "systemd/unit.h"

/* slurmd answers and has registered, and the controller sees the node no worse than before. */
enum sg_condition sg_check_slurmd_and_controller(struct sg_run *run, struct sg_error *cause);
/* Behind the fence, before maintenance: notes what works on the node. */
bool sg_note_baseline(struct sg_run *run, struct sg_wait *wait);
/* Nothing is worse than in that note, and the site's verify program, if there is one, exits 0. */
enum sg_condition sg_run_verify_program(struct sg_run *run, struct sg_error *cause);

/* Preflight: a verify program that cannot be run would keep a sound node closed. */
bool sg_has_verify_program(struct sg_run *run, struct sg_wait *wait);

/* As sg_unit_read(), but a failed dependency counts only if it can be why the unit is down. */
bool sg_read_planned_unit(struct sg_run *run, const char *name, struct sg_unit *unit,
                          struct sg_error *error);

/* baseline.c: STATE_DIR/baseline has what worked on the node before its last maintenance, and
 * whether it still does. `plan` is the time at which the plan of that maintenance was made. */

/* Until then, what is not mounted or running yet proves nothing. It gives up on one that hangs. */
bool sg_boot_is_over(struct slurmguard *guard, struct sg_error *error);

/* `patterns` is the value of `units =`. */
bool sg_take_baseline(struct slurmguard *guard, int64_t plan, const struct sg_node *node,
                      const struct sg_names *patterns, struct sg_error *error);

/*
 * "Well" if nothing is worse, or the plan has no note. "Broken" names each difference in `cause`.
 * Until `patient_until`, it is "under way" while systemd is at work on something of the note.
 * With a NULL `address` the drain is left out.
 */
enum sg_condition sg_compare_with_baseline(struct slurmguard *guard, int64_t plan,
                                           const struct sg_address *address, sg_usec patient_until,
                                           struct sg_error *cause);

/* node_state.c: what the controller's view of the node means for a start of slurmd. */

/* False if a start of slurmd would undo something that the site has ordered. */
bool sg_start_would_undo_nothing(const struct sg_node *node, struct sg_wait *wait);
bool sg_has_no_allocation(const struct sg_node *node, struct sg_wait *wait);

/* "Well" if the controller sees the node no worse than before. */
enum sg_condition sg_compare_views(const struct sg_node *before, const struct sg_node *node,
                                   struct sg_error *cause);

/* site_reboot.c: a reboot that the site orders while the node is closed. The controller tells
 * slurmd once, and does not notice if slurmd is away just then. */

/*
 * Call it when slurmd answers and has registered. It makes a reboot that slurmd has missed, and
 * accepts the state that the site's order gives the node. "Well" if nothing is left to do about it.
 */
enum sg_condition sg_follow_site_reboot(struct sg_run *run, const struct sg_unit *slurmd,
                                        const struct sg_node *node, struct sg_error *cause);
