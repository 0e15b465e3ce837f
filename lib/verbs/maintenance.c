/* request --task, --packages and --reboot. */
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "actions/packages/feature.h"
#include "base/spawn.h"
#include "runner/feature.h"
#include "runner/wake.h"
#include "slurm/role.h"
#include "state/requests.h"

#define WORDS_MAX 1024
#define BYTES_MAX 65536

/* Now, since a slip of the hand should not close a node later. NULL if there is none. */
static const char *find_program(struct slurmguard *guard, const char *given)
{
    struct sg_names folders = sg_split(guard, strchr(SG_SAFE_PATH, '/'), ":");
    char current[PATH_MAX];

    if (*given == '/')
        return sg_is_program(given, NULL) ? given : NULL;
    if (strchr(given, '/'))
        return sg_is_program(given, NULL) && getcwd(current, sizeof(current))
                   ? sg_text(guard, "%s/%s", current, given)
                   : NULL;
    SG_EACH (folder, &folders) {
        const char *path = sg_text(guard, "%s/%s", *folder, given);

        if (sg_is_program(path, NULL))
            return path;
    }
    return NULL;
}

static bool is_utf8(struct slurmguard *guard, const char *word)
{
    char *copy = sg_allocate(guard, strlen(word) + 1);

    if (copy)
        sg_make_utf8(memcpy(copy, word, strlen(word) + 1));
    return !copy || sg_equal(copy, word);
}

static bool take_command(struct slurmguard *guard, const char *const *given,
                         struct sg_names *command, struct sg_error *error)
{
    size_t bytes = 0;

    if (!given || !*given)
        return sg_fail(error, "a task needs a command, after --");
    for (const char *const *word = given; *word; word++) {
        const char *taken = word == given ? find_program(guard, *word) : *word;

        if ((bytes += strlen(*word) + 1) > BYTES_MAX || command->count == WORDS_MAX)
            return sg_fail(error,
                           "a task's command may have %d words and %d bytes; put it in a script",
                           WORDS_MAX, BYTES_MAX);
        if (!taken)
            return sg_fail(
                error, "cannot find a program \"%s\"; the command is not read by a shell", *word);
        if (!is_utf8(guard, taken))
            return sg_fail(error, "word %zu of the command is not UTF-8, which systemd needs",
                           command->count + 1);
        SG_ADD(guard, command, &taken);
    }
    return true;
}

static bool may_close_node(struct slurmguard *guard, struct sg_error *error)
{
    guard->filed.at = sg_now();
    return sg_is_node(guard, error) &&
           (sg_settings(guard)->fence ||
            sg_fail(error, "this needs fence = reservation in %s", guard->config_file));
}

static enum slurmguard_result confirm(struct slurmguard *guard, const char *name, const char *what)
{
    sg_refresh_features(guard);
    return sg_end_call(guard, sg_settings(guard)->mistake ? SLURMGUARD_INVALID : SLURMGUARD_OK,
                       "%s", sg_confirm_request(guard, name, what));
}

enum slurmguard_result slurmguard_request_task(struct slurmguard *guard, const char *name,
                                               const char *const *command)
{
    struct sg_names words = {0};
    struct sg_error error;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;

    const char *key = name ? sg_task_name(guard, name) : NULL;

    if (!key)
        return sg_end_call(guard, SLURMGUARD_INVALID,
                           "a task's name has " SG_TASK_NAME_HINT ", unlike \"%s\"",
                           name ? name : "");
    if (!take_command(guard, command, &words, &error) || !may_close_node(guard, &error))
        return sg_end_call(guard, SLURMGUARD_INVALID, "%s", error.text);

    enum slurmguard_result result = sg_task_file(guard, key, &words, &error);

    if (result != SLURMGUARD_OK)
        return sg_end_call(guard, result, "task %s not requested: %s", name, error.text);
    return confirm(guard, key, sg_text(guard, "task %s", name));
}

enum slurmguard_result slurmguard_request_packages(struct slurmguard *guard,
                                                   const char *const *packages)
{
    struct sg_error error;
    const char *what;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    if (!may_close_node(guard, &error))
        return sg_end_call(guard, SLURMGUARD_INVALID, "%s", error.text);

    enum slurmguard_result result = sg_request_packages(guard, packages, &what, &error);

    if (result != SLURMGUARD_OK)
        return sg_end_call(guard, result, "packages not requested: %s", error.text);
    return confirm(guard, SG_PACKAGES_NAME, what);
}

enum slurmguard_result slurmguard_request_reboot(struct slurmguard *guard)
{
    struct sg_error error;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    if (!may_close_node(guard, &error))
        return sg_end_call(guard, SLURMGUARD_INVALID, "%s", error.text);
    if (!sg_request_file(guard, SG_REBOOT_NAME, false, "", &error))
        return sg_end_call(guard, SLURMGUARD_FAILED, "reboot not requested: %s", error.text);
    return confirm(guard, SG_REBOOT_NAME, "reboot");
}
