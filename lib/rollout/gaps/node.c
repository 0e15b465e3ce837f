#include "rollout/gaps/gap.h"

#include "rollout/gaps/rule.h"
#include "slurm/controller.h"

bool sg_ask_running(struct slurmguard *guard, const struct sg_address *address,
                    const struct sg_jobs *jobs, struct sg_running *running, struct sg_error *error)
{
    enum sg_answer answer = sg_ask(guard, address, SG_ASK_JOBS_END, jobs, running, error);

    if (answer == SG_ANSWER_ENDLESS)
        *running = (struct sg_running){.end = SG_NO_END};
    return answer == SG_ANSWER_DONE || answer == SG_ANSWER_ENDLESS;
}

bool sg_find_unlimited_partition(struct slurmguard *guard, const struct sg_address *address,
                                 const char **name, struct sg_error *error)
{
    struct sg_partitions all = {0};

    *name = "";
    if (sg_ask(guard, address, SG_LIST_PARTITIONS, NULL, &all, error) != SG_ANSWER_DONE)
        return false;
    SG_EACH (partition, &all)
        if (partition->has_node && partition->lacks_default_limit && !**name)
            *name = partition->name;
    return true;
}

int64_t sg_find_power_down_time(struct slurmguard *guard, const struct sg_slurmd *slurmd)
{
    struct sg_power_saving power = {0};

    if (slurmd->node.allocated ||
        sg_ask(guard, &slurmd->address, SG_ASK_POWER_SAVING, NULL, &power, NULL) ||
        !power.may_power_down_idle)
        return 0;
    return (slurmd->node.last_busy ? slurmd->node.last_busy : sg_wall_seconds()) +
           (int64_t)power.suspend_seconds;
}
