/* The queue: the requests that are not in the plan, each with what it waits for. */
#pragma once

#include "runner/actions.h"

/*
 * Fills `run->queue`. It ends the requests that need no action any more, and has the others
 * prepared. False, with `wait` filled, if they cannot be listed.
 */
bool sg_review_queue(struct sg_run *run, struct sg_wait *wait);

/* Sets `entry->wait`. With --force it reports each risk, and goes past it. */
bool sg_may_begin(struct sg_run *run, struct sg_entry *entry);

/* For a check that has failed: true if --force passes over it, which is then reported. */
bool sg_takes_risk(struct sg_run *run, struct sg_wait *wait);

bool sg_end_request(struct slurmguard *guard, const struct sg_request *request,
                    enum slurmguard_result result, const char *why, struct sg_wait *wait);

/* Some entries of a queue. */
struct sg_choice SG_LIST_OF(struct sg_entry *);

struct sg_choice sg_choose_all(struct sg_run *run, const struct sg_queue *queue);

/* The entry whose wait stands for all: one that is next in turn, and a fault first. Or NULL. */
const struct sg_entry *sg_find_leading(const struct sg_choice *choice);

/* Fills `wait` with that, to end when the first of them has something due. */
void sg_sum_up(const struct sg_choice *choice, struct sg_wait *wait);
