/*
 * Whether Slurm's plugins load depends on the symbols of slurmd itself. So this library is
 * preloaded into a `slurmd -V`, which exits at once, and loads them there as slurmd would:
 *
 *     SLURMGUARD_PLUGINS=FILE:FILE... SLURMGUARD_VERSION=24.11.5 \
 *         LD_PRELOAD=plugin-check.so slurmd -V
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int loads(const char *path, const char *slurmd_version)
{
    void *plugin = dlopen(path, RTLD_LAZY);
    char built_for[32];

    if (!plugin) {
        fprintf(stderr, "the plugin %s does not load: %s\n", path, dlerror());
        return 0;
    }

    const unsigned *version = dlsym(plugin, "plugin_version");
    const char *type = dlsym(plugin, "plugin_type");

    if (!version || !type || !dlsym(plugin, "plugin_name")) {
        fprintf(stderr, "%s is not a Slurm plugin\n", path);
        return 0;
    }
    snprintf(built_for, sizeof(built_for), "%u.%02u.%u", *version >> 16 & 0xff,
             *version >> 8 & 0xff, *version & 0xff);

    /* Only a SPANK plugin may be of another micro version. */
    size_t length = strcmp(type, "spank") == 0 ? (size_t)(strrchr(built_for, '.') - built_for)
                                               : sizeof(built_for);

    if (strncmp(built_for, slurmd_version, length) == 0)
        return 1;
    fprintf(stderr, "the plugin %s was built for Slurm %s, and slurmd is %s\n", path, built_for,
            slurmd_version);
    return 0;
}

__attribute__((constructor)) static void check_plugins(void)
{
    char *paths = getenv("SLURMGUARD_PLUGINS");
    const char *version = getenv("SLURMGUARD_VERSION");

    /* A script that wraps slurmd is loaded first, and has none of Slurm's symbols. */
    if (!paths || !version || !dlsym(RTLD_DEFAULT, "slurm_strerror"))
        return;
    for (const char *path; (path = strtok_r(paths, ":", &paths));)
        if (!loads(path, version))
            _exit(EXIT_FAILURE);
    _exit(EXIT_SUCCESS);
}
