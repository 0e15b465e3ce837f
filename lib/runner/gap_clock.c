#include "runner/gap_clock.h"

#include "state/store.h"

#define FILE_NAME "gap-clocks"

struct sg_gap_clock {
    const char *name;   /* of the request */
    int64_t started_at; /* by the wall clock, moved on by each time that it has stood still */
    int64_t stopped_at; /* 0 while it runs */
};

/* Only those that have ever stood still. */
struct sg_gap_clocks SG_LIST_OF(struct sg_gap_clock);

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

int64_t sg_gap_clock_start(struct slurmguard *guard, const struct sg_request *request)
{
    struct stored stored;

    sg_load(guard, sg_state_path(guard, FILE_NAME), &schema, &stored);

    const struct sg_gap_clock *clock = find_clock(&stored.clocks, request);

    return clock ? start_of(clock) : filing_time(request);
}

static bool is_stopped(const struct sg_entry *entry)
{
    return sg_obstacles[entry->own.obstacle].is_fault ||
           sg_obstacles[entry->wait.obstacle].is_fault || entry->wait.obstacle == SG_HOLD;
}

void sg_update_gap_clocks(struct sg_run *run, bool node_has_fault)
{
    const char *path = sg_state_path(run->guard, FILE_NAME);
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
}
