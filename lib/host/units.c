#include "host/units.h"

#include <string.h>

#include "base/proc.h"
#include "host/bus.h"
#include "host/unit.h"

static bool too_many(struct sg_error *error)
{
    return sg_fail(error, "more than %d units bear on slurmd", SG_NAMES_MAX);
}

static bool list_slurmd_units(struct slurmguard *guard, struct sg_names *units,
                              struct sg_error *error)
{
    sd_bus_message *reply = NULL;
    const char *name;

    if (!sg_bus_call(guard, error, "ListUnitsByPatterns", &reply, "asas", 0, 1, "slurmd*.service"))
        return false;

    bool whole = sd_bus_message_enter_container(reply, 'a', "(ssssssouso)") > 0;

    while (whole && sd_bus_message_read(reply, "(ssssssouso)", &name, NULL, NULL, NULL, NULL, NULL,
                                        NULL, NULL, NULL, NULL) > 0)
        if (sg_is_slurmd_name(name))
            whole = sg_names_add(units, name);
    sd_bus_message_unref(reply);
    return whole || too_many(error);
}

static bool read_main_pid(struct slurmguard *guard, const char *unit, pid_t *pid,
                          struct sg_error *error)
{
    sd_bus_message *reply = NULL;
    uint32_t number = 0;

    if (!sg_bus_property(guard, unit, SG_BUS_SERVICE, "MainPID", &reply, error))
        return false;
    sd_bus_message_read(reply, "u", &number);
    sd_bus_message_unref(reply);
    *pid = (pid_t)number;
    return true;
}

bool sg_unit_processes(struct slurmguard *guard, const char *unit, struct sg_processes *processes,
                       struct sg_error *error)
{
    sd_bus_message *reply = NULL;
    uint32_t pid;

    processes->count = 0;
    if (!sg_bus_processes(guard, unit, &reply, error))
        return false;
    sd_bus_message_enter_container(reply, 'a', "(sus)");
    while (processes->count < SG_COUNT(processes->at) &&
           sd_bus_message_read(reply, "(sus)", NULL, &pid, NULL) > 0)
        processes->at[processes->count++] = (pid_t)pid;
    sd_bus_message_unref(reply);
    return true;
}

static bool is_slurmd(pid_t pid, const struct sg_process *process, const void *data)
{
    char program[PATH_MAX];

    (void)data;
    return sg_equal(process->name, "slurmd") ||
           (sg_process_program(pid, program) && sg_equal(sg_basename(program), "slurmd"));
}

pid_t sg_slurmd_process(pid_t main_pid)
{
    struct sg_process process;

    if (main_pid == 0 || !sg_process_read(main_pid, &process))
        return 0;
    return is_slurmd(main_pid, &process, NULL) ? main_pid
                                               : sg_process_find_child(main_pid, is_slurmd, NULL);
}

bool sg_running_slurmds(struct slurmguard *guard, struct sg_daemons *slurmds,
                        struct sg_error *error)
{
    struct sg_names candidates = {0};

    slurmds->units.count = 0;
    if (!list_slurmd_units(guard, &candidates, error))
        return false;
    for (size_t i = 0; i < candidates.count; i++) {
        pid_t pid;

        if (!read_main_pid(guard, candidates.at[i], &pid, error))
            return false;
        pid = sg_slurmd_process(pid);
        if (pid < 0)
            return sg_fail(error, "cannot read the children of %s", candidates.at[i]);
        if (pid > 0) {
            slurmds->pid[slurmds->units.count] = pid;
            sg_names_add(&slurmds->units, candidates.at[i]);
        }
    }
    return true;
}

/* Adds the units that the property lists; unless `among` is NULL, only those in it. */
static bool add_related(struct slurmguard *guard, const char *unit, const char *property,
                        const struct sg_names *among, struct sg_names *related,
                        struct sg_error *error)
{
    sd_bus_message *reply = NULL;
    const char *name;

    if (!sg_bus_property(guard, unit, SG_BUS_UNIT, property, &reply, error))
        return false;

    bool whole = sd_bus_message_enter_container(reply, 'a', "s") > 0;

    /* Nothing restarts a slice or a device, and they depend on no service. */
    while (whole && sd_bus_message_read(reply, "s", &name) > 0)
        if (among ? sg_names_has(among, name)
                  : !sg_ends_with(name, ".slice") && !sg_ends_with(name, ".device"))
            whole = sg_names_add(related, name);
    sd_bus_message_unref(reply);
    return whole || too_many(error);
}

bool sg_units_needed_by(struct slurmguard *guard, const char *unit, struct sg_names *needed,
                        struct sg_error *error)
{
    static const char *const properties[] = {"Requires", "Requisite", "BindsTo", "PartOf"};

    for (size_t i = 0; i < SG_COUNT(properties); i++)
        if (!add_related(guard, unit, properties[i], NULL, needed, error))
            return false;
    return true;
}

bool sg_guarded_units(struct slurmguard *guard, const struct sg_names *named,
                      struct sg_names *guarded, struct sg_error *error)
{
    *guarded = *named;
    if (!list_slurmd_units(guard, guarded, error))
        return false;

    /* The list grows as it is walked. It passes through targets and mounts too. */
    struct sg_names reached = *guarded;

    for (size_t i = 0; i < reached.count; i++) {
        const char *unit = reached.at[i];
        struct sg_processes processes = {0};

        /* needrestart goes by processes, also where none is the main one. */
        if (!sg_units_needed_by(guard, unit, &reached, error) ||
            (sg_ends_with(unit, ".service") && !sg_names_has(guarded, unit) &&
             !sg_unit_processes(guard, unit, &processes, error)))
            return false;
        if (processes.count)
            sg_names_add(guarded, unit);
    }
    return true;
}

bool sg_is_scanned(const struct sg_names *named, const char *unit)
{
    return sg_is_slurmd_name(unit) || sg_names_has(named, unit);
}

bool sg_units_carried_along(struct slurmguard *guard, const struct sg_names *restarted,
                            const struct sg_names *among, struct sg_names *carried,
                            struct sg_error *error)
{
    for (size_t i = 0; i < among->count; i++) {
        struct sg_names needed = {0};

        if (sg_unit_is_active(guard, among->at[i]))
            sg_names_add(&needed, among->at[i]);
        for (size_t j = 0; j < needed.count; j++) {
            if (sg_names_has(restarted, needed.at[j]))
                sg_names_add(carried, among->at[i]);
            else if (!sg_units_needed_by(guard, needed.at[j], &needed, error))
                return false;
        }
    }
    return true;
}

static bool is_subset(const struct sg_names *some, const struct sg_names *all)
{
    for (size_t i = 0; i < some->count; i++)
        if (!sg_names_has(all, some->at[i]))
            return false;
    return true;
}

bool sg_units_sort(struct slurmguard *guard, struct sg_names *units, struct sg_error *error)
{
    struct sg_names sorted = {0};

    if (units->count < 2)
        return true;
    /* Each round places at least one unit; the last takes what a cycle has left. */
    for (size_t round = 0; round <= units->count; round++) {
        for (size_t i = 0; i < units->count; i++) {
            struct sg_names earlier = {0};

            if (sg_names_has(&sorted, units->at[i]))
                continue;
            if (!add_related(guard, units->at[i], "After", units, &earlier, error))
                return false;
            if (round == units->count || is_subset(&earlier, &sorted))
                sg_names_add(&sorted, units->at[i]);
        }
    }
    *units = sorted;
    return true;
}
