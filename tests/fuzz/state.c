/* Requests, the stored files and the helper's answers: what was read once survives a rewrite. */
#include "fuzz.h"

#include "state/requests.h"
#include "state/store.h"

static void read_request(const char *text)
{
    struct sg_request request;

    sg_request_parse(text, 1, &request);
    assert(request.first_at <= request.last_at && request.last_at <= sg_now());
}

static void read_site(const char *text)
{
    struct sg_site first, second;
    char json[SG_JSON_MAX];

    if (!sg_decode(&sg_site_schema, text, &first))
        return;

    bool survived = sg_encode(&sg_site_schema, &first, json, sizeof(json)) &&
                    sg_decode(&sg_site_schema, json, &second);

    assert(survived && sg_equal(first.node, second.node) && sg_equal(first.conf, second.conf));
    assert(first.slurmd_timeout == second.slurmd_timeout);
}

static void read_progress(struct slurmguard *guard)
{
    struct sg_progress first, second;

    sg_progress_load(guard, &first);
    if (!first.fenced)
        return;

    bool saved = sg_progress_save(guard, &first, &guard.message);

    sg_progress_load(guard, &second);
    assert(saved && second.fenced && sg_equal(first.address.node, second.address.node));
    assert(first.units.count == second.units.count && first.began_at == second.began_at);
}

static void read_hold(struct slurmguard *guard)
{
    struct sg_hold hold;
    char text[SG_TEXT_MAX];

    /* Only a date that has passed ends a hold; damage does not. */
    if (sg_hold_load(guard, &hold))
        assert(!strchr(sg_hold_describe(&hold, text), '\n'));
    else
        assert(hold.until > 0 && hold.until <= sg_wall_seconds());
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slurmguard guard = {.run_dir = ".", .state_dir = "."};
    char *text = as_text(data, size);

    read_request(text);
    read_site(text);
    write_file("progress", data, size);
    read_progress(&guard);
    write_file("hold", data, size);
    read_hold(&guard);
    free(text);
    return 0;
}
