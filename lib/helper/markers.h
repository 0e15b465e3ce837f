/*
 * Markers as the controller stores them: reservations that begin ten years after their `since`, so
 * that they keep no job out. Slurm 22.05 has no other field, so the length holds the rest.
 *
 *     slurmguard.KIND.KEY         earlier releases take every slurmguard-* for one of their own
 *     slurmguard-maintenance-KEY  a slot, under the name that they take theirs by
 */
#pragma once

#include "helper/reservations.h"

/* So long the markers of a node that is gone stay. */
#define GONE_SECONDS ((int64_t)7 * 24 * 3600)

/* False if it is no marker. One whose time is up is read too. */
bool read_marker(const reserve_info_t *reservation, struct sg_marker *marker);
/* Those whose time is not up. */
struct sg_markers live_markers(const reserve_info_msg_t *all);
bool has_expired(const struct sg_marker *marker, time_t now);
bool marker_covers(const struct sg_marker *marker, const char *node);
/* The first of that kind that covers the node, and whose time is not up; NULL if there is none. */
const struct sg_marker *find_marker(const reserve_info_msg_t *all, enum sg_marker_kind kind,
                                    const char *node);
/* For take_lease(), which gives it its name. */
resv_desc_msg_t describe_marker(const struct sg_marker *marker);

/* These return the exit status. */

/* "Taken", which it does not explain, if one of that kind and key exists. */
int make_marker(const struct sg_marker *marker);
/* Gives the one of that kind and key these nodes, times and state. */
int change_marker(const struct sg_marker *marker);
/* Sets its state, and makes it last for GONE_SECONDS from now. Most calls change nothing. */
int renew_marker(const struct sg_marker *marker, uint64_t state, time_t now);
int remove_marker(const struct sg_marker *marker);
