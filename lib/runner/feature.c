#include "runner/feature.h"

#include <stdlib.h>

struct sg_feature_state {
    struct sg_feature_state *next;
    const struct sg_feature *feature;
    max_align_t content[];
};

void *sg_state_of(struct sg_run *run, const struct sg_feature *feature, size_t size)
{
    struct sg_feature_state *state = run->states;

    while (state && state->feature != feature)
        state = state->next;
    if (!state && run->driver == SG_RUNNER && (state = calloc(1, sizeof(*state) + size))) {
        state->next = run->states;
        state->feature = feature;
        run->states = state;
    }
    return state ? state->content : NULL;
}

void sg_free_states(struct sg_run *run)
{
    while (run->states) {
        struct sg_feature_state *state = run->states;

        run->states = state->next;
        free(state);
    }
}
