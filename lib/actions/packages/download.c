#include "actions/packages/download.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "state/requests.h"
#include "witness/witness.h"

#define TIMEOUT (2 * SG_HOUR)

/* The program "packages" writes these. */
#define DOWNLOADED "/var/cache/slurmguard/update/changes"
#define REFUSAL_MARKER "/var/cache/slurmguard/refused"
#define INSTALLED "/var/cache/slurmguard/installed"

static const char *output_file(struct slurmguard *guard)
{
    return sg_text(guard, "%s/download", guard->run_dir);
}

/* A newer version does not take the place of one that is awaited, so it is barred with it. */
static struct sg_names find_bars(struct slurmguard *guard)
{
    struct sg_versions offered = sg_load_packages(guard, DOWNLOADED).offered;
    struct sg_names bars = {0};

    SG_EACH (version, &offered) {
        const char *word = version->identity.at[0];

        if (sg_is_any_barred(guard, &(struct sg_versions){.count = 1, .at = version},
                             &(struct sg_wait){0}))
            sg_names_add(guard, &bars,
                         sg_is_awaited(guard, version)
                             ? sg_text(guard, "%.*s", (int)strcspn(word, "="), word)
                             : word);
    }
    return bars;
}

static bool has_awaited_version(struct slurmguard *guard)
{
    struct sg_versions offered = sg_load_packages(guard, DOWNLOADED).offered;

    SG_EACH (version, &offered)
        if (sg_is_awaited(guard, version))
            return true;
    return false;
}

static bool differ(struct slurmguard *guard, struct sg_names one, struct sg_names other)
{
    return !sg_equal(sg_join(guard, &one, " "), sg_join(guard, &other, " "));
}

bool sg_download_start(struct slurmguard *guard, const struct sg_settings *settings,
                       struct sg_error *error)
{
    struct sg_names bars = find_bars(guard);
    struct sg_command command =
        sg_download_command(guard, settings, has_awaited_version(guard), &bars);

    command.timeout = TIMEOUT;
    sg_file_remove(output_file(guard));
    return sg_task_unit_start(guard, SG_DOWNLOAD_UNIT, &command, output_file(guard), error);
}

/* While dpkg or rpm is still at work, another look would only find it unfinished. */
static bool has_database_changed(struct slurmguard *guard, const struct sg_packages_answer *answer)
{
    struct stat file;

    return answer->database.path && stat(answer->database.path, &file) == 0 &&
           !sg_equal(answer->database.time,
                     sg_text(guard, "%lld.%09ld", (long long)file.st_mtim.tv_sec,
                             file.st_mtim.tv_nsec)) &&
           !sg_upgrade_under_way(&(pid_t){0}, NULL);
}

static bool is_reboot_requested_since(struct slurmguard *guard, sg_usec time)
{
    const struct sg_request *reboot = sg_load_request(guard, SG_REBOOT_NAME);

    return reboot && !reboot->if_stale && reboot->last_at >= time;
}

static bool have_settings_changed_since(struct slurmguard *guard, sg_usec time)
{
    struct stat file;

    return stat(guard->config_file, &file) == 0 && file.st_ctime >= sg_wall_time_of(time) &&
           file.st_ctime <= sg_wall_seconds();
}

/* A reboot or other settings may let through what was kept back. */
static bool is_outdated(struct slurmguard *guard, const struct sg_task_unit *unit,
                        const struct sg_packages_answer *answer)
{
    /* A download of release 1.2 has no such line, and names no versions for the trial. */
    if (answer->changes.count && !answer->database.path)
        return true;
    return has_database_changed(guard, answer) ||
           (unit->status == 0 && differ(guard, find_bars(guard), answer->bars)) ||
           (answer->database.path &&
            differ(guard, sg_rejected_packages(guard), answer->rejected)) ||
           (answer->kept_back.count && is_reboot_requested_since(guard, unit->started_at)) ||
           (unit->status == SG_PACKAGES_REFUSED &&
            have_settings_changed_since(guard, unit->started_at));
}

bool sg_download_read(struct slurmguard *guard, struct sg_download *download,
                      struct sg_error *error)
{
    if (!sg_task_unit_read(guard, SG_DOWNLOAD_UNIT, &download->unit, error))
        return false;

    struct sg_packages_answer answer = sg_load_packages(guard, output_file(guard));
    bool has_ended = download->unit.state == SG_TASK_ENDED;

    download->no_way_back = answer.no_way_back;
    download->is_outdated = has_ended && is_outdated(guard, &download->unit, &answer);
    if (has_ended)
        download->line = download->unit.status < 0 ? "the download did not finish" : answer.line;
    else if (download->unit.state == SG_TASK_RUNNING && answer.changes.count)
        download->line = "the packages are being downloaded";
    else
        download->line = SG_LOOKING_FOR_UPDATES;
    return true;
}

void sg_download_forget(struct slurmguard *guard)
{
    sg_task_unit_remove(guard, SG_DOWNLOAD_UNIT);
}

struct sg_packages_answer sg_last_download(struct slurmguard *guard)
{
    return sg_load_packages(guard, DOWNLOADED);
}

struct sg_packages_answer sg_last_installation(struct slurmguard *guard)
{
    return sg_load_packages(guard, INSTALLED);
}

bool sg_download_was_refused(void)
{
    return access(REFUSAL_MARKER, F_OK) == 0;
}

struct sg_names sg_installed_changes(struct slurmguard *guard)
{
    struct sg_packages_answer installation = sg_last_installation(guard);
    struct sg_names lines = {0};

    SG_EACH (change, &installation.changes)
        sg_names_add(guard, &lines,
                     sg_text(guard, "%s %s %s", change->name, change->from, change->to));
    return lines;
}

const char *sg_name_upgraded(struct slurmguard *guard, const struct sg_names *changes)
{
    const char *names = "";

    SG_EACH (change, changes)
        if (!sg_equal(sg_column(*change, 2), SG_NO_VERSION))
            names = sg_text(guard, "%s %.*s", *names ? names : ":", (int)strcspn(*change, " "),
                            *change);
    return names;
}
