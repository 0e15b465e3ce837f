/* Requests, the stored files and the helper's answers: what was read once survives a rewrite. */
#include "fuzz.h"

#include "rollout/holds/holds.h"
#include "slurm/comment_line.h"
#include "slurm/marker.h"
#include "state/notes.h"
#include "state/progress.h"
#include "state/requests.h"

static void read_request(struct slurmguard *guard, const char *text)
{
    struct sg_request request;

    sg_request_parse(guard, text, 1, &request);
    assert(request.first_at <= request.last_at && request.last_at <= sg_now());
}

static void read_task(struct slurmguard *guard, const char *text)
{
    struct sg_request first, second;

    sg_task_parse(guard, text, &first);
    sg_task_parse(guard, sg_task_encode(guard, &first.command, 0), &second);
    assert(first.command.count == second.command.count);
    for (size_t i = 0; i < first.command.count; i++)
        assert(sg_equal(first.command.at[i], second.command.at[i]));
}

static void read_comment(struct slurmguard *guard, const char *text)
{
    struct sg_comment comment;

    if (sg_comment_parse(guard, text, &comment))
        assert(sg_starts_with(text, "slurmguard: ") && !strpbrk(comment.detail, "\n\x1b"));
}

/* Whoever may make reservations writes these. */
static void read_marker(struct slurmguard *guard, const char *text)
{
    struct sg_marker first = {.nodes = "", .who = "", .reason = ""}, second = first;

    sg_marker_parse(guard, text, &first);
    if (first.state == SG_MARKED_UNKNOWN)
        return;

    const char *record = sg_marker_format(guard, &first);

    sg_marker_parse(guard, record, &second);
    assert(!strpbrk(record, "=,\n\x1b") && first.state == second.state);
    assert(sg_equal(first.nodes, second.nodes) && sg_equal(first.reason, second.reason));
}

static void read_site(struct slurmguard *guard, const char *text)
{
    struct sg_site first, second;

    if (!sg_decode(guard, &sg_site_schema, text, &first))
        return;

    bool survived =
        sg_decode(guard, &sg_site_schema, sg_encode(guard, &sg_site_schema, &first), &second);

    assert(survived && sg_equal(first.node, second.node) && sg_equal(first.conf, second.conf));
    assert(first.slurmd_timeout == second.slurmd_timeout);
}

static void read_progress(struct slurmguard *guard)
{
    struct sg_progress first, second;

    if (!sg_progress_load(guard, &first, NULL) || !first.fence.may_exist)
        return;

    bool survived =
        sg_progress_store(guard, &first, NULL) && sg_progress_load(guard, &second, NULL);

    assert(survived && second.fence.may_exist && sg_equal(first.address.node, second.address.node));
    assert(first.phase == second.phase && first.plan.count == second.plan.count);
}

static void read_hold(struct slurmguard *guard)
{
    struct sg_hold hold;

    /* Only a date that has passed ends a hold; damage does not. */
    if (sg_hold_load(guard, &hold))
        assert(!strchr(sg_hold_describe(guard, &hold), '\n'));
    else
        assert(hold.until > 0 && hold.until <= sg_wall_seconds());
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slurmguard guard = {.run_dir = ".", .state_dir = ".", .boot_id_file = "/dev/null"};
    char *text = as_text(data, size);

    read_request(&guard, text);
    read_task(&guard, text);
    read_comment(&guard, text);
    read_marker(&guard, text);
    read_site(&guard, text);
    write_file("progress", data, size);
    read_progress(&guard);
    write_file("hold", data, size);
    read_hold(&guard);
    sg_pool_rewind(&guard.pool, (struct sg_pool){0});
    free(text);
    return 0;
}
