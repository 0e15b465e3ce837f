/* Whether the node is well. Each returns "well" if so, and otherwise says why in `cause`. */
#pragma once

#include "runner/run.h"
#include "systemd/unit.h"

/* slurmd answers and has registered, and the controller sees the node no worse than before. */
enum sg_condition sg_check_slurmd_and_controller(struct sg_run *run, struct sg_error *cause);
/* Behind the fence, before maintenance: notes what works on the node, once for each plan. */
bool sg_note_baseline(struct sg_run *run, struct sg_wait *wait);
/* Nothing is worse than in that note, and the site's verify program, if there is one, exits 0. */
enum sg_condition sg_run_verify_program(struct sg_run *run, struct sg_error *cause);

/* Preflight: a verify program that cannot be run would keep a sound node closed. */
bool sg_has_verify_program(struct sg_run *run, struct sg_wait *wait);

/* As sg_unit_read(), but a failed dependency counts only if it can be why the unit is down. */
bool sg_read_planned_unit(struct sg_run *run, const char *name, struct sg_unit *unit,
                          struct sg_error *error);
