/* Slurm's side: the plugin, the controller, and whether a restart would pass preflight. */
#include "doctor/doctor.h"

#include <unistd.h>

#include "slurm/slurm_version.h"

#include "runner/fence_watch.h"
#include "runner/leftovers.h"
#include "setup/setup.h"
#include "slurm/plugstack.h"
#include "slurm/preflight.h"
#include "state/progress.h"
#include "state/requests.h"

#define BUILT_FOR                                                                                  \
    ((unsigned)(SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER) * 100 +                                  \
                SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER)))
#define USUAL_CONF "/etc/slurm/slurm.conf"
#define REBUILD "Rebuild slurmguard against the Slurm of this node, and install it."

struct search {
    struct sg_checkup *checkup;
    const struct sg_slurmd *slurmd;
    const struct sg_next_slurmd *next; /* NULL if there is none to try the plugin in */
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
        sg_problem(search->checkup, "plugin-required", line->file,
                   "Change the word required to optional.",
                   "The plugin is listed as required. If it is ever missing, or built for another "
                   "release of Slurm, jobs fail and slurmd does not start.");
    if (search->next &&
        !sg_plugins_load(search->checkup->guard, search->slurmd, search->next,
                         &(struct sg_names){.count = 1, .at = (const char *[]){line->path}}, error))
        sg_problem(search->checkup, "plugin-unusable", line->path, REBUILD, "%s: %s",
                   line->kind == SG_PLUGSTACK_REQUIRED
                       ? "Every job fails, because Slurm cannot load the plugin"
                       : "Slurm skips the plugin, so slurmguard finds steps only by their sockets",
                   error->text);
    return true;
}

static void check_plugin(struct sg_checkup *checkup, const struct sg_slurmd *slurmd,
                         const struct sg_next_slurmd *next)
{
    const char *plugstack = slurmd->site.plugstack;
    struct search search = {checkup, slurmd, next, false};
    struct sg_error error;

    if (!sg_plugstack_walk(checkup->guard, plugstack, check_line, &search, &error))
        sg_problem(checkup, "plugin-unlisted", plugstack, "Correct the file.",
                   "slurmguard cannot tell whether the plugin is listed: %s", error.text);
    else if (!search.is_listed)
        sg_problem(checkup, "plugin-unlisted", plugstack,
                   sg_is_fetched(plugstack)
                       ? "Add this line to the controller's copy of the file: " SG_PLUGIN_LINE
                   : sg_plugin_line_has_place(checkup->guard)
                       ? SG_RUN_ENABLE ", or add this line: " SG_PLUGIN_LINE
                       : "Add this line to the file: " SG_PLUGIN_LINE,
                   "The plugin is not listed. slurmguard finds steps only by their sockets, and "
                   "cannot show their user or job name.");
}

static bool is_reserved_without_record(struct slurmguard *guard, const struct sg_address *address)
{
    struct sg_progress progress;
    uint64_t count = 0;

    if (!sg_count_reservations(guard, address, &count, NULL) || count == 0)
        return false;
    sg_progress_load(guard, &progress, NULL);
    return !progress.fence.may_exist && !progress.gap;
}

static void check_reservations(struct sg_checkup *checkup, const struct sg_address *address)
{
    struct slurmguard *guard = checkup->guard;

    /* Twice, as a restart may end between the count and the reading of its record. */
    for (int look = 0; look < 2; look++)
        if (!is_reserved_without_record(guard, address))
            return;
    sg_problem(checkup, "reservation-left", sg_text(guard, "%s/progress", guard->state_dir),
               "Check that slurmd works, and then run: slurmguard cancel",
               "slurmguard has reserved node %s, and has lost its record of that reservation.",
               address->node);
}

/* A task may be requested at any time, so it is worth a note also without other maintenance. */
static void check_maintenance(struct sg_checkup *checkup, const struct sg_address *address)
{
    const struct sg_settings *settings = checkup->settings;
    bool is_in_use = checkup->expects_maintenance;
    struct sg_requests requests = {0};
    struct sg_error error;
    enum sg_answer answer =
        sg_check_maintenance(checkup->guard, address, settings->maintenance.partitions, &error);

    sg_requests_list(checkup->guard, &requests, NULL);
    SG_EACH (request, &requests)
        is_in_use |= sg_is_maintenance(sg_kind_of(request->name));
    if (answer == SG_ANSWER_DENIED)
        (is_in_use ? sg_problem : sg_note)(
            checkup, "power-saving", address->conf,
            "Guarded packages get no update meanwhile, unless you set packages = none. Change "
            "slurm.conf so, and run: scontrol reconfigure",
            "slurmguard begins no task, upgrade or reboot, because %s.", error.text);
    else if (answer == SG_ANSWER_INVALID)
        sg_problem(checkup, "unknown-partition", checkup->guard->config_file,
                   "Correct the name, or remove it.",
                   "slurmguard begins no task, upgrade or reboot, because %s.", error.text);
}

static void check_controller(struct sg_checkup *checkup, struct sg_slurmd *slurmd)
{
    struct slurmguard *guard = checkup->guard;
    struct sg_error error;

    if (!sg_slurmd_locate(guard, slurmd, &error))
        sg_problem(checkup, "no-controller", slurmd->address.conf,
                   "Check that slurmctld and munge are running, and that scontrol ping works on "
                   "this node.",
                   "slurmguard restarts nothing until the controller tells it about this node: %s",
                   error.text);
    else if (checkup->settings->fence && !sg_check_right(guard, &slurmd->address, &error))
        sg_problem(checkup, "no-right-to-reserve", guard->config_file,
                   "Make root an operator in Slurm, or set fence = none.",
                   "slurmguard restarts nothing, because it cannot reserve this node: %s",
                   error.text);
    else {
        check_reservations(checkup, &slurmd->address);
        if (checkup->settings->fence)
            check_maintenance(checkup, &slurmd->address);
    }
}

/* False if they differ. */
static bool check_releases(struct sg_checkup *checkup, const struct sg_unit *unit,
                           const struct sg_slurmd *slurmd, unsigned on_disk)
{
    struct sg_slurmd_reply reply;
    unsigned running =
        *slurmd->address.node && sg_ask(checkup->guard, &slurmd->address, SG_PING_SLURMD,
                                        &slurmd->address, &reply, NULL) == SG_ANSWER_DONE
            ? sg_slurm_release(reply.version)
            : 0;

    if (running && running != on_disk)
        sg_problem(checkup, "release-on-disk", unit->program,
                   "To finish the upgrade of Slurm, drain the node and restart slurmd yourself.",
                   "slurmguard will not restart slurmd, because Slurm %u.%02u is running and "
                   "%u.%02u is on disk.",
                   running / 100, running % 100, on_disk / 100, on_disk % 100);
    else if (on_disk != BUILT_FOR)
        sg_problem(checkup, "built-for-another-release", PLUGIN_FILE, REBUILD,
                   "slurmguard was built for Slurm %u.%02u and %u.%02u is on disk. Slurm skips the "
                   "plugin, and slurmguard may be unable to restart slurmd.",
                   BUILT_FOR / 100, BUILT_FOR % 100, on_disk / 100, on_disk % 100);
    else
        return true;
    return false;
}

static void note_site(struct sg_checkup *checkup, const struct sg_site *site)
{
    if (site->reservation_scripts && checkup->settings->fence)
        sg_note(checkup, "reservation-scripts", site->conf,
                "Make these scripts ignore reservations named slurmguard-*. doctor cannot check "
                "that, so this note stays.",
                "slurmguard reserves the node for each restart, and the controller can run "
                "ResvProlog or ResvEpilog for that reservation.");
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
    struct slurmguard *guard = checkup->guard;
    size_t problems = checkup->problem_count;
    struct sg_next_slurmd next;
    struct sg_slurmd slurmd;
    struct sg_error error;
    bool is_described = sg_slurmd_describe(guard, unit ? unit->name : NULL, &slurmd, &error);

    if (!is_described)
        sg_problem(checkup, "slurm-config", likely_conf(&slurmd.address),
                   "Correct Slurm's configuration or installation.",
                   "slurmguard restarts nothing, because it cannot read Slurm's settings: %s",
                   error.text);
    else if (unit && *slurmd.address.node)
        check_controller(checkup, &slurmd);

    bool has_next = unit && sg_find_next_slurmd(guard, unit, &slurmd, &next, NULL) &&
                    check_releases(checkup, unit, &slurmd, next.release);

    /* Preflight would only meet the same again. */
    if (unit && problems == checkup->problem_count &&
        !(sg_preflight_unit(unit, &error) && sg_slurmd_reach(guard, &slurmd, &error) &&
          sg_preflight_slurmd(guard, unit, &slurmd, &error)))
        sg_problem(checkup, "preflight", unit->file, SG_REMOVE_CAUSE,
                   "slurmguard will not restart slurmd, because it might not start again: %s",
                   error.text);
    if (is_described) {
        check_plugin(checkup, &slurmd, has_next ? &next : NULL);
        note_site(checkup, &slurmd.site);
    }
}

void sg_check_slurm(struct sg_checkup *checkup)
{
    struct sg_error error;
    struct sg_unit unit;

    if (checkup->slurmds.count == 0) {
        sg_problem(checkup, "no-slurmd", "slurmd.service",
                   "Start slurmd as a systemd service. If this host is not to run jobs, disable "
                   "that service.",
                   "No systemd service is running slurmd, so there is none to guard or to check.");
        check_slurmd(checkup, NULL);
    }
    SG_EACH (slurmd, &checkup->slurmds)
        if (sg_unit_read(checkup->guard, slurmd->unit, &unit, &error))
            check_slurmd(checkup, &unit);
        else
            sg_problem(checkup, "preflight", slurmd->unit, "Run: slurmguard doctor",
                       "doctor could not check %s: %s", slurmd->unit, error.text);
}
