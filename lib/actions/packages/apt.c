#include "actions/packages/apt.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/spawn.h"
#include "runner/updates.h"

#define APT_CONFIG "/usr/bin/apt-config"

bool sg_has_apt(void)
{
    struct stat status;

    return access(APT_CONFIG, X_OK) == 0 && stat("/var/lib/dpkg/status", &status) == 0 &&
           status.st_size > 0;
}

/* "" if it fails. */
static const char *output_of(struct slurmguard *guard, const char *const *argv)
{
    struct sg_command command = {argv, (const char *[]){SG_SAFE_PATH, NULL}, 10 * SG_SEC};
    const char *output = "";

    return sg_spawn(guard, &command, &output, NULL) == 0 ? output : "";
}

bool sg_apt_calls_hook(struct slurmguard *guard)
{
    const char *argv[] = {APT_CONFIG, "dump", "DPkg::Pre-Install-Pkgs", NULL};

    return strstr(output_of(guard, argv), SG_APT_HOOK);
}

/* apt describes the purge of a package that is long gone as it does a removal. */
static bool has_only_config_files(struct slurmguard *guard, const char *name)
{
    const char *argv[] = {"/usr/bin/dpkg-query", "-Wf", "${db:Status-Status}\n", "--", name, NULL};
    struct sg_names states = sg_split(guard, output_of(guard, argv), "\n");

    SG_EACH (state, &states)
        if (!sg_equal(*state, "config-files"))
            return false;
    return states.count > 0;
}

static bool is_listed(const struct sg_apt_plan *plan, const char *name)
{
    SG_EACH (change, &plan->changes)
        if (sg_equal(change->name, name))
            return true;
    return false;
}

/* NAME OLD <|=|> NEW ACTION, where the action is a file to unpack unless it is a word in stars. */
static void take_line(struct slurmguard *guard, const char *const *word, struct sg_apt_plan *plan)
{
    bool removes = sg_equal(word[4], "**REMOVE**");

    if (sg_equal(word[1], SG_NO_VERSION) || sg_equal(word[4], "**CONFIGURE**") ||
        is_listed(plan, word[0]) || (removes && has_only_config_files(guard, word[0])))
        return;
    SG_ADD(guard, &plan->changes, (&(struct sg_package_change){word[0], word[1], word[3]}));
}

/* apt writes a space as %20. */
static bool was_typed(struct slurmguard *guard, const char *configuration, const char *name)
{
    const char *line = strstr(configuration, "\nCommandLine::AsString=");

    line = line ? sg_text(guard, "%.*s%%20", (int)strcspn(line + 1, "\n"), line + 1) : "";
    return strstr(line, sg_text(guard, "%%20%s%%20", name)) ||
           strstr(line, sg_text(guard, "%%20%s=", name)) ||
           strstr(line, sg_text(guard, "%%20%s/", name));
}

bool sg_apt_plan_read(struct slurmguard *guard, const char *text, const struct sg_names *globs,
                      struct sg_apt_plan *plan, struct sg_error *error)
{
    const char *list = strstr(text, "\n\n");

    *plan = (struct sg_apt_plan){0};
    if (!sg_starts_with(text, "VERSION 2\n") || !list)
        return sg_fail(error, "the input is not version 2 of what apt tells its hooks");
    /* Before the list comes all of apt's configuration. */
    plan->is_forced = strcasestr(text, "\n" SG_APT_OPTION "=no\n") ||
                      strcasestr(text, "\n" SG_APT_OPTION "=false\n");

    struct sg_names lines = sg_split(guard, list, "\n");

    SG_EACH (line, &lines) {
        struct sg_names words = sg_split(guard, *line, " ");

        if (words.count < 5)
            return sg_fail(error, "cannot read this line of apt's: %s", *line);
        if (sg_is_guarded_package(guard, globs, words.at[0]))
            take_line(guard, words.at, plan);

        const char *name = words.at[0], *version = words.at[3];

        if (!sg_equal(words.at[2], "=") && !sg_is_own_package(name) &&
            (is_listed(plan, name) || sg_equal(version, SG_NO_VERSION) ||
             was_typed(guard, text, name))) {
            sg_names_add(guard, &plan->versions, sg_text(guard, "%s=%s", name, version));
            plan->brings_version |= !sg_equal(version, SG_NO_VERSION);
        }
    }
    return sg_pool_is_whole(guard, error);
}
