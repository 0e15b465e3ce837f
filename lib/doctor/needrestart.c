/* Whether needrestart reaches our hooks, and whether anything at all notices a stale slurmd. */
#include "doctor/doctor.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/schema.h"
#include "base/spawn.h"
#include "setup/setup.h"

#define NEEDRESTART "/usr/sbin/needrestart"
#define MAIN_FILE SG_NEEDRESTART_DIR "/needrestart.conf"

#define MOVE_AWAY "Move this file away, and then run: slurmguard enable"
#define NO_NEW_HOOKS "a new slurmd unit or a new dependency gets no hook."

/* What needrestart-probe found, each with the file that last changed it. */
struct probe {
    const char *error, *error_file;
    const char *mode, *mode_file;
    const char *hook_dir, *hook_dir_file;
    const char *hidden, *hidden_file;
    const char *wiped, *wiped_file;
    bool reads_us; /* our drop-in */
};

#define WITH_FILE(name) SG_MEMBER(probe, SG_STRING, name), SG_MEMBER(probe, SG_STRING, name##_file)
static const struct sg_schema probe_schema =
    SG_SCHEMA(1, probe, WITH_FILE(error), WITH_FILE(mode), WITH_FILE(hook_dir), WITH_FILE(hidden),
              WITH_FILE(wiped), SG_MEMBER(probe, SG_BOOL, reads_us));

static bool run_probe(struct slurmguard *guard, const struct sg_daemons *slurmds,
                      struct probe *probe, struct sg_error *error)
{
    const char **argv = sg_allocate(guard, (2 * slurmds->count + 4) * sizeof(*argv)), *json;
    char program[PATH_MAX];

    if (!argv)
        return sg_fail(error, "out of memory");
    argv[0] = LIBEXEC_DIR "/needrestart-probe";
    /* The first slurmd that runs takes the place of the stock one. */
    argv[1] = "slurmd.service";
    argv[2] = "/usr/sbin/slurmd";
    for (size_t i = 0; i < slurmds->count; i++) {
        argv[2 * i + 1] = slurmds->at[i].unit;
        argv[2 * i + 2] =
            sg_process_program(slurmds->at[i].pid, program) ? sg_copy(guard, program) : "";
    }
    return sg_spawn(guard,
                    &(struct sg_command){argv, (const char *[]){SG_SAFE_PATH, NULL}, 20 * SG_SEC},
                    &json, error) == 0 &&
           (sg_decode(guard, &probe_schema, json, probe) ||
            sg_fail(error, "its answer is damaged"));
}

static bool has_drop_in(void)
{
    return sg_is_link_to(SG_NEEDRESTART_DROP_IN, SG_DROP_IN_FILE) &&
           access(SG_DROP_IN_FILE, R_OK) == 0;
}

static bool exists(const char *path)
{
    return faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

struct hooks {
    struct sg_names missing;   /* the units */
    const char *first_missing; /* the file */
    bool has_ours;
};

static void check_hook(struct sg_checkup *checkup, const char *unit, const char *name,
                       struct hooks *hooks)
{
    const char *path = sg_text(checkup->guard, SG_HOOK_DIR "/%s", name);

    if (sg_is_link_to(path, SG_HOOK)) {
        hooks->has_ours = true;
    } else if (exists(path)) {
        sg_problem(checkup, "hook-missing", path, MOVE_AWAY,
                   "This is not slurmguard's hook, so slurmguard does not learn when needrestart "
                   "wants to restart %s.",
                   unit);
    } else {
        if (hooks->missing.count == 0)
            hooks->first_missing = path;
        sg_names_add(checkup->guard, &hooks->missing, unit);
    }
}

static void check_hooks(struct sg_checkup *checkup, const struct sg_names *units)
{
    struct slurmguard *guard = checkup->guard;
    struct hooks hooks = {0};

    SG_EACH (unit, units) {
        check_hook(checkup, *unit, *unit, &hooks);
        check_hook(checkup, *unit, sg_label(guard, *unit), &hooks);
    }
    if (hooks.has_ours && access(SG_HOOK, X_OK) < 0)
        sg_problem(checkup, "hook-missing", SG_HOOK, "Reinstall slurmguard.",
                   "This hook cannot be run, so needrestart can restart guarded services while "
                   "jobs are running.");

    const char *missing = sg_enumerate(guard, &hooks.missing);

    /* The drop-in adds the hooks, so without it they have no cause of their own. */
    if (!has_drop_in())
        sg_problem(checkup, "hook-missing", SG_NEEDRESTART_DROP_IN,
                   exists(SG_NEEDRESTART_DROP_IN) ? MOVE_AWAY : SG_RUN_ENABLE,
                   "slurmguard's file is not in place here, so " NO_NEW_HOOKS "%s",
                   *missing ? sg_text(guard,
                                      " needrestart can already restart %s while jobs are running.",
                                      missing)
                            : "");
    else if (*missing)
        sg_problem(checkup, "hook-missing", hooks.first_missing, SG_RUN_ENABLE,
                   "A needrestart hook is missing for %s. Jobs are safe only if needrestart's next "
                   "run succeeds in adding it.",
                   missing);
}

static void check_rules(struct sg_checkup *checkup, const struct probe *probe)
{
    if (*probe->error)
        sg_problem(checkup, "needrestart-broken", probe->error_file, "Correct the file.",
                   "needrestart stops at a mistake in this file, and restarts nothing: %s",
                   probe->error);
    else if (!probe->reads_us && has_drop_in())
        sg_problem(checkup, "hook-missing", MAIN_FILE,
                   "Restore the lines of the packaged file that read conf.d.",
                   "needrestart does not read " SG_NEEDRESTART_DROP_IN ", so " NO_NEW_HOOKS);
    if (*probe->hook_dir && !sg_equal(probe->hook_dir, SG_HOOK_DIR))
        sg_problem(
            checkup, "hook-unreachable", probe->hook_dir_file, "Remove the setting restart_d.",
            "needrestart looks for hooks in %s, so it can restart slurmd while jobs are running.",
            probe->hook_dir);
    if (*probe->hidden)
        sg_problem(
            checkup, "needrestart-hides", probe->hidden_file,
            "Remove the rule. slurmguard protects the jobs without it.",
            "A rule in this file makes needrestart skip %s, so it never calls slurmguard's hook.",
            probe->hidden);
    if (*probe->wiped)
        sg_problem(
            checkup, "needrestart-wiped", probe->wiped_file,
            "Remove the assignment, or add keys in this form: $nrconf{override_rc}{qr(^name)} = 0;",
            "This file replaces all of override_rc. needrestart has lost its own exclusions, and "
            "can restart services such as dbus and systemd-logind.");
}

/* `obstacle` says why an unattended upgrade reaches no hook, or is NULL if it reaches one. */
static void check_scan(struct sg_checkup *checkup, const char *file, const char *obstacle)
{
    if (sg_unit_is_active(checkup->guard, SG_TIMER_UNIT))
        return;
    if (obstacle)
        sg_problem(checkup, "never-patched", file, SG_RUN_ENABLE,
                   "%s. The hourly scan is off, so nothing restarts a stale slurmd after an "
                   "unattended upgrade.",
                   obstacle);
    else
        sg_note(checkup, "needrestart-mode", file, SG_RUN_ENABLE,
                "needrestart restarts services automatically, but the hourly scan is off. Nothing "
                "notices a library that is replaced without apt.");
}

static const char *why_no_hook_is_reached(const struct probe *probe)
{
    if (sg_equal(probe->mode, "a"))
        return *probe->hidden ? "needrestart skips slurmd" : NULL;
    if (sg_equal(probe->mode, "l"))
        return "needrestart is in list mode, in which it restarts nothing";
    return "needrestart is in interactive mode, in which it restarts nothing without a terminal";
}

void sg_check_needrestart(struct sg_checkup *checkup)
{
    struct sg_names units = {0};
    struct sg_error error;
    struct probe probe;

    if (access(NEEDRESTART, X_OK) < 0) {
        check_scan(checkup, NEEDRESTART, "needrestart is not installed");
        return;
    }
    sg_names_add_all(checkup->guard, &units, &checkup->guarded.all);
    sg_names_add(checkup->guard, &units, "slurmd.service");
    check_hooks(checkup, &units);
    if (!run_probe(checkup->guard, &checkup->slurmds, &probe, &error)) {
        sg_problem(checkup, "needrestart-broken", MAIN_FILE, "To see why, run: needrestart -r l",
                   "doctor cannot read needrestart's settings: %s", error.text);
        return;
    }
    check_rules(checkup, &probe);
    if (!*probe.error)
        check_scan(checkup, probe.mode_file, why_no_hook_is_reached(&probe));
}
