#include "base/names.h"

#include <string.h>

#define SERVICE ".service"
/* systemd's own limit. */
#define UNIT_NAME_MAX 255
#define SHORT_LINE_MAX 160

bool sg_names_has(const struct sg_names *names, const char *name)
{
    SG_EACH (known, names)
        if (sg_equal(*known, name))
            return true;
    return false;
}

void sg_names_add(struct slurmguard *guard, struct sg_names *names, const char *name)
{
    if (!sg_names_has(names, name))
        SG_ADD(guard, names, &(const char *){sg_copy(guard, name)});
}

void sg_names_add_all(struct slurmguard *guard, struct sg_names *names, const struct sg_names *more)
{
    SG_EACH (name, more)
        sg_names_add(guard, names, *name);
}

const char *sg_join(struct slurmguard *guard, const struct sg_names *names, const char *separator)
{
    size_t size = 1;

    SG_EACH (name, names)
        size += strlen(*name) + strlen(separator);

    char *text = sg_allocate(guard, size), *end = text;

    for (size_t i = 0; text && i < names->count; i++)
        end = stpcpy(stpcpy(end, i ? separator : ""), names->at[i]);
    return text ? text : "";
}

struct sg_names sg_split(struct slurmguard *guard, const char *text, const char *separators)
{
    struct sg_names parts = {0};

    for (size_t length; (length = strcspn(text += strspn(text, separators), separators));
         text += length)
        SG_ADD(guard, &parts, &(const char *){sg_text(guard, "%.*s", (int)length, text)});
    return parts;
}

const char *sg_last_line(struct slurmguard *guard, const char *text)
{
    struct sg_names lines = sg_split(guard, text, "\n");

    return lines.count ? sg_line(guard, lines.at[lines.count - 1]) : "";
}

const char *sg_short_line(struct slurmguard *guard, const char *text)
{
    int length = SHORT_LINE_MAX - (int)strlen("...");

    if (strlen(text) <= SHORT_LINE_MAX)
        return sg_line(guard, text);
    /* Not in the middle of a character. */
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    return sg_line(guard, sg_text(guard, "%.*s...", length, text));
}

const char *const *sg_as_argv(struct slurmguard *guard, const struct sg_names *words)
{
    static const char *const nothing[] = {"", NULL};
    const char **argv = sg_allocate(guard, (words->count + 1) * sizeof(*argv));

    if (!argv || !words->count)
        return nothing;
    return memcpy(argv, words->at, words->count * sizeof(*argv));
}

const char *sg_service_name(struct slurmguard *guard, const char *given)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:_.-@\\";
    static const char *const other_types[] = {".socket", ".target", ".mount", ".automount",
                                              ".swap",   ".timer",  ".path",  ".slice",
                                              ".scope",  ".device"};

    if (!*given || strchr(".-@", *given) || given[strspn(given, allowed)])
        return NULL;
    for (size_t i = 0; i < SG_COUNT(other_types); i++)
        if (sg_ends_with(given, other_types[i]))
            return NULL;

    const char *name = sg_text(guard, "%s" SERVICE, sg_label(guard, given));
    /* "getty@" is a template, which systemd can neither run nor describe. */
    const char *instance = strchr(name, '@');

    return *name && strlen(name) <= UNIT_NAME_MAX && !(instance && sg_equal(instance + 1, SERVICE))
               ? name
               : NULL;
}

bool sg_is_glob(const char *pattern)
{
    return strpbrk(pattern, "*?[") != NULL;
}

const char *sg_service_pattern(struct slurmguard *guard, const char *given)
{
    struct sg_names parts = sg_split(guard, given, "*?[!]");
    const char *example = "x";

    if (!sg_is_glob(given))
        return sg_service_name(guard, given);
    SG_EACH (part, &parts)
        example = sg_text(guard, "%sx%s", example, *part);
    if (strchr("*?]", given[strlen(given) - 1]))
        example = sg_text(guard, "%sx", example);
    /* A glob with no letter of its own would guard dbus and the journal too. */
    if (!sg_service_name(guard, example) ||
        sg_split(guard, sg_label(guard, given), "*?").count == 0)
        return NULL;
    return sg_text(guard, "%s" SERVICE, sg_label(guard, given));
}

bool sg_is_slurmd_name(const char *unit)
{
    return sg_ends_with(unit, SERVICE) &&
           (sg_equal(unit, "slurmd" SERVICE) || sg_starts_with(unit, "slurmd-") ||
            sg_starts_with(unit, "slurmd@"));
}

const char *sg_label(struct slurmguard *guard, const char *unit)
{
    size_t length = strlen(unit) - (sg_ends_with(unit, SERVICE) ? strlen(SERVICE) : 0);

    return sg_text(guard, "%.*s", (int)length, unit);
}

const char *sg_enumerate(struct slurmguard *guard, const struct sg_names *names)
{
    const char *text = "";

    for (size_t i = 0; i < names->count; i++)
        text = sg_text(guard, "%s%s%s", text,
                       i == 0                 ? ""
                       : i + 1 < names->count ? ", "
                                              : " and ",
                       names->at[i]);
    return text;
}
