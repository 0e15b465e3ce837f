/* systemd merges a unit's files and does not say which gave a setting, so we read them again. */
#include "doctor/doctor.h"

#include <regex.h>

#include "base/file.h"
#include "host/bus.h"

static void take_if_matching(const regex_t *line, const char *path, char origin[PATH_MAX])
{
    char text[65536];

    if (sg_file_read(path, text, sizeof(text)) > 0 && regexec(line, text, 0, NULL, 0) == 0)
        sg_format(origin, PATH_MAX, "%s", path);
}

void sg_find_origin(struct slurmguard *guard, const struct sg_unit *unit, const char *pattern,
                    char origin[PATH_MAX])
{
    sd_bus_message *drop_ins = NULL, *environments = NULL;
    const char *path;
    regex_t line;

    sg_format(origin, PATH_MAX, "%s", unit->file);
    if (regcomp(&line, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB) != 0)
        return;
    if (sg_bus_property(guard, unit->name, SG_BUS_UNIT, "DropInPaths", &drop_ins, NULL) &&
        sd_bus_message_enter_container(drop_ins, 'a', "s") > 0)
        while (sd_bus_message_read(drop_ins, "s", &path) > 0)
            take_if_matching(&line, path, origin);
    if (sg_bus_property(guard, unit->name, SG_BUS_SERVICE, "EnvironmentFiles", &environments,
                        NULL) &&
        sd_bus_message_enter_container(environments, 'a', "(sb)") > 0)
        while (sd_bus_message_read(environments, "(sb)", &path, NULL) > 0)
            take_if_matching(&line, path, origin);
    sd_bus_message_unref(drop_ins);
    sd_bus_message_unref(environments);
    regfree(&line);
}
