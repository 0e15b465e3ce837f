#include "rollout/gaps/gap.h"

#include "runner/feature.h"
#include "runner/fence.h"
#include "runner/slots.h"

/* Slurm allows 9,999 reservations, and the fences and the site need theirs. */
#define MOST_RESERVATIONS 5000
/* A restart that has held its slot for longer has failed. */
#define RESTART_SECONDS 120

static enum sg_answer check_restart_slots(const struct sg_reservations *list, uint64_t slots)
{
    uint64_t stuck = 0;

    SG_EACH (fence, &list->fences)
        stuck += fence->number && fence->start < list->now - RESTART_SECONDS;
    return slots && stuck >= slots ? SG_ANSWER_STUCK : SG_ANSWER_DONE;
}

/* One request that may have the gap is enough. */
static bool rules_admit_gap(struct sg_run *run, const struct sg_reservations *list,
                            struct sg_error *error)
{
    SG_EACH (entry, &run->queue) {
        struct sg_wait wait = {0};

        SG_EACH_FEATURE (feature, review_gap)
            if (!wait.obstacle)
                (*feature)->review_gap(run, entry, list, &wait);
        if (!wait.obstacle)
            return true;
        sg_explain(error, "%s", wait.cause.text);
    }
    return false;
}

enum sg_answer sg_check_gap(struct sg_run *run, const struct sg_reservations *list,
                            bool is_for_maintenance, struct sg_error *error)
{
    const struct sg_settings *settings = run->settings;
    const char *partitions = settings->maintenance.partitions;
    struct sg_slot_limits limits = {.partitions = partitions ? partitions : ""};

    if (!sg_resolve_limit(run, list->address,
                          is_for_maintenance ? settings->maintenance.max_concurrent
                                             : settings->max_concurrent,
                          &limits.common, error))
        return SG_ANSWER_FAILED;

    enum sg_answer answer = sg_review_reserving(run->guard, list, error);

    if (answer == SG_ANSWER_DONE)
        answer = is_for_maintenance ? sg_check_slots(run->guard, list, limits, error)
                                    : check_restart_slots(list, limits.common);
    if (answer == SG_ANSWER_STUCK)
        sg_explain(error, "every slot is held by a node that has failed or is gone");
    return answer || rules_admit_gap(run, list, error) ? answer : SG_ANSWER_RESERVED;
}

bool sg_is_in_begun_gap(const struct sg_reservations *list)
{
    SG_EACH (gap, &list->gaps)
        if (gap->covers_node && gap->start <= list->now && gap->end > list->now)
            return true;
    return false;
}

/* Each change cuts a backfill cycle short, so one that has begun is renewed only at half time. */
static const struct sg_reservation *find_fitting(const struct sg_reservations *list,
                                                 struct sg_span span)
{
    SG_EACH (gap, &list->gaps) {
        bool fits = span.start > list->now ? gap->start == span.start && gap->end == span.end
                                           : gap->start <= list->now && gap->end <= span.end &&
                                                 gap->end >= (list->now + span.end) / 2;

        if (gap->covers_node && fits)
            return gap;
    }
    return NULL;
}

static bool has_gap_named(const struct sg_reservations *list, const char *name)
{
    SG_EACH (gap, &list->gaps)
        if (sg_equal(gap->name, name))
            return true;
    return false;
}

/* Other nodes may have made or removed it since it was listed. */
static enum sg_answer enter(struct slurmguard *guard, const struct sg_reservations *list,
                            const struct sg_reservation_change *gap, struct sg_error *error)
{
    enum sg_answer answer = SG_ANSWER_INVALID;

    if (has_gap_named(list, gap->name))
        answer = sg_join_reservation(guard, list->address, gap->name, gap->over_jobs, error);
    if (answer != SG_ANSWER_INVALID)
        return answer;
    if (list->count >= MOST_RESERVATIONS) {
        sg_explain(error, "the controller has %zu reservations already", list->count);
        return SG_ANSWER_DENIED;
    }
    answer = sg_ask(guard, list->address, SG_MAKE_RESERVATION, gap, NULL, error);
    return answer == SG_ANSWER_TAKEN
               ? sg_join_reservation(guard, list->address, gap->name, gap->over_jobs, error)
               : answer;
}

enum sg_answer sg_leave_gaps(struct slurmguard *guard, const struct sg_reservations *list,
                             const char *kept, struct sg_error *error)
{
    enum sg_answer answer = SG_ANSWER_DONE;

    SG_EACH (gap, &list->gaps)
        if (answer == SG_ANSWER_DONE && gap->covers_node && !sg_equal(gap->name, kept))
            answer = sg_leave_gap(guard, list->address, gap, list->address->node, error);
    return answer;
}

enum sg_answer sg_move_to_gap(struct slurmguard *guard, const struct sg_reservations *list,
                              struct sg_span *span, bool is_shared, bool over_jobs,
                              struct sg_error *error)
{
    const struct sg_reservation *fitting = find_fitting(list, *span);

    if (fitting) {
        span->end = fitting->end;
        return sg_leave_gaps(guard, list, fitting->name, error);
    }

    const char *node = list->address->node;
    struct sg_reservation_change gap = {
        .name = sg_gap_name(guard, span->start > list->now ? span->start : 0, span->end,
                            is_shared ? "" : node),
        .nodes = node,
        .start = span->start,
        .end = span->end,
        .over_jobs = over_jobs};
    enum sg_answer answer = enter(guard, list, &gap, error);

    /* Only now, so that no long job starts in between. */
    return answer ? answer : sg_leave_gaps(guard, list, gap.name, error);
}
