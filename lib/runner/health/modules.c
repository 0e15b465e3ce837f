#include "runner/health/modules.h"

#include <glob.h>
#include <string.h>

#include "base/file.h"
#include "base/kernel.h"
#include "systemd/transient.h"

#define KERNEL_SCRIPT LIBEXEC_DIR "/kernel"
#define NO_MODINFO 3
#define NVIDIA "nvidia"

/* A module need not have a version, or a checksum of its source; they are "" then. */
struct module {
    const char *name, *version, *checksum;
};

struct modules SG_LIST_OF(struct module);

static const char *read_attribute(struct slurmguard *guard, const char *module, const char *name)
{
    char text[256];

    return sg_file_read(sg_text(guard, "/sys/module/%s/%s", module, name), text, sizeof(text)) > 0
               ? sg_last_line(guard, text)
               : "";
}

static struct module read_loaded(struct slurmguard *guard, const char *name)
{
    return (struct module){name, read_attribute(guard, name, "version"),
                           read_attribute(guard, name, "srcversion")};
}

/* "O" is out of tree. "K" is a live patch, which belongs to one kernel. */
static struct modules list_loaded(struct slurmguard *guard)
{
    struct modules loaded = {0};
    glob_t folders;

    glob("/sys/module/*", 0, NULL, &folders);
    for (size_t i = 0; i < folders.gl_pathc; i++) {
        const char *name = sg_basename(folders.gl_pathv[i]);
        const char *taint = read_attribute(guard, name, "taint");

        if (strchr(taint, 'O') && !strchr(taint, 'K')) {
            struct module module = read_loaded(guard, sg_copy(guard, name));

            SG_ADD(guard, &loaded, &module);
        }
    }
    globfree(&folders);
    return loaded;
}

static int run_script(struct slurmguard *guard, const char *const *argv, const char **output,
                      struct sg_error *error)
{
    struct sg_command command = {argv, (const char *[]){SG_SAFE_PATH, NULL}, SG_MINUTE};
    struct sg_error cause = {"its answer is lost"};

    *output = NULL;

    int status = sg_run_in_unit(guard, &command, output, &cause);

    sg_explain(error, "cannot examine the installed kernels: %s", cause.text);
    return *output ? status : SG_NOT_RUN;
}

bool sg_next_kernel(struct slurmguard *guard, const char **release, struct sg_error *error)
{
    if (run_script(guard, (const char *[]){KERNEL_SCRIPT, "next", NULL}, release, error) != 0)
        return false;
    *release = sg_last_line(guard, *release);
    return true;
}

static const struct module *find(const struct modules *modules, const char *name)
{
    SG_EACH (module, modules)
        if (sg_equal(module->name, name))
            return module;
    return NULL;
}

/* Adds those of `wanted` that this kernel has on disk, and `found` has not yet. */
static bool find_on_disk(struct slurmguard *guard, const char *release,
                         const struct modules *wanted, struct modules *found,
                         struct sg_error *error)
{
    struct sg_names words = {0};
    const char *output;

    sg_names_add(guard, &words, KERNEL_SCRIPT);
    sg_names_add(guard, &words, "modules");
    sg_names_add(guard, &words, release);
    SG_EACH (module, wanted)
        if (!find(found, module->name))
            SG_ADD(guard, &words, &module->name);

    int status = run_script(guard, sg_as_argv(guard, &words), &output, error);
    struct sg_names lines = sg_split(guard, status == 0 ? output : "", "\n");

    /* A node without kmod, such as a container, does not load its own modules. */
    if (status == NO_MODINFO)
        *found = *wanted;
    SG_EACH (line, &lines) {
        char *rest = (char *)*line;
        const char *name = strsep(&rest, "|"), *version = strsep(&rest, "|");

        if (rest)
            SG_ADD(guard, found, (&(struct module){name, version, rest}));
    }
    return (status == 0 || status == NO_MODINFO) && sg_pool_is_whole(guard, error);
}

/* An upgrade may take a module from the running kernel, and give the new one only to the next. */
static bool find_installed(struct slurmguard *guard, const struct modules *loaded,
                           struct modules *installed, struct sg_error *error)
{
    const char *next;

    *installed = (struct modules){0};
    if (loaded->count && !find_on_disk(guard, sg_running_kernel(guard), loaded, installed, error))
        return false;
    return installed->count == loaded->count ||
           (sg_next_kernel(guard, &next, error) &&
            find_on_disk(guard, next, loaded, installed, error));
}

static bool differ(const char *a, const char *b)
{
    return *a && *b && !sg_equal(a, b);
}

bool sg_find_replaced_modules(struct slurmguard *guard, struct sg_names *reasons,
                              struct sg_error *error)
{
    struct modules loaded = list_loaded(guard), installed;

    if (!find_installed(guard, &loaded, &installed, error))
        return false;
    SG_EACH (old, &loaded) {
        const struct module *new = find(&installed, old->name);

        if (new && (differ(old->version, new->version) || differ(old->checksum, new->checksum)))
            sg_names_add(
                guard, reasons,
                sg_text(guard, "the loaded module %s was replaced on disk by %s", old->name,
                        differ(old->version, new->version) ? new->version : new->checksum));
    }
    return true;
}

bool sg_find_lacking_modules(struct slurmguard *guard, bool nvidia_too, const char **lack,
                             struct sg_error *error)
{
    struct modules loaded = list_loaded(guard), found = {0};
    const char *next = "", *lacking = "";

    if (loaded.count &&
        !(sg_next_kernel(guard, &next, error) && find_on_disk(guard, next, &loaded, &found, error)))
        return false;
    SG_EACH (module, &loaded)
        if (!find(&found, module->name) && (nvidia_too || !sg_starts_with(module->name, NVIDIA)))
            lacking = sg_text(guard, "%s%s%s", lacking, *lacking ? ", " : "", module->name);
    *lack =
        !*lacking
            ? ""
            : sg_text(guard,
                      "the kernel %s, which would boot, lacks a module that is loaded now: %.600s; "
                      "build or install it for that kernel, or install the kernel's headers if a "
                      "service builds it",
                      next, lacking);
    return true;
}

bool sg_find_nvidia_mismatch(struct slurmguard *guard, const char **mismatch,
                             struct sg_error *error)
{
    struct module loaded = read_loaded(guard, NVIDIA);
    struct modules wanted = {.count = 1, .at = &loaded}, installed = {0};

    if (*loaded.version && !find_installed(guard, &wanted, &installed, error))
        return false;
    *mismatch = "";
    if (!*loaded.version)
        *mismatch =
            "the module " NVIDIA " is not loaded; modprobe " NVIDIA " loads it or says why not";
    else if (!installed.count)
        *mismatch = "the module " NVIDIA " is loaded, and no longer installed";
    else if (differ(loaded.version, installed.at->version))
        *mismatch = sg_text(guard,
                            "the module " NVIDIA " %s is loaded and %s is installed, so GPU jobs "
                            "would fail; to load it, run: slurmguard request --reboot",
                            loaded.version, installed.at->version);
    return true;
}
