#include <stdlib.h>

#include "node.h"

void request_a_task(void)
{
    static const char *command[] = {"/task"};
    struct maintenance *task = &node.maintenance[dice(TASK_COUNT)];

    count_if(task->is_under_way, "task", "is requested anew while it runs");
    count_if(task->is_owed, "task", "replaces one that is pending");
    task->is_requested = false;
    request_maintenance(task, false);
    task->request.last_at = sg_wall_clock();
    task->request.command = (struct sg_names){SG_COUNT(command), command};
}

int begin_task(struct maintenance *task, const char *unit)
{
    uint64_t id = strtoull(strrchr(unit, '-') + 1, NULL, 10);
    /* A request may replace the one that we have just read. */
    bool is_replaced = id != task->request.last_at;

    promise(id > task->begun_id, "ran a task twice");
    promise(is_replaced ? !predates_turn(task->requested_at) : task->is_owed,
            "ran a task that was withdrawn");
    /* After a failure nothing else can run, so the new try goes first. */
    if (!count_if(node.failed_at > node.closed_at, "task", "runs anew after a failure"))
        for (const struct maintenance *other = node.maintenance;
             other < node.maintenance + TASK_COUNT; other++)
            promise(!other->is_owed || other->request.last_at >= id, "ran tasks out of order");
    begin_maintenance(task);
    task->begun_id = id;
    task->is_owed = is_replaced;
    return node.events_left ? (const int[]){0, 0, 0, 0, 0, 1, SG_NOT_RUN, SG_TIMED_OUT}[dice(8)]
                            : 0;
}

void end_task(void)
{
    if (dice(3) == 0)
        leave_units_stale();
    if (count_if(dice(6) == 0, "task", "restarts slurmd") &&
        slurmd_service->state == SG_UNIT_RUNNING && !slurmd_service->is_ours) {
        trace("it restarts slurmd.service");
        slurmd_service->administered_at = node.now;
        begin_start(slurmd_service, false);
    }
}
