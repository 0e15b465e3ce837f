/* The two files that people write: slurmguard.conf and plugstack.conf. */
#include "fuzz.h"

#include "config/settings.h"
#include "slurm/plugstack.h"

static bool check_line(const struct sg_plugstack_line *line, void *data, struct sg_error *error)
{
    (void)error;
    (void)data;
    assert(*line->path && !strpbrk(line->path, " \t\n#"));
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slurmguard guard = {.config_file = "conf"};
    struct sg_settings settings;

    write_file("conf", data, size);
    if (sg_settings_load(&guard, &settings, &guard.message))
        assert(settings.fence ||
               (!settings.max_concurrent.number && settings.overdue_action != SG_OVERDUE_RESERVE));
    else
        assert(sg_starts_with(guard.message.text, "conf") && !strpbrk(guard.message.text, "\r\n"));
    assert(!*settings.notify || *settings.notify == '/');
    assert(!*settings.metrics_file || *settings.metrics_file == '/');
    for (size_t i = 0; i < settings.units.count; i++)
        assert(sg_ends_with(settings.units.at[i], ".service") &&
               !strchr(settings.units.at[i], '/'));

    /* An include would open any file on the machine. */
    if (!memmem(data, size, "include", 7))
        sg_plugstack_walk(&guard, "conf", check_line, NULL, NULL);
    sg_pool_rewind(&guard.pool, (struct sg_pool){0});
    return 0;
}
