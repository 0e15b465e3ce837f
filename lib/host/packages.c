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

struct sg_packages_answer sg_parse_packages(struct slurmguard *guard, const char *output)
{
    struct sg_packages_answer answer = {.line = sg_last_line(guard, output)};
    struct sg_names lines = sg_split(guard, output, "\n");

    SG_EACH (line, &lines) {
        struct sg_names fields = sg_split(guard, *line, "\t");

        SG_EACH (field, &fields)
            *field = sg_line(guard, *field);
        if (fields.count >= 2 && sg_equal(fields.at[0], "match"))
            SG_ADD(guard, &answer.matches,
                   (&(struct sg_package_match){
                       fields.at[1], sg_split(guard, fields.count > 2 ? fields.at[2] : "", " ")}));
        else if (fields.count == 4 && sg_equal(fields.at[0], "change"))
            SG_ADD(guard, &answer.changes,
                   (&(struct sg_package_change){fields.at[1], fields.at[2], fields.at[3]}));
        else if (fields.count == 2 && sg_equal(fields.at[0], "kept-back"))
            sg_names_add(guard, &answer.kept_back, fields.at[1]);
    }
    return answer;
}

/* `run` is sg_run_in_unit() for a caller in our sandbox, in which apt and dnf do not work. */
static struct sg_packages_answer ask(struct slurmguard *guard, __typeof__(sg_spawn) *run,
                                     struct sg_command command)
{
    struct sg_error error = {""};
    const char *output = NULL;
    int status = run(guard, &command, &output, &error);
    struct sg_packages_answer answer =
        sg_parse_packages(guard, status >= 0 && output && *output ? output : error.text);

    answer.status = status;
    return answer;
}

int sg_ask_packages(struct slurmguard *guard, const char *verb, const struct sg_names *globs,
                    const char **line)
{
    struct sg_packages_answer answer =
        ask(guard, sg_spawn, sg_packages_command(guard, verb, globs, TIMEOUT));

    *line = answer.line;
    return answer.status;
}

struct sg_packages_answer sg_find_updates(struct slurmguard *guard,
                                          const struct sg_settings *settings)
{
    return ask(guard, sg_run_in_unit,
               sg_packages_command(guard, "check", &settings->maintenance.packages, TIMEOUT));
}
