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

static void check_hook(struct sg_checkup *checkup, const char *path, bool will_be_added)
{
    bool is_ours = sg_is_link_to(path, SG_HOOK);

    if (is_ours && access(path, X_OK) == 0)
        return;
    if (faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0 && !is_ours)
        sg_problem(checkup, "hook-missing", path, "move it away, then " SG_RUN_ENABLE,
                   "this is not slurmguard's hook, so needrestart files no request");
    else if (is_ours)
        sg_problem(checkup, "hook-missing", path, "reinstall slurmguard",
                   SG_HOOK " cannot be run, so needrestart can restart the unit under jobs");
    else
        sg_problem(checkup, "hook-missing", path, SG_RUN_ENABLE, "the hook is missing%s",
                   will_be_added ? ", and protection depends on needrestart's next run adding it"
                                 : ", so needrestart can restart the unit under jobs");
}

static bool has_drop_in(void)
{
    return sg_is_link_to(SG_NEEDRESTART_DROP_IN, SG_DROP_IN_FILE) &&
           access(SG_DROP_IN_FILE, R_OK) == 0;
}

static void check_hooks(struct sg_checkup *checkup, const struct sg_names *units)
{
    struct slurmguard *guard = checkup->guard;
    bool will_be_added = has_drop_in();

    if (!will_be_added)
        sg_problem(
            checkup, "hook-missing", SG_NEEDRESTART_DROP_IN,
            access(SG_NEEDRESTART_DROP_IN, F_OK) == 0 ? "move it away, then " SG_RUN_ENABLE
                                                      : SG_RUN_ENABLE,
            "without slurmguard's drop-in a new slurmd unit, or a new dependency, gets no hook");
    SG_EACH (unit, units) {
        check_hook(checkup, sg_text(guard, SG_HOOK_DIR "/%s", *unit), will_be_added);
        check_hook(checkup, sg_text(guard, SG_HOOK_DIR "/%s", sg_label(guard, *unit)),
                   will_be_added);
    }
}

static void check_rules(struct sg_checkup *checkup, const struct probe *probe)
{
    if (*probe->error)
        sg_problem(checkup, "needrestart-broken", probe->error_file, "correct the file",
                   "needrestart stops at a mistake, and restarts nothing: %s", probe->error);
    else if (!probe->reads_us && has_drop_in())
        sg_problem(checkup, "hook-missing", MAIN_FILE,
                   "restore the lines of the packaged file that read conf.d",
                   "needrestart does not read " SG_NEEDRESTART_DROP_IN
                   ", so a new slurmd unit, or a new dependency, gets no hook");
    if (*probe->hook_dir && !sg_equal(probe->hook_dir, SG_HOOK_DIR))
        sg_problem(checkup, "hook-unreachable", probe->hook_dir_file,
                   "remove the restart_d setting",
                   "needrestart looks for hooks in %s, so it can restart slurmd under running jobs",
                   probe->hook_dir);
    if (*probe->hidden)
        sg_problem(checkup, "needrestart-hides", probe->hidden_file,
                   "remove the rule; slurmguard does what it was for",
                   "needrestart passes over %s and never calls its hook", probe->hidden);
    if (*probe->wiped)
        sg_problem(checkup, "needrestart-wiped", probe->wiped_file,
                   "remove the assignment, or add keys: $nrconf{override_rc}{qr(^name)} = 0;",
                   "it replaces override_rc, so needrestart has lost its own exclusions and "
                   "can restart services such as dbus and systemd-logind");
}

static void check_trigger(struct sg_checkup *checkup, const char *file, const char *state,
                          bool calls_hooks)
{
    bool scans = sg_unit_is_active(checkup->guard, SG_TIMER_UNIT);

    if (!calls_hooks && !scans)
        sg_problem(checkup, "never-patched", file, SG_RUN_ENABLE,
                   "an unattended upgrade reaches no hook and the scan is off, so nothing asks "
                   "for a stale slurmd's restart");
    sg_note(checkup, "needrestart-mode", file, "none needed", "%s%s", state,
            !scans        ? "; the hourly scan is off"
            : calls_hooks ? ""
                          : "; the hourly scan finds a stale slurmd");
}

void sg_check_needrestart(struct sg_checkup *checkup)
{
    struct sg_names units = {0};
    struct sg_error error;
    struct probe probe;

    if (access(NEEDRESTART, X_OK) < 0) {
        check_trigger(checkup, NEEDRESTART, "needrestart is not installed", false);
        return;
    }
    sg_names_add_all(checkup->guard, &units, &checkup->guarded.all);
    sg_names_add(checkup->guard, &units, "slurmd.service");
    check_hooks(checkup, &units);
    if (!run_probe(checkup->guard, &checkup->slurmds, &probe, &error)) {
        sg_problem(checkup, "needrestart-broken", MAIN_FILE, "run needrestart -r l to see why",
                   "cannot read needrestart's settings: %s", error.text);
        return;
    }
    check_rules(checkup, &probe);
    if (*probe.error)
        return;

    bool automatic = sg_equal(probe.mode, "a");

    check_trigger(checkup, probe.mode_file,
                  automatic                   ? "needrestart is in automatic mode"
                  : sg_equal(probe.mode, "l") ? "needrestart is in list mode, which calls no hook"
                                              : "needrestart is in interactive mode, which may "
                                                "call no hook without a terminal",
                  automatic && !*probe.hidden);
}
