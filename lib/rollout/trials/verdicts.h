/* The trials of the whole cluster. */
#pragma once

#include "slurm/reservations.h"

/*
 * Only a trial's own node changes its marker. Anyone else makes the next marker of that update,
 * with the new state, and removes this one. "Taken" if someone else has done so first.
 */
enum sg_answer sg_succeed_trial(struct slurmguard *guard, const struct sg_reservations *list,
                                const struct sg_marker *trial, enum sg_marker_state state,
                                struct sg_error *error);

/* Adds to the fleet those that have not passed. */
void sg_show_trials(struct slurmguard *guard, const struct sg_reservations *list,
                    struct slurmguard_fleet *fleet);
