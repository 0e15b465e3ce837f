/* Records each step as slurmstepd starts it. Whatever happens here, the step carries on. */
#include <string.h>
#include <sys/types.h>
#include <time.h>

#include "slurm/spank.h"

#include "table.h"

#define TABLE_PATH RUN_DIR "/" SG_TABLE_NAME

SPANK_PLUGIN(slurmguard, 1)

/* There is no exit callback: Slurm calls that before the step is over, and not after a crash. */
int slurm_spank_init(spank_t spank, int argc, char **argv)
{
    struct sg_record record = {0};
    uid_t uid = (uid_t)-1;

    (void)argc;
    (void)argv;
    if (spank_context() != S_CTX_REMOTE)
        return ESPANK_SUCCESS;

    spank_get_item(spank, S_JOB_ID, &record.job_id);
    spank_get_item(spank, S_JOB_STEPID, &record.step_id);
    spank_get_item(spank, S_JOB_UID, &uid);
    spank_getenv(spank, "SLURM_JOB_NAME", record.name, sizeof(record.name));
    record.uid = uid;
    record.started = time(NULL);

    int error = sg_table_enter(TABLE_PATH, &record);

    if (error < 0)
        slurm_error("slurmguard: cannot record a step of job %u in %s: %s; the step carries on",
                    record.job_id, TABLE_PATH, strerror(-error));
    return ESPANK_SUCCESS;
}
