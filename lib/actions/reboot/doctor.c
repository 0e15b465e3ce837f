/* Reboots that would kill jobs, that nothing will make, or that could not be made. */
#include <glob.h>
#include <ini.h>
#include <string.h>
#include <unistd.h>

#include "actions/reboot/reboot.h"
#include "base/file.h"
#include "base/spawn.h"
#include "state/requests.h"

#define APT_KEY "Unattended-Upgrade::Automatic-Reboot"
#define DNF_FILE "/etc/dnf/automatic.conf"
#define KILLS_JOBS "%s reboots the node when an update calls for that, which kills its jobs."
#define INSTEAD                                                                                    \
    " To have slurmguard reboot the node when it is idle, set reboot = needed in the section "     \
    "[maintenance] of its configuration."
#define FROM_NODE                                                                                  \
    "Set RebootProgram=/usr/sbin/reboot on the controller and the nodes, and then run: scontrol "  \
    "reconfigure"
#define FROM_CONTROLLER                                                                            \
    "Set RebootProgram, on the controller and the nodes, to a program on the controller that "     \
    "reboots the nodes named in its argument, and then run: scontrol reconfigure"

/* The last that apt reads with a line for the key. */
static const char *find_apt_file(struct slurmguard *guard)
{
    const char *found = "/etc/apt/apt.conf.d";
    glob_t files;

    glob("/etc/apt/apt.conf.d/*", 0, NULL, &files);
    glob("/etc/apt/apt.conf", GLOB_APPEND, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *path = files.gl_pathv[i], *text = sg_file_load(guard, path, NULL);
        bool is_read = !strpbrk(sg_basename(path), ".~") || sg_ends_with(path, ".conf");
        struct sg_names lines = sg_split(guard, text && is_read ? text : "", "\n");

        SG_EACH (line, &lines) {
            const char *key = strcasestr(*line, "Automatic-Reboot");

            if (key && key < *line + strcspn(*line, "/#") && key[strlen("Automatic-Reboot")] != '-')
                found = sg_copy(guard, path);
        }
    }
    globfree(&files);
    return found;
}

static bool apt_reboots(struct slurmguard *guard)
{
    const char *as_boolean = APT_KEY "/b";
    struct sg_command command = {
        (const char *[]){"/usr/bin/apt-config", "shell", "reboots", as_boolean, NULL},
        (const char *[]){SG_SAFE_PATH, NULL}, 10 * SG_SEC};
    const char *output = NULL;

    return access("/usr/bin/unattended-upgrade", X_OK) == 0 &&
           sg_spawn(guard, &command, &output, NULL) == 0 && output && strstr(output, "'true'");
}

struct dnf_settings {
    bool reboots, waits_for_jobs;
};

static int read_dnf_key(void *data, const char *section, const char *key, const char *value)
{
    struct dnf_settings *dnf = data;

    if (sg_equal(section, "commands") && sg_equal(key, "reboot"))
        dnf->reboots = sg_starts_with(value, "when-");
    if (sg_equal(section, "commands") && sg_equal(key, "reboot_command"))
        dnf->waits_for_jobs = strstr(value, "scontrol") || strstr(value, "slurmguard");
    return 1;
}

/* True if automatic updates reboot the node. */
static bool check_updates(struct sg_checkup *checkup)
{
    struct dnf_settings dnf = {0};
    bool apt = apt_reboots(checkup->guard);

    if (apt)
        sg_problem(checkup, "automatic-reboot", find_apt_file(checkup->guard),
                   "Set " APT_KEY " to \"false\"." INSTEAD, KILLS_JOBS, "unattended-upgrades");
    ini_parse(DNF_FILE, read_dnf_key, &dnf);
    if (dnf.reboots && !dnf.waits_for_jobs)
        sg_problem(checkup, "automatic-reboot", DNF_FILE,
                   "Set reboot = never in the section [commands]." INSTEAD, KILLS_JOBS,
                   "dnf-automatic");
    return apt || dnf.reboots;
}

static void check_faults(struct sg_checkup *checkup, const struct sg_slurmd *slurmd)
{
    const struct {
        const char *id, *file, *remedy;
    } findings[SG_REBOOT_FAULT_COUNT] = {
        [SG_NO_REBOOT_PROGRAM] = {"reboot-program", slurmd->site.conf,
                                  slurmd->site.reboots_from_controller ? FROM_CONTROLLER
                                                                       : FROM_NODE},
        [SG_SHORT_RESUME_TIMEOUT] =
            {"resume-timeout", slurmd->site.conf,
             "Raise ResumeTimeout well above a shutdown and a boot, on the "
             "controller and the nodes, and then run: scontrol reconfigure"},
        [SG_NO_SCONTROL] = {"no-scontrol", "/usr/bin/scontrol", "Install Slurm's client programs."},
    };
    struct sg_error cause;

    for (enum sg_reboot_fault fault = 0; fault < SG_REBOOT_FAULT_COUNT; fault++)
        if (sg_has_reboot_fault(checkup->guard, slurmd, fault, &cause))
            sg_problem(checkup, findings[fault].id, findings[fault].file, findings[fault].remedy,
                       "slurmguard will not reboot the node: %s", cause.text);
}

static bool describe_slurmd(const struct sg_checkup *checkup, struct sg_slurmd *slurmd)
{
    return checkup->slurmds.count && sg_slurmd_describe(checkup->guard, NULL, slurmd, NULL);
}

static bool slurm_will_reboot(const struct sg_checkup *checkup)
{
    struct sg_slurmd slurmd;

    return describe_slurmd(checkup, &slurmd) && sg_slurmd_locate(checkup->guard, &slurmd, NULL) &&
           slurmd.node.pending == SG_PENDING_REBOOT;
}

static void note_need(struct sg_checkup *checkup, const char *reason)
{
    struct slurmguard *guard = checkup->guard;
    const char *why_not = sg_why_no_reboot(guard, false);

    if (!why_not && sg_unit_is_active(guard, SG_TIMER_UNIT))
        return;
    sg_note(checkup, "reboot-required", guard->config_file,
            checkup->settings->maintenance.reboots
                ? "Run: slurmguard request --reboot"
                : "Set reboot = needed in the section [maintenance], or run: slurmguard request "
                  "--reboot",
            "The node needs a reboot, but %s: %s", why_not ? why_not : "the hourly scan is off",
            reason);
}

static void check_need(struct sg_checkup *checkup)
{
    const struct sg_settings *settings = checkup->settings;
    const char *file = checkup->guard->config_file, *program = settings->maintenance.reboot_if;

    /* files.c reports that. */
    if (*program && access(program, X_OK) < 0)
        return;

    struct sg_reboot_need need = sg_find_reboot_need(checkup->guard);

    if (need.state == SG_REBOOT_UNKNOWN && settings->maintenance.reboots)
        sg_problem(checkup, "reboot-unknown", file, SG_REMOVE_CAUSE,
                   "slurmguard requests no reboot, because it %s", need.why);
    if (need.state == SG_NO_REBOOT || need.state == SG_REBOOT_UNKNOWN || slurm_will_reboot(checkup))
        return;
    if (need.state == SG_REBOOT_WAS_IN_VAIN && settings->maintenance.reboots)
        sg_problem(checkup, "reboot-in-vain", file,
                   "Find out why the reboot did not help; the boot loader may choose an old "
                   "kernel. Correct that, and then run: slurmguard request --reboot",
                   "The node needs a reboot for the same reason as before its last one, so "
                   "slurmguard makes no other: %s",
                   need.why);
    else
        note_need(checkup, need.why);
}

void sg_check_reboots(struct sg_checkup *checkup)
{
    struct sg_slurmd slurmd;
    bool updates_reboot = check_updates(checkup);
    bool is_requested = sg_load_request(checkup->guard, SG_REBOOT_NAME);

    checkup->expects_maintenance |= checkup->settings->maintenance.reboots;
    if ((is_requested || checkup->settings->maintenance.reboots) &&
        describe_slurmd(checkup, &slurmd))
        check_faults(checkup, &slurmd);
    if (!is_requested && !updates_reboot)
        check_need(checkup);
}
