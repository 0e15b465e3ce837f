/* Slurm's configuration and plugins as they are on disk: what a new slurmd would meet. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "controller/operations.h"

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* In slurmd's own order. */
static const char *find_node_name(const char *host)
{
    const char *name = slurm_conf_get_nodename(host);

    if (!name)
        name = slurm_conf_get_aliased_nodename();
    return name ? name : or_empty(slurm_conf_get_nodename("localhost"));
}

/*
 * A configless slurmd's /run/slurm/conf is a link that goes when slurmd stops; its target stays.
 * Any other path is kept as given, because Slurm looks for further files beside it.
 */
static void lasting_path(const char *path, char lasting[PATH_MAX])
{
    if (!sg_starts_with(path, "/run/slurm/conf/") || !realpath(path, lasting))
        sg_format(lasting, PATH_MAX, "%s", path);
}

int describe_site(char *node, char **arguments)
{
    const slurm_conf_t *conf = configuration();
    struct sg_site site = {
        .reservation_scripts = conf->resv_prolog || conf->resv_epilog,
        .return_to_service = conf->ret2service,
        .slurmd_timeout = conf->slurmd_timeout,
    };
    char host[HOST_NAME_MAX + 1] = "";

    (void)arguments;
    gethostname(host, sizeof(host) - 1);
    host[strcspn(host, ".")] = '\0';
    SG_COPY(site.node, *node ? node : find_node_name(host));
    lasting_path(or_empty(conf->slurm_conf), site.conf);
    SG_COPY(site.plugstack,
            conf->plugstack ? conf->plugstack : slurm_get_extra_conf_path("plugstack.conf"));
    SG_COPY(site.plugin_dirs, or_empty(conf->plugindir));
    SG_COPY(site.spool_dir, slurm_conf_expand_slurmd_path(conf->slurmd_spooldir, site.node, host));
    SG_COPY(site.auth, or_empty(conf->authtype));
    return answer(&sg_site_schema, &site);
}

static bool find_in_plugin_dirs(const char *file, char path[PATH_MAX])
{
    char dirs[PATH_MAX];

    SG_COPY(dirs, or_empty(configuration()->plugindir));
    for (char *rest = dirs, *dir; (dir = strsep(&rest, ":"));)
        if (sg_format(path, PATH_MAX, "%s/%s", dir, file) && access(path, F_OK) == 0)
            return true;
    return false;
}

/*
 * A plugin may use symbols that only slurmd has. The loader looks for those last, so that failure
 * still shows that the file and its libraries are sound.
 */
static int check_loads(const char *path)
{
    void *plugin = dlopen(path, RTLD_LAZY);

    if (!plugin) {
        const char *error = or_empty(dlerror());

        return strstr(error, "undefined symbol")
                   ? SG_ANSWER_DONE
                   : complain(EXIT_FAILURE, "the plugin %s does not load: %s", path, error);
    }

    const unsigned *version = dlsym(plugin, "plugin_version");

    if (!version || !dlsym(plugin, "plugin_type"))
        return complain(EXIT_FAILURE, "%s is not a Slurm plugin", path);
    if (*version >> 8 != SLURM_VERSION_NUMBER >> 8)
        return complain(EXIT_FAILURE, "the plugin %s was built for Slurm %u.%02u, not %d.%02d",
                        path, SLURM_VERSION_MAJOR(*version), SLURM_VERSION_MINOR(*version),
                        SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER),
                        SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER));
    return SG_ANSWER_DONE;
}

/* `list` is a setting such as "task/affinity,cgroup". */
static int check_setting(const char *kind, const char *list)
{
    char names[PATH_MAX], file[PATH_MAX], path[PATH_MAX];
    int status = SG_ANSWER_DONE;

    SG_COPY(names, or_empty(list));
    for (char *rest = names, *name; !status && (name = strtok_r(rest, ", ", &rest));) {
        /* Newer releases have no file for "none". */
        if (sg_equal(sg_basename(name), "none"))
            continue;
        SG_FORMAT(file, "%s_%s.so", kind, sg_basename(name));
        status = find_in_plugin_dirs(file, path)
                     ? check_loads(path)
                     : complain(EXIT_FAILURE, "the plugin %s is not in %s", file,
                                configuration()->plugindir);
    }
    return status;
}

int check_site(char *node, char **arguments)
{
    const slurm_conf_t *conf = configuration();
    const char *const settings[][2] = {
        {"proctrack", conf->proctrack_type},
        {"task", conf->task_plugin},
        {"jobacct_gather", conf->job_acct_gather_type},
        {"acct_gather_energy", conf->acct_gather_energy_type},
        {"acct_gather_filesystem", conf->acct_gather_filesystem_type},
        {"acct_gather_interconnect", conf->acct_gather_interconnect_type},
        {"acct_gather_profile", conf->acct_gather_profile_type},
        {"node_features", conf->node_features_plugins},
        {"prep", conf->prep_plugins},
        {"select", conf->select_type},
        {"switch", conf->switch_type},
    };
    bool dynamic = number_argument(arguments[0]);
    int status = SG_ANSWER_DONE;

    if (!dynamic && !slurm_conf_get_hostname(node))
        return complain(EXIT_FAILURE, "%s defines no node %s", conf->slurm_conf, node);
    /* This exits, with the cause, on a mistake in cgroup.conf. */
    slurm_cgroup_conf_init();
    for (size_t i = 0; !status && i < SG_COUNT(settings); i++)
        status = check_setting(settings[i][0], settings[i][1]);
    return status ? status : check_devices(node);
}

int check_plugin(char *node, char **arguments)
{
    const char *file = arguments[0];
    char path[PATH_MAX];

    (void)node;
    /* It has the spank_* functions, without which a plugin's release could not be read. */
    if (find_in_plugin_dirs("libslurmfull.so", path))
        dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
    return check_loads(*file != '/' && find_in_plugin_dirs(file, path) ? path : file);
}
