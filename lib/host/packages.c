#include "host/packages.h"

#include "host/transient.h"

#define TIMEOUT (90 * SG_SEC)

struct sg_command sg_packages_command(struct slurmguard *guard, const char *verb,
                                      const struct sg_names *globs, sg_usec timeout)
{
    static const char *const environment[] = {SG_SAFE_PATH, NULL};
    struct sg_names words = {0};

    SG_ADD(guard, &words, &(const char *){LIBEXEC_DIR "/packages"});
    SG_ADD(guard, &words, &verb);
    SG_EACH (glob, globs)
        SG_ADD(guard, &words, glob);
    return (struct sg_command){sg_as_argv(guard, &words), environment, timeout};
}

int sg_ask_packages(struct slurmguard *guard, const char *verb, const struct sg_names *globs,
                    const char **line)
{
    struct sg_command command = sg_packages_command(guard, verb, globs, TIMEOUT);
    struct sg_error error = {""};
    const char *output = NULL;
    /* The scan asks for this one, from a sandbox in which apt and dnf do not work. */
    int status =
        (sg_equal(verb, "check") ? sg_run_in_unit : sg_spawn)(guard, &command, &output, &error);

    *line = sg_last_line(guard, status >= 0 && output && *output ? output : error.text);
    return status;
}
