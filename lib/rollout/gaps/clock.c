#include "rollout/gaps/clock.h"

#include "state/store.h"

struct stored {
    struct sg_gap_clocks clocks;
};

static const struct sg_schema clock_schema = SG_SCHEMA(
    1, sg_gap_clock, SG_MEMBER(sg_gap_clock, SG_STRING, name),
    SG_MEMBER(sg_gap_clock, SG_NUMBER, started_at), SG_MEMBER(sg_gap_clock, SG_NUMBER, stopped_at));

static const struct sg_schema schema =
    SG_SCHEMA(1, stored, SG_LIST_MEMBER(stored, clocks, &clock_schema));

static int64_t filing_time(const struct sg_request *request)
{
    return (int64_t)((sg_wall_clock() - (sg_now() - request->first_at)) / SG_SEC);
}

/* One that last changed before the request was filed is that of an earlier request. */
static const struct sg_gap_clock *find_clock(const struct sg_gap_clocks *clocks,
                                             const struct sg_request *request)
{
    SG_EACH (clock, clocks)
        if (sg_equal(clock->name, request->name) &&
            (clock->stopped_at ? clock->stopped_at : clock->started_at) + 1 >= filing_time(request))
            return clock;
    return NULL;
}

static int64_t start_of(const struct sg_gap_clock *clock)
{
    int64_t now = sg_wall_seconds();

    return clock->started_at +
           (clock->stopped_at && clock->stopped_at < now ? now - clock->stopped_at : 0);
}

int64_t sg_gap_clock_start(const struct sg_gap_clocks *clocks, const struct sg_request *request)
{
    const struct sg_gap_clock *clock = find_clock(clocks, request);

    return clock ? start_of(clock) : filing_time(request);
}

static bool is_stopped(const struct sg_entry *entry)
{
    return sg_obstacles[entry->own.obstacle].is_fault ||
           sg_obstacles[entry->wait.obstacle].is_fault || entry->wait.obstacle == SG_HOLD;
}

struct sg_gap_clocks sg_update_gap_clocks(struct sg_run *run, bool node_has_fault)
{
    const char *path = sg_state_path(run->guard, "gap-clocks");
    struct stored before, after = {0};
    enum sg_content found = sg_load(run->guard, path, &schema, &before);

    SG_EACH (entry, &run->queue) {
        const struct sg_gap_clock *known = find_clock(&before.clocks, &entry->request);
        bool stops = node_has_fault || is_stopped(entry);
        struct sg_gap_clock clock =
            known ? *known
                  : (struct sg_gap_clock){entry->request.name, filing_time(&entry->request), 0};

        if (stops && !clock.stopped_at)
            clock.stopped_at = sg_wall_seconds();
        /* Only the end of a download shows whether a refusal is over. */
        if (!stops && entry->own.obstacle != SG_DOWNLOAD)
            clock = (struct sg_gap_clock){clock.name, start_of(&clock), 0};
        if (known || stops)
            SG_ADD(run->guard, &after.clocks, &clock);
    }
    if (found != SG_ABSENT || after.clocks.count)
        sg_save(run->guard, path, &schema, after.clocks.count ? &after : NULL, NULL);
    return after.clocks;
}
