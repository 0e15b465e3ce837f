/* Slurm's configuration as it is on disk: what a new slurmd would meet. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "helper/operations.h"

/*
 * A configless slurmd's /run/slurm/conf is a link that goes when slurmd stops; its target stays.
 * Any other path is kept as given, because Slurm looks for further files beside it.
 */
static const char *lasting_path(const char *path)
{
    const char *target =
        path && sg_starts_with(path, "/run/slurm/conf/") ? realpath(path, NULL) : NULL;

    return target ? target : path;
}

/* `setting` is a list such as "task/affinity,cgroup". */
static void add_plugins(struct slurmguard *memory, struct sg_names *files, const char *kind,
                        const char *setting)
{
    struct sg_names names = sg_split(memory, setting ? setting : "", ", ");

    SG_EACH (name, &names)
        /* Newer releases have no file for "none", and cred/slurm is part of auth/slurm. */
        if (!sg_equal(sg_basename(*name), "none") &&
            !(sg_equal(kind, "cred") && sg_equal(sg_basename(*name), "slurm")))
            sg_names_add(memory, files, sg_text(memory, "%s_%s.so", kind, sg_basename(*name)));
}

/* Those that slurmd -G does not load. It survives the loss of an MPI plugin; jobs do not. */
static void list_plugins(struct slurmguard *memory, const slurm_conf_t *conf,
                         struct sg_names *files)
{
    const char *const settings[][2] = {
        {"acct_gather_energy", conf->acct_gather_energy_type},
        {"acct_gather_filesystem", conf->acct_gather_filesystem_type},
        {"acct_gather_interconnect", conf->acct_gather_interconnect_type},
        {"acct_gather_profile", conf->acct_gather_profile_type},
        {"auth", conf->authtype},
        {"cred", conf->cred_type},
        {"jobacct_gather", conf->job_acct_gather_type},
        {"mpi", conf->mpi_default},
        {"node_features", conf->node_features_plugins},
        {"prep", conf->prep_plugins},
        {"proctrack", conf->proctrack_type},
        {"select", conf->select_type},
        {"switch", conf->switch_type},
        {"task", conf->task_plugin},
        {"topology", conf->topology_plugin},
#if SINCE(25, 11)
        {"namespace", conf->namespace_plugin},
#else
        {"job_container", conf->job_container_plugin},
#endif
#if !SINCE(23, 11)
        {"route", conf->route_plugin},
#endif
    };

    for (size_t i = 0; i < SG_COUNT(settings); i++)
        add_plugins(memory, files, settings[i][0], settings[i][1]);
}

static uint64_t health_check_timeout(const slurm_conf_t *conf)
{
#if SINCE(26, 5)
    if (conf->health_check_program && conf->health_check_timeout)
        return conf->health_check_timeout;
#endif
    return conf->health_check_program ? 60 : 0;
}

enum sg_answer describe_site(struct call *call)
{
    const slurm_conf_t *conf = configuration();
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof(host) - 1);
    host[strcspn(host, ".")] = '\0';

    const char *name = *call->node ? call->node : node_of_host(host);
    struct sg_site *site = call->answer;

    *site = (struct sg_site){
        .node = name,
        .conf = lasting_path(conf->slurm_conf),
        .plugstack = plugstack_file(),
        .spool_dir = spool_dir_of(name ? name : host, host),
        .auth = conf->authtype,
        .plugin_dirs = conf->plugindir,
        .reservation_scripts = conf->resv_prolog || conf->resv_epilog,
        .serves_its_files =
            conf->slurmctld_params && strcasestr(conf->slurmctld_params, "enable_configless"),
        .reboot_program = conf->reboot_program,
        .reboots_from_controller =
            conf->slurmctld_params && strcasestr(conf->slurmctld_params, "reboot_from_controller"),
        .resume_timeout = conf->resume_timeout,
        .return_to_service = conf->ret2service,
        .slurm_uid = conf->slurm_user_id,
        .slurmd_timeout = conf->slurmd_timeout,
        .health_check_timeout = health_check_timeout(conf),
    };
    list_plugins(call->memory, conf, &site->plugins);
    return SG_ANSWER_DONE;
}
