#include "state/tasks.h"

#include "base/schema.h"

static const struct sg_schema schema =
    SG_SCHEMA(1, sg_request, SG_MEMBER_AS("id", sg_request, SG_NUMBER, last_at),
              SG_MEMBER(sg_request, SG_NAMES, command));

const char *sg_task_encode(struct slurmguard *guard, const struct sg_names *command,
                           uint64_t latest_id)
{
    return sg_encode(guard, &schema,
                     &(struct sg_request){.last_at = sg_max(sg_wall_clock(), latest_id + 1),
                                          .command = *command});
}

void sg_task_parse(struct slurmguard *guard, const char *text, struct sg_request *request)
{
    sg_usec wall = sg_wall_clock();

    sg_decode(guard, &schema, text, request);
    request->origin = "";
    /* For one from before the boot this wraps around, and its differences from other times hold. */
    request->first_at =
        sg_now() - (request->last_at && request->last_at < wall ? wall - request->last_at : 0);
}
