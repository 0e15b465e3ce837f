/*
 * Listing the plugin in a file of our own: inside a folder that plugstack.conf includes, or as
 * plugstack.conf itself where there is none.
 */
#include "setup/setup.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <syslog.h>
#include <unistd.h>

#include "base/file.h"
#include "slurm/plugstack.h"
#include "slurm/slurmd.h"

#define OUR_FILE "slurmguard.conf"
#define MARK "# Written by slurmguard enable, removed by slurmguard disable.\n"

struct survey {
    struct slurmguard *guard;
    bool is_guess; /* Slurm's configuration could not be read */
    const char *plugstack;
    const char *hindrance; /* why there is no place */
    const char *place;     /* where a file of ours would be read, or "" */
    const char *listed_in; /* a file that lists the plugin, or "" */
};

/* One node's file there would be read by every node, also those without the plugin. */
static bool is_shared(const char *path)
{
    static const uint32_t network_file_systems[] = {
        0x6969,     /* NFS */
        0xff534d42, /* CIFS */
        0xfe534d42, /* SMB2 */
        0x0bd00bd0, /* Lustre */
        0x47504653, /* GPFS */
        0x19830326, /* BeeGFS */
        0x00c36400, /* Ceph */
        0x18031977, /* Weka */
        0xaad7aaea, /* PanFS */
        0x5346414f, /* OpenAFS */
        0x6b414653, /* kAFS */
        0x01021997, /* 9P */
        0x01161970, /* GFS2 */
        0x7461636f, /* OCFS2 */
        0x65735546, /* FUSE: GlusterFS, CephFS, sshfs and others */
    };
    struct statfs filesystem;
    char nearest[PATH_MAX];

    if (!SG_COPY(nearest, path))
        return false;
    while (statfs(nearest, &filesystem) < 0) {
        char *slash = strrchr(nearest, '/');

        if (!slash)
            return false;
        *slash = '\0';
    }
    for (size_t i = 0; i < SG_COUNT(network_file_systems); i++)
        if ((uint32_t)filesystem.f_type == network_file_systems[i])
            return true;
    return false;
}

bool sg_is_fetched(const char *path)
{
    return strstr(path, "/conf-cache/") || sg_starts_with(path, "/run/slurm/conf/");
}

/* Once the site has added a line, the file is the site's. */
static bool is_ours(struct slurmguard *guard, const char *path)
{
    const char *text = sg_file_load(guard, path, NULL);

    if (!text || !sg_starts_with(text, MARK))
        return false;

    const char *end = strchr(text + strlen(MARK), '\n');

    return !end || !end[1];
}

static bool is_free(struct slurmguard *guard, const char *path)
{
    return (lstat(path, &(struct stat){0}) < 0 && errno == ENOENT) || is_ours(guard, path);
}

static bool take_line(const struct sg_plugstack_line *line, void *data, struct sg_error *error)
{
    struct survey *survey = data;
    const char *name = sg_basename(line->path);
    const char *folder = sg_text(survey->guard, "%.*s", (int)(name - line->path), line->path);

    (void)error;
    if (line->kind != SG_PLUGSTACK_INCLUDE) {
        if (sg_equal(name, sg_basename(PLUGIN_FILE)))
            survey->listed_in = sg_copy(survey->guard, line->file);
    } else if (!*survey->place && fnmatch(name, OUR_FILE, 0) == 0 && !strpbrk(folder, "*?[") &&
               !is_shared(folder) && !sg_is_fetched(folder)) {
        survey->place = sg_text(survey->guard, "%s" OUR_FILE, folder);
    }
    return true;
}

static void survey_plugstack(struct slurmguard *guard, struct survey *survey)
{
    struct sg_error error;
    struct sg_slurmd slurmd;

    /* An image may have no slurm.conf yet. */
    *survey =
        (struct survey){guard, !sg_slurmd_describe(guard, NULL, &slurmd, &error), "", "", "", ""};
    survey->plugstack = survey->is_guess ? "/etc/slurm/plugstack.conf" : slurmd.site.plugstack;
    survey->hindrance = survey->is_guess ? sg_copy(guard, error.text)
                        : sg_is_fetched(survey->plugstack)
                            ? "Slurm's configuration comes from the controller"
                            : "plugstack.conf includes no folder of this node's own";
    sg_plugstack_walk(guard, survey->plugstack, take_line, survey, NULL);
    if (!survey->is_guess && is_shared(survey->plugstack)) {
        survey->place = "";
        survey->hindrance = "Slurm's configuration is on a network file system";
    } else if (!survey->is_guess && !slurmd.site.serves_its_files &&
               is_free(guard, survey->plugstack)) {
        /* A configless cluster would hand the file to every host, also those without the plugin. */
        survey->place = survey->plugstack;
    }
}

bool sg_plugin_line_has_place(struct slurmguard *guard)
{
    struct survey survey;

    survey_plugstack(guard, &survey);
    return *survey.place && is_free(guard, survey.place);
}

/* By the time of `disable`, Slurm's configuration may no longer lead to our file. */
static const char *locate_memo(struct slurmguard *guard)
{
    return sg_text(guard, "%s/plugstack-file", guard->state_dir);
}

static bool write_our_file(struct slurmguard *guard, const char *path, struct sg_error *error)
{
    const char *folder = sg_text(guard, "%.*s", (int)(sg_basename(path) - path), path);

    if (!is_free(guard, path))
        return sg_fail(error, "%s is the site's own", path);
    /* Users' srun reads it too, whatever our umask. */
    if (mkdir(folder, 0755) == 0)
        chmod(folder, 0755);
    if (!sg_file_store(path, MARK SG_PLUGIN_LINE "\n", 0644))
        return sg_fail(error, "%s cannot be written: %s", path, strerror(errno));
    sg_file_store(locate_memo(guard), path, 0600);
    return true;
}

void sg_plugin_line_add(struct slurmguard *guard)
{
    struct sg_error error;
    struct survey survey;

    survey_plugstack(guard, &survey);
    if (*survey.listed_in &&
        !(sg_equal(survey.listed_in, survey.place) && is_ours(guard, survey.place)))
        return;
    if (*survey.place) {
        if (write_our_file(guard, survey.place, &error) || *survey.listed_in)
            return;
        survey.hindrance = error.text;
    }
    sg_tell(guard, LOG_NOTICE,
            "the plugin is not listed, so jobs are guarded but have no user or name in status: %s",
            survey.hindrance);
    if (survey.is_guess)
        sg_tell(guard, LOG_NOTICE, "run slurmguard enable again once slurmd runs");
    else
        sg_tell(guard, LOG_NOTICE, "add this line to %s: " SG_PLUGIN_LINE,
                sg_is_fetched(survey.plugstack) ? "the controller's plugstack.conf"
                                                : survey.plugstack);
}

static bool remove_our_file(struct slurmguard *guard, const char *path, struct sg_error *error)
{
    return !is_ours(guard, path) || is_shared(path) || sg_file_remove(path) ||
           sg_fail(error, "cannot remove %s: %s", path, strerror(errno));
}

bool sg_plugin_line_remove(struct slurmguard *guard, struct sg_error *error)
{
    const char *memo = locate_memo(guard), *path = sg_file_load(guard, memo, NULL);
    struct survey survey;

    if (path && !remove_our_file(guard, path, error))
        return false;
    sg_file_remove(memo);
    survey_plugstack(guard, &survey);
    if (!remove_our_file(guard, survey.listed_in, error))
        return false;
    if (access(survey.listed_in, F_OK) == 0)
        sg_tell(
            guard, LOG_NOTICE, "once no node needs it, remove this line from %s: " SG_PLUGIN_LINE,
            sg_is_fetched(survey.listed_in) ? "the controller's plugstack.conf" : survey.listed_in);
    return true;
}
