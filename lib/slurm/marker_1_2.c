/*
 * The markers that release 1.2 has stored. Each covers its nodes, and begins SG_MARKER_AHEAD after
 * its `since`. Its length is a minute, plus eight times its life, plus its state.
 */
#include "slurm/marker.h"

#include <string.h>

#define STATES 8
#define SHORTEST 60
/* A soaking trial's life ends this long after it is due. */
#define TRIAL_LIFE ((int64_t)30 * 24 * 3600)

/* The first is what scontrol's Duration=1 makes of any of them. */
static const enum sg_marker_state trial_states[STATES] = {
    SG_MARKED_ACCEPTED, SG_MARKED_BEGUN,   SG_MARKED_SOAKING, SG_MARKED_PASSED,
    SG_MARKED_FAILED,   SG_MARKED_UNKNOWN, SG_MARKED_UNKNOWN, SG_MARKED_UNKNOWN};

void sg_marker_from_1_2(struct slurmguard *guard, const struct sg_reservation *reservation,
                        struct sg_marker *marker)
{
    int64_t rest = reservation->end - reservation->start - SHORTEST;
    int64_t state = rest > 0 ? rest % STATES : 0;
    const char *comment = sg_line(guard, reservation->comment), *dot = strrchr(marker->key, '.');

    marker->is_old = true;
    marker->nodes = reservation->has_all_nodes ? SG_ALL_NODES : sg_line(guard, reservation->nodes);
    marker->since = reservation->start - SG_MARKER_AHEAD;
    marker->until = rest >= STATES ? marker->since + rest / STATES : 0;
    if (marker->kind == SG_HOLD_MARKER) {
        marker->who = dot ? sg_text(guard, "%.*s", (int)(dot - marker->key), marker->key) : "";
        marker->reason = comment;
    } else if (marker->kind == SG_TRIAL_MARKER) {
        marker->state = trial_states[state];
        marker->due = marker->state == SG_MARKED_SOAKING ? marker->until - TRIAL_LIFE : 0;
        marker->nodes = *comment ? comment : marker->nodes;
    } else if (marker->kind == SG_SLOT_MARKER) {
        marker->state = state ? SG_MARKED_FAILED : SG_MARKED_BEGUN;
    }
}
