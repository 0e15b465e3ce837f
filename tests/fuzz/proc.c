/* The text of /proc/PID: status, maps, cmdline and environ. Also what slurmd -V prints. */
#include "fuzz.h"

#include "base/proc.h"
#include "runner/health/stale.h"
#include "slurm/slurmd.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = as_text(data, size);
    struct slurmguard guard = {0};
    struct sg_slurmd slurmd;
    struct sg_process process;
    struct sg_mapping mapping;

    if (sg_process_parse(text, &process))
        assert(process.parent >= 0 && !strchr(process.name, '\n'));

    assert(sg_slurm_release(text) <= 9999);

    sg_slurmd_clear(&guard, &slurmd);
    sg_slurmd_parse((const char *)data, size, (const char *)data, size, &slurmd);
    assert(memmem(data, size, slurmd.address.node, strlen(slurmd.address.node)));

    /* Last, as it cuts the text up. */
    if (sg_mapping_parse(text, &mapping)) {
        assert(*mapping.path == '/' && !strchr(mapping.path, '\n'));
        assert(!mapping.deleted || memmem(data, size, " (deleted)", 10));
    }
    sg_pool_rewind(&guard.pool, (struct sg_pool){0});
    free(text);
    return 0;
}
