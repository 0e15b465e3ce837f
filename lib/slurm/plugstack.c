#include "slurm/plugstack.h"

#include <errno.h>
#include <glob.h>
#include <string.h>

#include "base/file.h"

#define DEPTH_MAX 8

struct walk {
    struct slurmguard *guard;
    struct sg_error *error;
    sg_plugstack_visitor *visit;
    void *data;
    int depth;
};

static bool walk_file(struct walk *walk, const char *file);

static bool walk_include(struct walk *walk, const char *file, const char *written)
{

    glob_t matches = {0};
    int folder_length = *written == '/' ? 0 : (int)(sg_basename(file) - file);
    const char *pattern = sg_text(walk->guard, "%.*s%s", folder_length, file, written);

    if (walk->depth == DEPTH_MAX)
        return sg_fail(walk->error, "%s: includes are nested more than %d deep", file, DEPTH_MAX);

    bool going = walk->visit(&(struct sg_plugstack_line){SG_PLUGSTACK_INCLUDE, pattern, file},
                             walk->data, walk->error);

    walk->depth++;
    if (glob(pattern, 0, NULL, &matches) == 0)
        for (size_t i = 0; going && i < matches.gl_pathc; i++)
            going = walk_file(walk, matches.gl_pathv[i]);
    walk->depth--;
    globfree(&matches);
    return going;
}

/* Slurm passes over a line that it does not understand, and so do we. */
static bool walk_line(struct walk *walk, const char *file, char *text)
{
    text[strcspn(text, "#")] = '\0';

    const char *word = strtok_r(text, " \t\n", &text), *path = strtok_r(NULL, " \t\n", &text);
    struct sg_plugstack_line line = {SG_PLUGSTACK_OPTIONAL, path, file};

    if (!word || !path)
        return true;
    if (sg_starts_with(word, "include"))
        return walk_include(walk, file, path);
    if (sg_starts_with(word, "required"))
        line.kind = SG_PLUGSTACK_REQUIRED;
    else if (!sg_starts_with(word, "optional"))
        return true;
    return walk->visit(&line, walk->data, walk->error);
}

static bool walk_file(struct walk *walk, const char *file)
{
    char *text = sg_file_load(walk->guard, file, NULL);
    bool going = true;

    if (!text)
        return errno == ENOENT || sg_fail(walk->error, "cannot read %s: %s", file, strerror(errno));
    for (char *line; going && (line = strsep(&text, "\n"));)
        going = walk_line(walk, file, line);
    return going;
}

bool sg_plugstack_walk(struct slurmguard *guard, const char *file, sg_plugstack_visitor *visit,
                       void *data, struct sg_error *error)
{
    return walk_file(&(struct walk){guard, error, visit, data, 0}, file);
}
