#include "systemd/units.h"

#include <string.h>

#include "systemd/bus.h"

bool sg_unit_processes(struct slurmguard *guard, const char *unit, struct sg_processes *processes,
                       struct sg_error *error)
{
    sd_bus_message *reply = NULL;
    uint32_t pid;

    *processes = (struct sg_processes){0};
    if (!sg_bus_processes(guard, unit, &reply, error))
        return false;
    sd_bus_message_enter_container(reply, 'a', "(sus)");
    while (sd_bus_message_read(reply, "(sus)", NULL, &pid, NULL) > 0)
        SG_ADD(guard, processes, &(pid_t){(pid_t)pid});
    sd_bus_message_unref(reply);
    return sg_pool_is_whole(guard, error);
}

bool sg_units_loaded(struct slurmguard *guard, const char *pattern,
                     bool (*is_wanted)(const char *unit), struct sg_names *units,
                     struct sg_error *error)
{
    sd_bus_message *reply = NULL;
    const char *name, *load_state;
    /* systemd names each once, and a node may have thousands of mounts. */
    const struct sg_names earlier = *units;

    if (!sg_bus_call(guard, error, "ListUnitsByPatterns", &reply, "asas", 0, 1, pattern))
        return false;
    sd_bus_message_enter_container(reply, 'a', "(ssssssouso)");
    while (sd_bus_message_read(reply, "(ssssssouso)", &name, NULL, &load_state, NULL, NULL, NULL,
                               NULL, NULL, NULL, NULL) > 0)
        if (is_wanted(name) && (sg_is_slurmd_name(name) || !sg_equal(load_state, "not-found")) &&
            !sg_names_has(&earlier, name))
            SG_ADD(guard, units, &(const char *){sg_copy(guard, name)});
    sd_bus_message_unref(reply);
    return sg_pool_is_whole(guard, error);
}

bool sg_units_named_slurmd(struct slurmguard *guard, struct sg_names *units, struct sg_error *error)
{
    return sg_units_loaded(guard, "slurmd*.service", sg_is_slurmd_name, units, error);
}

bool sg_unit_files_named_slurmd(struct slurmguard *guard, struct sg_names *units,
                                struct sg_error *error)
{
    sd_bus_message *reply = NULL;
    const char *path, *state;

    if (!sg_bus_call(guard, error, "ListUnitFilesByPatterns", &reply, "asas", 0, 1,
                     "slurmd*.service"))
        return false;
    sd_bus_message_enter_container(reply, 'a', "(ss)");
    while (sd_bus_message_read(reply, "(ss)", &path, &state) > 0)
        if (sg_is_slurmd_name(sg_basename(path)) && !strstr(path, "@.") &&
            !sg_equal(state, "alias") && !sg_starts_with(state, "masked"))
            sg_names_add(guard, units, sg_basename(path));
    sd_bus_message_unref(reply);
    return sg_pool_is_whole(guard, error);
}

static bool is_not_ours(const char *unit)
{
    return !sg_starts_with(unit, "slurmguard");
}

/*
 * A stop of the fabric manager aborts CUDA jobs or fails their launch. A new IMEX daemon makes the
 * memory that other nodes have imported invalid. The persistence daemon takes GPU memory offline as
 * it exits, where that memory is a NUMA node.
 */
bool sg_is_guarded_by_default(const char *unit)
{
    return sg_equal(unit, "nvidia-fabricmanager.service") ||
           sg_equal(unit, "nvidia-imex.service") || sg_equal(unit, "nvidia-persistenced.service");
}

bool sg_units_matching(struct slurmguard *guard, const struct sg_names *patterns,
                       struct sg_names *units, struct sg_error *error)
{
    bool whole = true;

    SG_EACH (pattern, patterns) {
        if (!sg_is_glob(*pattern))
            sg_names_add(guard, units, *pattern);
        else
            whole = whole && sg_units_loaded(guard, *pattern, is_not_ours, units, error);
    }
    return whole &&
           sg_units_loaded(guard, "nvidia-*.service", sg_is_guarded_by_default, units, error);
}

static bool add_listed(struct slurmguard *guard, const char *unit, const char *property,
                       struct sg_names *related, struct sg_error *error)
{
    sd_bus_message *reply = NULL;
    const char *name;

    if (!sg_bus_property(guard, unit, SG_BUS_UNIT, property, &reply, error))
        return false;
    sd_bus_message_enter_container(reply, 'a', "s");
    while (sd_bus_message_read(reply, "s", &name) > 0)
        sg_names_add(guard, related, name);
    sd_bus_message_unref(reply);
    return sg_pool_is_whole(guard, error);
}

static bool add_related(struct slurmguard *guard, const char *unit, const char *property,
                        struct sg_names *related, struct sg_error *error)
{
    struct sg_names listed = {0};

    if (!add_listed(guard, unit, property, &listed, error))
        return false;
    /* Nothing restarts a slice or a device, and they depend on no service. */
    SG_EACH (name, &listed)
        if (!sg_ends_with(*name, ".slice") && !sg_ends_with(*name, ".device"))
            sg_names_add(guard, related, *name);
    return sg_pool_is_whole(guard, error);
}

bool sg_unit_ask_if_wanted_at_boot(struct slurmguard *guard, const char *unit, bool *is_wanted,
                                   struct sg_error *error)
{
    const char *goal = sg_bus_text(guard, "default.target", SG_BUS_UNIT, "Id");
    struct sg_names wanting = {0};

    sg_names_add(guard, &wanting, unit);
    /* The list grows as it is walked. On a cloud node, a boot script starts slurmd. */
    for (size_t i = 0; i < wanting.count; i++) {
        const char *name = wanting.at[i];

        *is_wanted = sg_equal(name, goal) || sg_equal(name, "multi-user.target") ||
                     sg_ends_with(name, ".device") || sg_is_slurmd_name(name);
        if (*is_wanted)
            return true;
        /* systemd has this property from 249 on. */
        add_listed(guard, name, "UpheldBy", &wanting, NULL);
        if (!add_listed(guard, name, "WantedBy", &wanting, error) ||
            !add_listed(guard, name, "RequiredBy", &wanting, error) ||
            !add_listed(guard, name, "BoundBy", &wanting, error))
            return false;
    }
    return sg_pool_is_whole(guard, error);
}

bool sg_unit_is_started_on_demand(struct slurmguard *guard, const char *unit)
{
    struct sg_names triggers = {0};

    return add_listed(guard, unit, "TriggeredBy", &triggers, NULL) && triggers.count;
}

static bool add_restarting(struct slurmguard *guard, const char *unit, struct sg_names *units,
                           struct sg_error *error)
{
    static const char *const properties[] = {"Requires", "Requisite", "BindsTo", "PartOf"};

    for (size_t i = 0; i < SG_COUNT(properties); i++)
        if (!add_related(guard, unit, properties[i], units, error))
            return false;
    return true;
}

bool sg_units_needed_by(struct slurmguard *guard, const char *unit, struct sg_names *units,
                        struct sg_error *error)
{
    /* systemd has this property from 249 on. */
    add_related(guard, unit, "StopPropagatedFrom", units, NULL);
    return add_restarting(guard, unit, units, error);
}

bool sg_unit_links(struct slurmguard *guard, const char *unit, struct sg_links *links,
                   struct sg_error *error)
{
    *links = (struct sg_links){.unit = unit};
    /* Each list grows as it is walked. */
    for (size_t i = 0; i <= links->all.count; i++)
        if (!sg_units_needed_by(guard, i ? links->all.at[i - 1] : unit, &links->all, error))
            return false;
    for (size_t i = 0; i <= links->restarting.count; i++)
        if (!add_restarting(guard, i ? links->restarting.at[i - 1] : unit, &links->restarting,
                            error))
            return false;
    return true;
}

bool sg_unit_could_start_now(struct slurmguard *guard, const char *unit, struct sg_error *error)
{
    struct sg_names earlier = {0};
    sd_bus_message *jobs = NULL;
    const char *other;

    if (!sg_bus_call(guard, error, "ListJobs", &jobs, ""))
        return false;
    sd_bus_message_enter_container(jobs, 'a', "(usssoo)");

    bool could = sd_bus_message_at_end(jobs, false) > 0 ||
                 add_related(guard, unit, "After", &earlier, error);

    while (could && sd_bus_message_read(jobs, "(usssoo)", NULL, &other, NULL, NULL, NULL, NULL) > 0)
        could =
            !sg_names_has(&earlier, other) ||
            sg_fail(error,
                    "systemd is starting or stopping %s, and %s would stay down until that is done",
                    other, unit);
    sd_bus_message_unref(jobs);
    return could;
}

static bool can_be_next(const struct sg_names *earlier, const struct sg_names *units,
                        const struct sg_names *sorted)
{
    SG_EACH (unit, earlier)
        if (sg_names_has(units, *unit) && !sg_names_has(sorted, *unit))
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
        SG_EACH (unit, units) {
            struct sg_names earlier = {0};

            if (sg_names_has(&sorted, *unit))
                continue;
            if (!add_related(guard, *unit, "After", &earlier, error))
                return false;
            if (round == units->count || can_be_next(&earlier, units, &sorted))
                sg_names_add(guard, &sorted, *unit);
        }
    }
    *units = sorted;
    return true;
}
