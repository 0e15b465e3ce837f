#include "slurm/marker.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Slurm reads a digit after the colon as a size. */
#define VERSION_1 "slurmguard:v1"
#define TIME "%Y-%m-%dT%H:%M:%SZ"
/* Cloud managers pick "Key=" out of any text. The others have a meaning in the record. */
#define ESCAPED "=;%|"

const char *const sg_marker_states[] = {"",       "begun",    "soaking",  "passed",
                                        "failed", "accepted", "rejected", "unknown"};

/* Burst buffer plugins split the field at commas, so each is written as '|'. */
static const char *escape(struct slurmguard *guard, const char *value)
{
    char *text = sg_allocate(guard, 3 * strlen(value) + 1), *end = text;

    for (; text && *value; value++) {
        if (strchr(ESCAPED, *value))
            end += snprintf(end, sizeof("%00"), "%%%02X", (unsigned)*value);
        else
            *end++ = (char)(*value == ',' ? '|' : *value);
    }
    return text ? text : "";
}

static const char *unescape(struct slurmguard *guard, const char *text)
{
    char *value = sg_allocate(guard, strlen(text) + 1), *end = value;

    for (; value && *text; text++) {
        if (*text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
            *end++ = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
            text += 2;
        } else {
            *end++ = (char)(*text == '|' ? ',' : *text);
        }
    }
    return sg_line(guard, value ? value : "");
}

static void add_field(struct slurmguard *guard, struct sg_names *fields, const char *key,
                      const char *value)
{
    if (value && *value)
        sg_names_add(guard, fields, sg_text(guard, "%s: %s", key, escape(guard, value)));
}

static void add_time(struct slurmguard *guard, struct sg_names *fields, const char *key,
                     int64_t time)
{
    char text[SG_DATE_MAX];
    struct tm date;

    if (time && gmtime_r(&(time_t){time}, &date) && strftime(text, sizeof(text), TIME, &date))
        add_field(guard, fields, key, text);
}

const char *sg_marker_format(struct slurmguard *guard, const struct sg_marker *marker)
{
    struct sg_names fields = {0};

    sg_names_add(guard, &fields, VERSION_1);
    add_field(guard, &fields, "state", sg_marker_states[marker->state]);
    add_field(guard, &fields, "nodes", marker->nodes);
    add_time(guard, &fields, "since", marker->since);
    add_time(guard, &fields, "due", marker->due);
    add_time(guard, &fields, "until", marker->until);
    add_field(guard, &fields, "by", marker->who);
    add_field(guard, &fields, "reason", marker->reason);
    add_field(guard, &fields, "drain", marker->drain);
    add_field(guard, &fields, "goal", marker->goal);
    add_field(guard, &fields, "scope", marker->scope);
    if (marker->soak)
        add_field(guard, &fields, "soak", sg_text(guard, "%" PRIu64 "s", marker->soak));
    SG_EACH (update, &marker->updates)
        add_field(guard, &fields, "update", *update);
    return sg_join(guard, &fields, "; ");
}

static bool read_time(const char *text, int64_t *time)
{
    struct tm date = {0};
    const char *end = strptime(text, TIME, &date);

    return end && !*end && (*time = timegm(&date)) > 0;
}

static enum sg_marker_state state_named(const char *word)
{
    enum sg_marker_state state = SG_UNMARKED;

    while (state < SG_MARKED_UNKNOWN && !sg_equal(sg_marker_states[state], word))
        state++;
    return state;
}

static bool read_field(struct slurmguard *guard, const char *field, struct sg_marker *marker)
{
    const char *colon = strstr(field, ": ");

    if (!colon || *field++ != ' ')
        return false;

    const char *key = sg_text(guard, "%.*s", (int)(colon - field), field);
    const char *value = unescape(guard, colon + 2);

    if (sg_equal(key, "since"))
        return read_time(value, &marker->since);
    if (sg_equal(key, "due"))
        return read_time(value, &marker->due);
    if (sg_equal(key, "until"))
        return read_time(value, &marker->until);
    if (sg_equal(key, "soak"))
        return sg_take_number(&value, UINT32_MAX, &marker->soak) && sg_equal(value, "s");
    if (sg_equal(key, "state"))
        marker->state = state_named(value);
    else if (sg_equal(key, "nodes"))
        marker->nodes = value;
    else if (sg_equal(key, "by"))
        marker->who = value;
    else if (sg_equal(key, "reason"))
        marker->reason = value;
    else if (sg_equal(key, "drain"))
        marker->drain = value;
    else if (sg_equal(key, "goal"))
        marker->goal = value;
    else if (sg_equal(key, "scope"))
        marker->scope = value;
    else if (sg_equal(key, "update"))
        SG_ADD(guard, &marker->updates, &value);
    return true;
}

void sg_marker_parse(struct slurmguard *guard, const char *text, struct sg_marker *marker)
{
    struct sg_names fields = sg_split(guard, text, ";");
    struct sg_marker read = *marker;
    bool is_sound = fields.count && sg_equal(fields.at[0], VERSION_1);

    for (size_t i = 1; is_sound && i < fields.count; i++)
        is_sound = read_field(guard, fields.at[i], &read);
    if (is_sound && *read.nodes)
        *marker = read;
    else
        marker->state = SG_MARKED_UNKNOWN;
}
