#include "slurm/role.h"

#include <limits.h>
#include <string.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "slurm/controller.h"
#include "slurm/slurmd.h"
#include "systemd/bus.h"
#include "systemd/daemons.h"
#include "systemd/our_units.h"

/* With -N, -Z or -F, slurmd is a node although no line of slurm.conf names this host. */
#define NODE_OPTION "^[^#;]*[[:blank:]\"'=]-[[:alpha:]]*[NZF]"

const struct sg_role_words sg_role_words[] = {
    [SG_COMPUTE_NODE] = {"node", "a compute node"},
    [SG_CONTROLLER_HOST] = {"controller", "Slurm's controller"},
    [SG_DATABASE_HOST] = {"database", "Slurm's accounting server"},
    [SG_LOGIN_HOST] = {"login", "a login node or another client of Slurm"},
};

/* An image, or a cloud node that its boot is still setting up, can yet become anything. */
static bool has_booted(struct slurmguard *guard)
{
    return sd_booted() > 0 && sg_bus_manager_time(guard, "FinishTimestampMonotonic");
}

/* Debian's slurm-wlm enables slurmd on a controller too, so there that says nothing. */
static bool is_set_up_to_run(struct slurmguard *guard, const char *name, bool is_server)
{
    struct sg_unit unit;

    return !sg_unit_read(guard, name, &unit, NULL) || sg_find_line(guard, &unit, NODE_OPTION) ||
           (!is_server &&
            sg_equal(sg_bus_text(guard, name, SG_BUS_UNIT, "UnitFileState"), "enabled"));
}

/* A dynamic node is in no file. */
static bool is_known_to_controller(struct slurmguard *guard, struct sg_address address)
{
    char host[HOST_NAME_MAX + 1] = "";
    struct sg_node node;

    gethostname(host, sizeof(host) - 1);
    address.node = host;
    if (sg_ask_node(guard, &address, &node, NULL))
        return true;
    address.node = sg_text(guard, "%.*s", (int)strcspn(host, "."), host);
    return !sg_equal(address.node, host) && sg_ask_node(guard, &address, &node, NULL);
}

static bool may_be_node(struct slurmguard *guard, bool is_server)
{
    struct sg_names units = {0};
    struct sg_slurmd slurmd;
    struct sg_error error;

    if (!sg_units_named_slurmd(guard, &units, NULL) ||
        !sg_unit_files_named_slurmd(guard, &units, NULL))
        return true;
    SG_EACH (unit, &units)
        if (is_set_up_to_run(guard, *unit, is_server))
            return true;
    /* A configless node has no configuration while slurmd is stopped, and slurmdbd needs none. */
    if (!sg_slurmd_describe(guard, NULL, &slurmd, &error))
        return units.count || !is_server;
    if (*slurmd.address.node)
        return true;
    return sg_ask(guard, &slurmd.address, SG_COUNT_NODES, NULL, &(uint64_t){0}, NULL) ==
                   SG_ANSWER_DONE
               ? is_known_to_controller(guard, slurmd.address)
               : units.count > 0;
}

enum sg_role sg_find_role(struct slurmguard *guard)
{
    struct sg_daemons running;

    if (!has_booted(guard) || !sg_running_slurmds(guard, &running, NULL) || running.count)
        return SG_COMPUTE_NODE;

    const char *server = sg_find_slurm_server(guard);

    if (may_be_node(guard, server))
        return SG_COMPUTE_NODE;
    if (!server)
        return SG_LOGIN_HOST;
    return sg_equal(server, "slurmctld") ? SG_CONTROLLER_HOST : SG_DATABASE_HOST;
}

bool sg_is_node(struct slurmguard *guard, struct sg_error *error)
{
    enum sg_role role = sg_find_role(guard);

    return role == SG_COMPUTE_NODE ||
           sg_fail(error,
                   "this host is %s, not a compute node, so this command does not apply to it; "
                   "from here, use " SG_FOR_OTHER_HOSTS,
                   sg_role_words[role].noun);
}

bool slurmguard_is_node(struct slurmguard *guard)
{
    return !sg_begin_call(guard) || sg_is_node(guard, &guard->message);
}

const struct sg_settings *sg_settings_in_force(struct slurmguard *guard)
{
    static const struct sg_settings disabled;

    return sg_is_enabled() && sg_is_node(guard, NULL) ? sg_settings(guard) : &disabled;
}
