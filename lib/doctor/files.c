/* Our own folders, and the files that the configuration names. */
#include "doctor/doctor.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "setup/setup.h"
#include "state/store.h"
#include "witness/witness.h"

#define WRITING (S_IWGRP | S_IWOTH)
#define OPENING (WRITING | S_IRGRP | S_IROTH)

/* A missing file is safe. */
static void check_owner(struct sg_checkup *checkup, const char *id, const char *path,
                        mode_t forbidden, const char *effect)
{
    struct stat file;

    if (stat(path, &file) < 0 || (file.st_uid == 0 && !(file.st_mode & forbidden)))
        return;

    const char *remedy = sg_text(checkup->guard, "Run: chown root '%s' && chmod go-%s '%s'", path,
                                 forbidden == OPENING ? "rw" : "w", path);

    sg_problem(checkup, id, path, remedy,
               "Its owner is user %u and its mode is %04o, so users other than root can %s.",
               file.st_uid, file.st_mode & 07777, effect);
}

static const char *folder_of(struct slurmguard *guard, const char *path)
{
    int length = (int)(sg_basename(path) - path);

    return sg_text(guard, "%.*s", length > 1 ? length - 1 : length, path);
}

static void check_writable(struct sg_checkup *checkup, const char *folder, int error,
                           const char *effect)
{
    if (error)
        sg_problem(checkup, "state-unwritable", folder,
                   error == ENOENT   ? SG_RUN_ENABLE
                   : error == ENOSPC ? "Make room on its file system."
                                     : "Make the folder writable.",
                   "%s, because this folder cannot be written: %s", effect, strerror(error));
}

static void check_state(struct sg_checkup *checkup)
{
    struct slurmguard *guard = checkup->guard;
    int error = sg_folder_write_error(guard->state_dir);

    check_writable(checkup, guard->run_dir, sg_folder_write_error(guard->run_dir),
                   "Steps are not recorded");
    /* This one is made when it is needed. */
    check_writable(checkup, guard->state_dir, error == ENOENT ? 0 : error,
                   "slurmguard restarts nothing");
    check_owner(checkup, "state-unsafe", guard->run_dir, WRITING,
                "make the node look busy, and request or cancel restarts");
    check_owner(checkup, "state-unsafe", guard->state_dir, WRITING,
                "pause restarts, or make one look unfinished");
    check_owner(checkup, "state-unsafe", sg_text(guard, "%s/" SG_REQUESTS_FOLDER, guard->run_dir),
                WRITING, "request or cancel restarts");
    check_owner(checkup, "state-unsafe", sg_text(guard, "%s/" SG_TABLE_NAME, guard->run_dir),
                OPENING, "lock the step table");
}

static void check_program(struct sg_checkup *checkup, const char *key, const char *program,
                          const char *effect)
{
    const char *folder = folder_of(checkup->guard, program);
    struct stat file;
    int error = stat(program, &file) < 0                       ? errno
                : S_ISREG(file.st_mode) && file.st_mode & 0111 ? 0
                                                               : EACCES;

    if (error)
        sg_problem(checkup, key, program,
                   sg_text(checkup->guard, "Put a program there, or change the key %s.", key),
                   "%s, because this program cannot be run: %s", effect, strerror(error));
    else
        check_owner(checkup, "config-unsafe", program, WRITING, "change a program that root runs");

    /* In a sticky folder others cannot replace a file of root's. */
    if (stat(folder, &file) == 0)
        check_owner(checkup, "config-unsafe", folder,
                    file.st_mode & S_ISVTX && !error ? 0 : WRITING,
                    "replace a program that root runs");
}

static void check_metrics_file(struct sg_checkup *checkup, const char *path)
{
    const char *folder = folder_of(checkup->guard, path);
    int error = sg_folder_write_error(folder);

    if (error)
        sg_problem(checkup, "metrics-file", folder,
                   "Make this a writable folder, or change the key metrics_file.",
                   "No metrics are written, because this folder cannot be written: %s",
                   strerror(error));
    else if (sg_sandbox_protects(checkup->guard, SG_RUNNER_UNIT, folder) ||
             sg_sandbox_protects(checkup->guard, SG_SCAN_UNIT, folder))
        sg_problem(checkup, "metrics-file", folder,
                   "Use a folder under /var, or add this one to ReadWritePaths= of " SG_RUNNER_UNIT
                   " and " SG_SCAN_UNIT ".",
                   "The metrics are not updated, because ProtectSystem= makes the folder read-only "
                   "for slurmguard's services.");
    if (!sg_unit_is_active(checkup->guard, SG_TIMER_UNIT))
        sg_note(
            checkup, "metrics-without-scan", path, SG_RUN_ENABLE,
            "The hourly scan is off, so the metrics are updated only while a restart is pending.");
}

void sg_check_files(struct sg_checkup *checkup)
{
    struct slurmguard *guard = checkup->guard;
    struct sg_report verdict;

    check_state(checkup);
    check_owner(checkup, "config-unsafe", guard->config_file, WRITING,
                "name a program for root to run");
    if (*checkup->settings->notify)
        check_program(checkup, "notify", checkup->settings->notify, "No notice is sent");
    if (*checkup->settings->verify)
        check_program(checkup, "verify", checkup->settings->verify,
                      "Each restart would fail and leave the node closed to jobs");
    if (*checkup->settings->maintenance.reboot_if)
        check_program(checkup, "reboot_if", checkup->settings->maintenance.reboot_if,
                      "slurmguard cannot tell whether a reboot is needed");
    if (*checkup->settings->maintenance.soak_check)
        check_program(checkup, "soak_check", checkup->settings->maintenance.soak_check,
                      "Each trial on this node would fail");
    if (*checkup->settings->metrics_file)
        check_metrics_file(checkup, checkup->settings->metrics_file);
    sg_look(guard, 0, &verdict, NULL);
    if (verdict.verdict == SLURMGUARD_UNKNOWN)
        sg_problem(
            checkup, "witness", guard->run_dir, SG_REMOVE_CAUSE,
            "slurmguard restarts nothing, because it cannot tell whether jobs are running: %s",
            verdict.reason);
}
