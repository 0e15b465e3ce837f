/* slurmd exits if a device that gres.conf names is gone, as after a GPU's driver has failed. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "controller/operations.h"

#define SPACE " \t\r\n"

/* Without its comments, and joined to the next where it ends in a backslash. */
static bool read_line(FILE *file, char *line, size_t size)
{
    size_t used = 0;

    while (fgets(line + used, (int)(size - used), file)) {
        used = strcspn(line, "#");
        while (used > 0 && isspace((unsigned char)line[used - 1]))
            used--;
        line[used] = '\0';
        if (used == 0 || line[used - 1] != '\\')
            return true;
        line[--used] = '\0';
    }
    return used > 0;
}

/* NULL unless the word is KEY=VALUE. */
static const char *value_of(char *word, const char *key)
{
    size_t length = strlen(key);

    if (!word || strncasecmp(word, key, length) != 0 || word[length] != '=')
        return NULL;
    return strtok_r(word + length + 1, "\"", &word);
}

static bool applies_to(char *first_word, const char *node)
{
    const char *nodes = value_of(first_word, "NodeName");
    void *hosts = nodes ? slurm_hostlist_create(nodes) : NULL;

    return hosts ? slurm_hostlist_find(hosts, node) >= 0 : value_of(first_word, "Name") != NULL;
}

static int check_files(const char *conf, const char *list)
{
    void *files = list ? slurm_hostlist_create(list) : NULL;
    int status = SG_ANSWER_DONE;

    for (char *file; !status && files && (file = slurm_hostlist_shift(files)); free(file))
        if (access(file, F_OK) < 0 && errno == ENOENT)
            status = complain(EXIT_FAILURE, "%s names %s, which is missing", conf, file);
    return status;
}

/* What we do not understand passes: a wrong refusal would keep slurmd unpatched for good. */
int check_devices(const char *node)
{
    static const char *const keys[] = {"File", "Files", "MultipleFiles"};
    const char *conf = slurm_get_extra_conf_path("gres.conf");
    FILE *file = configuration()->gres_plugins ? fopen(conf, "re") : NULL;
    int status = SG_ANSWER_DONE;
    char line[16384];

    if (!file)
        return status;
    while (!status && read_line(file, line, sizeof(line))) {
        char *rest = NULL;

        if (!applies_to(strtok_r(line, SPACE, &rest), node))
            continue;
        for (char *word; !status && (word = strtok_r(NULL, SPACE, &rest));)
            for (size_t i = 0; !status && i < SG_COUNT(keys); i++)
                status = check_files(conf, value_of(word, keys[i]));
    }
    fclose(file);
    return status;
}
