/* Having the controller keep the fence that the progress file describes. */
#pragma once

#include "base/context.h"
#include "state/progress.h"

struct sg_reservations;

/* slurmctld saves at most every 5 s, looks once a second, and gives times in whole seconds. */
#define SG_SAVE_TIME (7 * SG_SEC)

/* How long a slot of [restart] max_concurrent lasts, unless it is renewed or lifted. */
#define SG_SLOT_SECONDS 3600

/* What the controller last said of the fence. */
struct sg_fence_watch {
    sg_usec asked_at, seen_at, unsaved_for;
    bool was_lost;
    bool may_be_passed;          /* the site has a MAINT or OVERLAP reservation */
    struct sg_error power_fault; /* why the node is not kept on; or "" */
    sg_usec renew_at;
    sg_usec look_back_at; /* after maintenance, a crash may bring the fence back until then */
};

/*
 * Makes or renews it. Only in the phase "closing" can a hold or the lack of a slot refuse that.
 * With `obeys_hold`, a hold on the controller is copied to the node. For maintenance it also keeps
 * the node powered on.
 */
enum sg_answer sg_renew_fence(struct slurmguard *guard, const struct sg_progress *progress,
                              struct sg_fence_watch *watch, bool over_jobs, bool obeys_hold,
                              struct sg_error *error);
/* The same in two steps, so that the gate's rules can read the list in between. */
enum sg_answer sg_list_for_fence(struct slurmguard *guard, const struct sg_progress *progress,
                                 struct sg_fence_watch *watch, struct sg_reservations *list,
                                 struct sg_error *error);
enum sg_answer sg_renew_listed_fence(struct slurmguard *guard, const struct sg_progress *progress,
                                     struct sg_fence_watch *watch,
                                     const struct sg_reservations *list, bool over_jobs,
                                     bool obeys_hold, struct sg_error *error);

/* "Denied" if power saving could cut maintenance short, "invalid" if Slurm lacks a partition. */
enum sg_answer sg_check_maintenance(struct slurmguard *guard, const struct sg_address *address,
                                    const char *partitions, struct sg_error *error);
/* Removes it, and the gap if that is unwanted. */
bool sg_lift_fence(struct slurmguard *guard, const struct sg_progress *progress,
                   struct sg_fence_watch *watch, struct sg_error *error);
