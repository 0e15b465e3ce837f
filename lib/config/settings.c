#include "config/settings.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <regex.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"
#include "config/duration.h"

#define FILE_MAX 65536

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define BAD_LINE "expected [section] or key = value"

struct value {
    struct slurmguard *guard;
    const char *text; /* in the pool */
};

/* Sets `*index` to the place of `value` in `words`, which ends with NULL. */
static bool choose(const char *value, const char *const *words, unsigned *index)
{
    for (unsigned i = 0; words[i]; i++) {
        if (strcasecmp(value, words[i]) == 0) {
            *index = i;
            return true;
        }
    }
    return false;
}

static bool either(const char *value, const char *no, const char *yes, bool *flag)
{
    unsigned index;

    if (!choose(value, (const char *[]){no, yes, NULL}, &index))
        return false;
    *flag = index == 1;
    return true;
}

static bool set_when_busy(struct sg_settings *settings, const struct value *value)
{
    return either(value->text, "defer", "refuse", &settings->refuse_when_busy);
}

static bool set_fence(struct sg_settings *settings, const struct value *value)
{
    return either(value->text, "none", "reservation", &settings->fence);
}

static bool set_intercept(struct sg_settings *settings, const struct value *value)
{
    return either(value->text, "no", "yes", &settings->intercept);
}

static bool set_units(struct sg_settings *settings, const struct value *value)
{
    struct sg_names words = sg_split(value->guard, value->text, " \t,\"'");
    bool sound = true;

    /* A bad name must not cost the others their hooks and requests. */
    SG_EACH (word, &words) {
        const char *pattern = sg_service_pattern(value->guard, *word);

        if (pattern)
            sg_names_add(value->guard, &settings->units, pattern);
        sound = sound && pattern;
    }
    return sound;
}

static bool set_window(struct sg_settings *settings, const struct value *value)
{
    return sg_window_parse(value->text, &settings->window);
}

static bool set_stagger(struct sg_settings *settings, const struct value *value)
{
    if (strcasecmp(value->text, "auto") != 0)
        return sg_duration_parse(value->text, &settings->stagger);
    settings->stagger = SG_AUTO_STAGGER;
    return true;
}

static bool set_overdue_after(struct sg_settings *settings, const struct value *value)
{
    return sg_duration_parse(value->text, &settings->overdue_after);
}

static bool set_overdue_action(struct sg_settings *settings, const struct value *value)
{
    unsigned index;

    if (!choose(value->text, (const char *[]){"warn", "reserve", "reload", NULL}, &index))
        return false;
    settings->overdue_action = (enum sg_overdue_action)index;
    return true;
}

static bool set_deadline(struct sg_settings *settings, const struct value *value)
{
    return sg_duration_parse(value->text, &settings->deadline);
}

static bool set_limit(struct sg_limit *setting, const struct value *value)
{
    struct sg_limit limit = {0};
    const char *end = value->text;

    if (!sg_take_number(&end, 100000, &limit.number))
        return false;
    end += strspn(end, " \t");
    limit.is_percent = *end == '%';
    end += limit.is_percent;
    /* 0% could mean no node, or no limit. */
    if (end[strspn(end, " \t")] || (limit.is_percent && (limit.number < 1 || limit.number > 100)))
        return false;
    *setting = limit;
    return true;
}

static bool set_max_concurrent(struct sg_settings *settings, const struct value *value)
{
    return set_limit(&settings->max_concurrent, value);
}

static bool set_path(const char **path, const struct value *value)
{
    if (*value->text == '/')
        *path = value->text;
    return *value->text == '/';
}

static bool set_verify(struct sg_settings *settings, const struct value *value)
{
    return set_path(&settings->verify, value);
}

static bool set_reboot(struct sg_settings *settings, const struct value *value)
{
    return either(value->text, "never", "needed", &settings->maintenance.reboots);
}

static bool set_reboot_if(struct sg_settings *settings, const struct value *value)
{
    return set_path(&settings->maintenance.reboot_if, value);
}

static bool matches(const char *expression, const char *text)
{
    regex_t compiled;

    if (regcomp(&compiled, expression, REG_EXTENDED | REG_NOSUB) != 0)
        return false;

    bool is_match = regexec(&compiled, text, 0, NULL, 0) == 0;

    regfree(&compiled);
    return is_match;
}

/* As is_glob() in lib/actions/packages/program/packages-groups. A range such as [9-0] does not
 * compile. */
static bool is_package_glob(struct slurmguard *guard, const char *word)
{
    static const char form[] = "^([[:alnum:]*?._+-]|\\[!?[[:alnum:]-]+])+(:[[:alnum:]*_-]+)?$";

    for (const char *range = word; (range = strchr(range, '[')); range++)
        if (!matches(sg_text(guard, "(%.*s])?", (int)strcspn(range, "]"), range), ""))
            return false;
    return *word != '-' && matches(form, word);
}

static bool set_packages(struct sg_settings *settings, const struct value *value)
{
    struct sg_names words = sg_split(value->guard, value->text, " \t,\"'");

    SG_EACH (word, &words) {
        if (strcasecmp(*word, "none") == 0)
            settings->maintenance.guards_system_packages = false;
        else if (is_package_glob(value->guard, *word))
            sg_names_add(value->guard, &settings->maintenance.packages, *word);
        else
            return false;
    }
    return true;
}

static bool set_apt_intercept(struct sg_settings *settings, const struct value *value)
{
    return either(value->text, "no", "yes", &settings->maintenance.intercept);
}

static bool set_updates(struct sg_settings *settings, const struct value *value)
{
    return either(value->text, "automatic", "external",
                  &settings->maintenance.has_external_updates);
}

/* "10%, big:1". Without a common limit, that keeps its default. */
static bool set_maintenance_limit(struct sg_settings *settings, const struct value *value)
{
    struct slurmguard *guard = value->guard;
    struct sg_names parts = sg_split(guard, value->text, ","), seen = {0};
    struct sg_limit common = settings->maintenance.max_concurrent;
    const char *partitions = "";

    SG_EACH (part, &parts) {
        const char *text = *part + strspn(*part, " \t"), *colon = strchr(text, ':');
        const char *name = sg_text(guard, "%.*s", colon ? (int)(colon - text) : 0, text);
        struct value rest = *value;
        struct sg_limit limit;

        rest.text = colon ? colon + 1 + strspn(colon + 1, " \t") : text;
        if (colon == text || strpbrk(name, " \t") || sg_names_has(&seen, name) ||
            !set_limit(&limit, &rest) || limit.number == 0)
            return false;
        sg_names_add(guard, &seen, name);
        if (colon)
            partitions = sg_text(guard, "%s%s%s:%u%s", partitions, *partitions ? "," : "", name,
                                 (unsigned)limit.number, limit.is_percent ? "%" : "");
        else
            common = limit;
    }
    settings->maintenance.max_concurrent = common;
    settings->maintenance.partitions = partitions;
    return parts.count > 0;
}

static bool set_timeout(struct sg_settings *settings, const struct value *value)
{
    sg_usec timeout;

    if (!sg_duration_parse(value->text, &timeout) || timeout < SG_SEC)
        return false;
    settings->maintenance.timeout = timeout;
    return true;
}

static bool set_soak(struct sg_settings *settings, const struct value *value)
{
    /* After a mistake in it, nodes must not go ahead. */
    settings->maintenance.has_trials = strcasecmp(value->text, "no") != 0;
    return !settings->maintenance.has_trials ||
           sg_duration_parse(value->text, &settings->maintenance.soak);
}

static bool set_soak_check(struct sg_settings *settings, const struct value *value)
{
    return set_path(&settings->maintenance.soak_check, value);
}

static bool set_notify(struct sg_settings *settings, const struct value *value)
{
    return set_path(&settings->notify, value);
}

static bool set_metrics_file(struct sg_settings *settings, const struct value *value)
{
    return set_path(&settings->metrics_file, value);
}

static bool set_publish(struct sg_settings *settings, const struct value *value)
{
    return either(value->text, "no", "comment", &settings->publish);
}

static const struct key {
    const char *section, *name;
    bool (*set)(struct sg_settings *settings, const struct value *value);
    const char *fallback, *expected;
} keys[] = {
    {"restart", "when_busy", set_when_busy, "defer", "defer or refuse"},
    {"restart", "fence", set_fence, "reservation", "reservation or none"},
    {"restart", "intercept", set_intercept, "no", "yes or no"},
    {"restart", "units", set_units, "",
     "names of services or globs, such as sssd nvidia-* getty@tty1"},
    {"restart", "window", set_window, "", SG_WINDOW_HINT},
    {"restart", "stagger", set_stagger, "auto", SG_DURATION_HINT ", or auto"},
    {"restart", "overdue_after", set_overdue_after, "7d", SG_DURATION_HINT},
    {"restart", "overdue_action", set_overdue_action, "warn", "warn, reserve or reload"},
    {"restart", "deadline", set_deadline, "", SG_DURATION_HINT},
    {"restart", "max_concurrent", set_max_concurrent, "0",
     "a number from 0 to 100000, or a share from 1% to 100%"},
    {"restart", "verify", set_verify, "", "the absolute path of a program"},
    {"maintenance", "reboot", set_reboot, "never", "never or needed"},
    {"maintenance", "reboot_if", set_reboot_if, "", "the absolute path of a program"},
    {"maintenance", "packages", set_packages, "",
     "names of packages or globs, such as lustre-*, and none to guard no others"},
    {"maintenance", "intercept", set_apt_intercept, "no", "yes or no"},
    {"maintenance", "updates", set_updates, "automatic", "automatic or external"},
    {"maintenance", "max_concurrent", set_maintenance_limit, "10%",
     "a number from 1 to 100000, or a share from 1% to 100%; a partition may have its own, as in "
     "10%, big:1"},
    {"maintenance", "timeout", set_timeout, "1h", SG_DURATION_HINT ", of 1s or more"},
    {"maintenance", "soak", set_soak, "no", SG_DURATION_HINT ", or no"},
    {"maintenance", "soak_check", set_soak_check, "", "the absolute path of a program"},
    {"report", "notify", set_notify, "", "the absolute path of a program"},
    {"report", "metrics_file", set_metrics_file, "", "an absolute path"},
    {"report", "publish", set_publish, "no", "no or comment"},
};

struct reading {
    struct slurmguard *guard;
    struct sg_error *error;
    struct sg_settings *settings;
    const char *file, *rest;
    int line;
    int first_mistake; /* its line */
    struct {
        int line;
        const char *value;
    } seen[SG_COUNT(keys)];
};

/* Keeps the first mistake's message. */
static void mistake(struct reading *reading, int line, const char *key, const char *what)
{
    if (reading->first_mistake && reading->first_mistake <= line)
        return;
    reading->first_mistake = line;
    sg_explain(reading->error, "%s:%d: %s%s%s", reading->file, line, key, *key ? ": " : "", what);
}

static bool has_comment(const char *line)
{
    for (const char *at = line; (at = strpbrk(at, "#;")); at++)
        if (at == line || strchr(" \t", at[-1]))
            return true;
    return false;
}

/* inih would pass over it in silence. */
static bool has_text_after_section(const char *line)
{
    const char *end = *line == '[' ? strchr(line, ']') : NULL;

    return end && !strchr("#;", end[1 + strspn(end + 1, " \t")]);
}

/* Hands inih a line without its indentation, which it would take for a continued value. */
static char *next_line(char *out, int size, void *data)
{
    struct reading *reading = data;

    if (!*reading->rest)
        return NULL;

    const char *line = reading->rest + strspn(reading->rest, " \t");
    size_t length = strcspn(line, "\r\n");

    reading->line++;
    reading->rest = line + length;
    reading->rest += *reading->rest == '\r';
    reading->rest += *reading->rest == '\n';
    if (!sg_format(out, (size_t)size - 1, "%.*s", (int)length, line) && !has_comment(out)) {
        char what[64];

        SG_FORMAT(what, "the line is longer than %d bytes", size - 2);
        mistake(reading, reading->line, "", what);
        *out = '\0';
    }
    if (has_text_after_section(out))
        mistake(reading, reading->line, "", BAD_LINE);
    /* Without it inih would wait for the rest of the line. */
    sg_append(out, (size_t)size, "\n");
    return out;
}

/* inih has cut a comment that starts with ';'. This cuts one with '#', and the quotes. */
static const char *bare_value(struct slurmguard *guard, const char *value)
{
    const char *end = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;

    if (end && strchr("#", end[1 + strspn(end + 1, " \t")]))
        return sg_text(guard, "%.*s", (int)(end - value - 1), value + 1);
    for (end = value; *end && !(*end == '#' && (end == value || strchr(" \t", end[-1])));)
        end++;
    while (end > value && strchr(" \t", end[-1]))
        end--;
    return sg_text(guard, "%.*s", (int)(end - value), value);
}

static bool in_section(const char *typed, const char *section)
{
    typed += strspn(typed, " \t");
    if (strncasecmp(typed, section, strlen(section)) != 0)
        return false;
    typed += strlen(section);
    return !typed[strspn(typed, " \t")];
}

/* The key of that name in that section or, failing that, in another. */
static const struct key *find_key(const char *section, const char *name)
{
    const struct key *found = NULL;

    for (const struct key *key = keys; key < keys + SG_COUNT(keys); key++)
        if (strcasecmp(name, key->name) == 0 && (!found || in_section(section, key->section)))
            found = key;
    return found;
}

/* A list can be longer than a line, so each line with its key adds to it. */
static bool is_list(const struct key *key)
{
    return key->set == set_packages || key->set == set_units;
}

static int take_setting(void *data, const char *section, const char *name, const char *typed)
{
    struct reading *reading = data;
    const struct key *key = find_key(section, name);
    struct slurmguard *guard = reading->guard;
    const char *value = bare_value(guard, typed ? typed : ""), *what = "";

    if (!key) {
        what = "unknown key";
    } else if (!in_section(section, key->section)) {
        what = sg_text(guard, "this key belongs under [%s]", key->section);
    } else if (reading->seen[key - keys].line && !is_list(key)) {
        if (!sg_equal(value, reading->seen[key - keys].value))
            what = sg_text(guard, "line %d gives it another value", reading->seen[key - keys].line);
    } else if (*value) {
        const char *earlier = reading->seen[key - keys].value;

        reading->seen[key - keys].line = reading->line;
        reading->seen[key - keys].value = earlier ? sg_text(guard, "%s %s", earlier, value) : value;
        if (!key->set(reading->settings, &(struct value){guard, value}))
            what = sg_text(guard, "expected %s, not \"%s\"", key->expected, value);
    }
    if (*what)
        mistake(reading, reading->line, name, what);
    return 1;
}

static void needs_reservations(struct reading *reading, const char *section, const char *name,
                               bool used)
{
    if (used && !reading->settings->fence)
        mistake(reading, reading->seen[find_key(section, name) - keys].line, name,
                "this value needs fence = reservation");
}

/* A deadline needs no second key. */
static void imply_reserve(struct reading *reading)
{
    struct sg_settings *settings = reading->settings;
    size_t action = (size_t)(find_key("restart", "overdue_action") - keys);

    if (settings->deadline >= SG_DURATION_ENDLESS || !settings->fence || reading->seen[action].line)
        return;
    settings->overdue_action = SG_OVERDUE_RESERVE;
    if (action < settings->listed.count)
        settings->listed.at[action].value = "reserve";
}

static void set_defaults(struct slurmguard *guard, struct sg_settings *settings)
{
    *settings = (struct sg_settings){.deadline = SG_DURATION_ENDLESS,
                                     .verify = "",
                                     .maintenance.guards_system_packages = true,
                                     .maintenance.reboot_if = "",
                                     .maintenance.soak_check = "",
                                     .notify = "",
                                     .metrics_file = ""};
    for (const struct key *key = keys; key < keys + SG_COUNT(keys); key++) {
        if (*key->fallback)
            key->set(settings, &(struct value){guard, key->fallback});
        SG_ADD(guard, &settings->listed,
               &((struct sg_setting){key->section, key->name, key->fallback, true}));
    }
}

static bool load(struct slurmguard *guard, const char *file, bool is_optional,
                 struct sg_settings *settings, struct sg_error *error)
{
    size_t length = 0;
    struct stat kind;

    set_defaults(guard, settings);
    /* Only a part of it might be there yet. */
    if (stat(file, &kind) == 0 && S_ISFIFO(kind.st_mode))
        return sg_fail(error, "%s is a pipe; save its text in a file", file);

    char *text = sg_file_load(guard, file, &length);
    struct reading reading = {
        .guard = guard, .error = error, .settings = settings, .file = file, .rest = text};

    /* A link to a file that is away is no wish for the defaults. */
    if (!text && errno == ENOENT && is_optional && lstat(file, &kind) < 0)
        return true;
    if (!text && errno != EFBIG)
        return sg_fail(error, "cannot read %s: %s", file, strerror(errno));
    if (!text || length > FILE_MAX)
        return sg_fail(error, "%s is larger than %d bytes", file, FILE_MAX);
    if (strlen(text) != length)
        return sg_fail(error, "%s holds NUL bytes; save it as UTF-8", file);
    if (sg_starts_with(text, BYTE_ORDER_MARK))
        reading.rest += strlen(BYTE_ORDER_MARK);
    /* They come with text that is copied from a web page, and no editor shows them. */
    for (char *at = text; (at = strstr(at, NO_BREAK_SPACE)); *at = ' ')
        memmove(at, at + 1, strlen(at));

    int bad_line = ini_parse_stream(next_line, &reading, take_setting, &reading);

    if (bad_line)
        mistake(&reading, bad_line, "", BAD_LINE);
    for (size_t i = 0; i < settings->listed.count; i++)
        if (reading.seen[i].line)
            settings->listed.at[i] =
                (struct sg_setting){keys[i].section, keys[i].name, reading.seen[i].value, false};
    imply_reserve(&reading);
    needs_reservations(&reading, "restart", "max_concurrent", settings->max_concurrent.number > 0);
    needs_reservations(&reading, "restart", "overdue_action",
                       settings->overdue_action == SG_OVERDUE_RESERVE);
    needs_reservations(&reading, "maintenance", "reboot", settings->maintenance.reboots);
    needs_reservations(&reading, "maintenance", "packages",
                       settings->maintenance.packages.count > 0);
    return !reading.first_mistake && sg_pool_is_whole(guard, error);
}

bool sg_settings_load(struct slurmguard *guard, struct sg_settings *settings,
                      struct sg_error *error)
{
    return load(guard, guard->config_file, true, settings, error);
}

bool sg_settings_load_file(struct slurmguard *guard, const char *file, struct sg_settings *settings,
                           struct sg_error *error)
{
    return load(guard, file, false, settings, error);
}

const struct sg_settings *sg_settings(struct slurmguard *guard)
{
    static const struct sg_settings unread = {
        .verify = "",
        .notify = "",
        .metrics_file = "",
        .maintenance = {.reboot_if = "", .partitions = "", .soak_check = ""},
        .mistake = "out of memory"};
    struct sg_error error;

    if (guard->view.settings)
        return guard->view.settings;

    struct sg_settings *settings = sg_allocate(guard, sizeof(*settings));

    if (!settings)
        return &unread;
    if (!sg_settings_load(guard, settings, &error))
        settings->mistake = sg_copy(guard, error.text);
    guard->view.settings = settings;
    return settings;
}
