#include "actions/packages/packages.h"

#include <fnmatch.h>
#include <string.h>

#include "base/file.h"
#include "systemd/transient.h"

#define TIMEOUT (90 * SG_SEC)

static struct sg_command make_command(struct slurmguard *guard, const char *verb,
                                      const struct sg_names *arguments)
{
    static const char *const environment[] = {SG_SAFE_PATH, NULL};
    struct sg_names words = {0};

    SG_ADD(guard, &words, &(const char *){LIBEXEC_DIR "/packages"});
    SG_ADD(guard, &words, &verb);
    SG_EACH (word, arguments)
        SG_ADD(guard, &words, word);
    return (struct sg_command){sg_as_argv(guard, &words), environment, TIMEOUT};
}

struct sg_command sg_packages_command(struct slurmguard *guard, const char *verb,
                                      const char *option, const struct sg_settings *settings)
{
    struct sg_names arguments = {0};

    if (option)
        sg_names_add(guard, &arguments, option);
    /* The site's own program might not find the reboot needed. */
    if (settings->maintenance.reboots && !*settings->maintenance.reboot_if)
        sg_names_add(guard, &arguments, "--reboots");
    sg_names_add_all(guard, &arguments, &settings->maintenance.packages);
    return make_command(guard, verb, &arguments);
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
        else if (fields.count == 3 && sg_equal(fields.at[0], "database"))
            answer.database = (struct sg_package_database){fields.at[1], fields.at[2]};
        else if (fields.count == 2 && sg_equal(fields.at[0], "more"))
            answer.has_more = true;
        else if (fields.count == 4 &&
                 (sg_equal(fields.at[0], "stopped") || sg_equal(fields.at[0], "at-risk")))
            SG_ADD(guard, &answer.faults,
                   (&(struct sg_update_fault){sg_equal(fields.at[0], "stopped"), fields.at[1],
                                              fields.at[2], fields.at[3]}));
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

struct sg_packages_answer sg_ask_packages(struct slurmguard *guard, const char *verb,
                                          const struct sg_names *globs)
{
    return ask(guard, sg_spawn, make_command(guard, verb, globs));
}

struct sg_packages_answer sg_find_updates(struct slurmguard *guard,
                                          const struct sg_settings *settings)
{
    return ask(guard, sg_run_in_unit, sg_packages_command(guard, "check", NULL, settings));
}

const char *sg_why_updates_stopped(struct slurmguard *guard, const struct sg_settings *settings)
{
    if (settings->maintenance.has_external_updates)
        return "";

    struct sg_packages_answer answer =
        ask(guard, sg_run_in_unit, make_command(guard, "automatic", &(struct sg_names){0}));

    SG_EACH (fault, &answer.faults)
        if (fault->has_stopped)
            return fault->cause;
    return "";
}

struct sg_packages_answer sg_load_packages(struct slurmguard *guard, const char *path)
{
    const char *text = sg_file_load(guard, path, NULL);

    return sg_parse_packages(guard, text ? text : "");
}

bool sg_is_guarded_package(struct slurmguard *guard, const struct sg_names *globs, const char *name)
{
    SG_EACH (glob, globs)
        if (fnmatch(sg_text(guard, "%.*s", (int)strcspn(*glob, ":"), *glob), name, 0) == 0)
            return true;
    return false;
}
