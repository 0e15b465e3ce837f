/* Slurm's side: the plugin, the controller, and whether a restart would pass preflight. */
#include "doctor/doctor.h"

#include <string.h>
#include <unistd.h>

#include "slurm/slurm_version.h"

#include "host/controller.h"
#include "host/plugstack.h"
#include "host/preflight.h"
#include "setup/setup.h"

#define BUILT_FOR                                                                                  \
    ((unsigned)(SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER) * 100 +                                  \
                SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER)))
#define USUAL_CONF "/etc/slurm/slurm.conf"
#define REBUILD "rebuild slurmguard against the Slurm of this node, and install that"

struct search {
    struct sg_checkup *checkup;
    const struct sg_address *address;
    bool is_listed;
};

static bool check_line(const struct sg_plugstack_line *line, void *data, struct sg_error *error)
{
    struct search *search = data;

    if (line->kind == SG_PLUGSTACK_INCLUDE ||
        !sg_equal(sg_basename(line->path), sg_basename(PLUGIN_FILE)))
        return true;
    search->is_listed = true;
    if (line->kind == SG_PLUGSTACK_REQUIRED)
        sg_problem(search->checkup, "plugin-required", line->file, "change required to optional",
                   "the plugin is required, so jobs fail and slurmd does not start whenever it is "
                   "missing or of another release");
    if (!sg_check_plugin(search->checkup->guard, search->address, line->path, error))
        sg_problem(search->checkup, "plugin-unusable", line->path, REBUILD, "%s: %s",
                   line->kind == SG_PLUGSTACK_REQUIRED
                       ? "every job fails"
                       : "Slurm skips the plugin, and steps are seen only by their sockets",
                   error->text);
    return true;
}

static void check_plugin(struct sg_checkup *checkup, const struct sg_address *address,
                         const char *plugstack)
{
    struct search search = {checkup, address, false};
    struct sg_error error;
    bool is_configless = strstr(plugstack, "/conf-cache/") || sg_starts_with(plugstack, "/run/");

    if (!sg_plugstack_walk(plugstack, check_line, &search, &error))
        sg_problem(checkup, "plugin-unlisted", plugstack, "mend the file", "%s", error.text);
    else if (!search.is_listed)
        sg_problem(checkup, "plugin-unlisted", plugstack,
                   is_configless ? "add this line to the controller's copy: " SG_PLUGIN_LINE
                                 : SG_RUN_ENABLE ", or add this line: " SG_PLUGIN_LINE,
                   "the plugin is not listed, so steps are seen only by their sockets, with no "
                   "user or name");
}

static void check_controller(struct sg_checkup *checkup, struct sg_address *address)
{
    struct sg_error error = {""};
    struct slurmguard *guard = checkup->guard;
    struct sg_node node = {0};

    if (!sg_ask_node(guard, address, &node, &error))
        sg_problem(checkup, "no-controller", address->conf,
                   "see that slurmctld and munge run, and that scontrol ping works here",
                   "no restart is made: %s", error.text);
    else if (checkup->settings.fence && !sg_check_right(guard, address, &error))
        sg_problem(checkup, "no-right-to-reserve", guard->config_file,
                   "make this node's root an operator in Slurm, or set fence = none",
                   "no restart is made: %s", error.text);
    address->port = node.port;
}

static void check_releases(struct sg_checkup *checkup, const struct sg_unit *unit,
                           const struct sg_slurmd *slurmd, bool can_greet)
{
    struct sg_greeting greeting = {0};
    unsigned on_disk;

    if (!sg_release_on_disk(checkup->guard, unit, slurmd, &on_disk, NULL))
        return;
    if (can_greet)
        sg_greet_slurmd(checkup->guard, &slurmd->address, &greeting, NULL);

    unsigned running = sg_slurm_release(greeting.version);

    if (running && running != on_disk)
        sg_problem(checkup, "release-on-disk", unit->program,
                   "finish the upgrade of Slurm: drain the node and restart slurmd yourself",
                   "no restart is made: Slurm %u.%02u is running and %u.%02u is on disk",
                   running / 100, running % 100, on_disk / 100, on_disk % 100);
    else if (on_disk != BUILT_FOR)
        sg_problem(checkup, "built-for-another-release", PLUGIN_FILE, REBUILD,
                   "Slurm skips the plugin, and restarts may stop: slurmguard was built for Slurm "
                   "%u.%02u and %u.%02u is on disk",
                   BUILT_FOR / 100, BUILT_FOR % 100, on_disk / 100, on_disk % 100);
}

static void note_site(struct sg_checkup *checkup, const struct sg_site *site)
{
    if (site->reservation_scripts && checkup->settings.fence)
        sg_note(checkup, "reservation-scripts", site->conf,
                "have them pass over reservations named slurmguard-*",
                "the controller can run ResvProlog or ResvEpilog for the fence of each restart");
}

/* libslurm does not say which file it could not read. */
static const char *likely_conf(const struct sg_address *address)
{
    if (*address->conf)
        return address->conf;
    return access(USUAL_CONF, F_OK) == 0 ? USUAL_CONF : "slurm.conf";
}

/* `unit` is NULL if no slurmd runs. */
static void check_slurmd(struct sg_checkup *checkup, const struct sg_unit *unit)
{
    struct sg_error error = {""};
    struct slurmguard *guard = checkup->guard;
    struct sg_readiness ready;
    bool is_described =
        sg_slurmd_describe(guard, unit ? unit->name : NULL, &ready.slurmd, &ready.site, &error);

    if (is_described) {
        check_plugin(checkup, &ready.slurmd.address, ready.site.plugstack);
        note_site(checkup, &ready.site);
    } else {
        sg_problem(checkup, "slurm-config", likely_conf(&ready.slurmd.address),
                   "mend Slurm's configuration or installation", "no restart is made: %s",
                   error.text);
    }
    if (!unit)
        return;

    size_t problems = checkup->shown.problem_count;

    if (is_described)
        check_controller(checkup, &ready.slurmd.address);
    check_releases(checkup, unit, &ready.slurmd, is_described);
    /* Preflight would only meet the same again. */
    if (is_described && problems == checkup->shown.problem_count &&
        !(sg_preflight_unit(unit, &error) && sg_preflight_slurmd(guard, unit, &ready, &error)))
        sg_problem(checkup, "preflight", unit->file, "remove the cause",
                   "no restart is made, as slurmd might not come back: %s", error.text);
}

static void check_other_units(struct sg_checkup *checkup)
{
    struct sg_error error = {""};
    struct sg_unit unit;

    for (size_t i = 0; i < checkup->guarded.count; i++) {
        const char *name = checkup->guarded.at[i];

        if (sg_names_has(&checkup->slurmds.units, name) ||
            !sg_unit_read(checkup->guard, name, &unit, &error))
            continue;
        if (sg_equal(unit.load_state, "not-found") && sg_names_has(&checkup->settings.units, name))
            sg_note(checkup, "unknown-unit", checkup->guard->config_file,
                    "check the spelling, if this node should have it",
                    "the key units names %s, which this node does not have", name);
        else if (unit.state == SG_UNIT_RUNNING && !sg_preflight_unit(&unit, &error))
            sg_problem(checkup, "preflight", unit.file, "remove the cause",
                       "%s is not restarted: %s", name, error.text);
    }
}

void sg_check_slurm(struct sg_checkup *checkup)
{
    struct sg_error error = {""};
    struct sg_unit unit;

    if (checkup->slurmds.units.count == 0) {
        sg_problem(checkup, "no-slurmd", "slurmd.service",
                   "start slurmd, in a unit named slurmd, slurmd-* or slurmd@*",
                   "no such unit runs a slurmd, so there is none to guard or to check");
        check_slurmd(checkup, NULL);
    }
    for (size_t i = 0; i < checkup->slurmds.units.count; i++)
        if (sg_unit_read(checkup->guard, checkup->slurmds.units.at[i], &unit, &error))
            check_slurmd(checkup, &unit);
        else
            sg_problem(checkup, "preflight", checkup->slurmds.units.at[i], "run doctor again", "%s",
                       error.text);
    check_other_units(checkup);
}
