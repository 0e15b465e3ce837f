#include "systemd/daemons.h"

#include <regex.h>

#include "base/file.h"
#include "systemd/bus.h"

static void take_if_matching(struct slurmguard *guard, const regex_t *line, const char *path,
                             const char **origin)
{
    const char *text = sg_file_load(guard, path, NULL);

    if (text && regexec(line, text, 0, NULL, 0) == 0)
        *origin = sg_copy(guard, path);
}

const char *sg_find_line(struct slurmguard *guard, const struct sg_unit *unit, const char *pattern)
{
    sd_bus_message *drop_ins = NULL, *environments = NULL;
    const char *path, *origin = NULL;
    regex_t line;

    if (regcomp(&line, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB) != 0)
        return origin;
    take_if_matching(guard, &line, unit->file, &origin);
    if (sg_bus_property(guard, unit->name, SG_BUS_UNIT, "DropInPaths", &drop_ins, NULL) &&
        sd_bus_message_enter_container(drop_ins, 'a', "s") > 0)
        while (sd_bus_message_read(drop_ins, "s", &path) > 0)
            take_if_matching(guard, &line, path, &origin);
    if (sg_bus_property(guard, unit->name, SG_BUS_SERVICE, "EnvironmentFiles", &environments,
                        NULL) &&
        sd_bus_message_enter_container(environments, 'a', "(sb)") > 0)
        while (sd_bus_message_read(environments, "(sb)", &path, NULL) > 0)
            take_if_matching(guard, &line, path, &origin);
    sd_bus_message_unref(drop_ins);
    sd_bus_message_unref(environments);
    regfree(&line);
    return origin;
}

const char *sg_find_origin(struct slurmguard *guard, const struct sg_unit *unit,
                           const char *pattern)
{
    const char *origin = sg_find_line(guard, unit, pattern);

    return origin ? origin : unit->file;
}
