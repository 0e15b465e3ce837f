/* What a pass leaves for the sleep after it. */
#include "runner/run.h"

enum sg_obstacle sg_blocked(struct sg_run *run, enum sg_obstacle obstacle)
{
    run->wait = (struct sg_wait){.obstacle = obstacle};
    SG_COPY(run->wait.detail, run->guard->message.text);
    return obstacle;
}

void sg_wake_at(struct sg_run *run, sg_usec time)
{
    if (run->wake_at == 0 || time < run->wake_at)
        run->wake_at = time;
}
