#include "config/moment.h"

#include <string.h>
#include <time.h>

#include "base/text.h"
#include "config/duration.h"

#define DIGITS "0123456789"

/* Moves past a time of day, if there is one. */
static const char *take_clock(const char *text, struct tm *date)
{
    static const char *const formats[] = {"T%H:%M:%S", "T%H:%M", " %H:%M:%S", " %H:%M"};

    for (size_t i = 0; i < SG_COUNT(formats); i++) {
        struct tm read = *date;
        const char *rest = strptime(text, formats[i], &read);

        if (rest) {
            *date = read;
            return rest;
        }
    }
    return text;
}

static bool parse_date(const char *text, int64_t *moment)
{
    struct tm date = {.tm_isdst = -1}, zone = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &date);
    int day = date.tm_mday;

    if (!rest)
        return false;
    rest = take_clock(rest, &date);

    const char *end = sg_equal(rest, " UTC") ? "" : strptime(rest, " %z", &zone);

    if (*rest && (!end || *end))
        return false;
    *moment = *rest ? timegm(&date) - zone.tm_gmtoff : mktime(&date);
    /* Both would turn 30 February into a day in March. */
    return date.tm_mday == day;
}

/* `clock` is what follows the day's name: "" for its midnight, or a time such as " 12:00". */
static bool parse_day(int days_ahead, const char *clock, int64_t now, int64_t *moment)
{
    struct tm today;

    tzset();
    if (!localtime_r(&(time_t){now}, &today))
        return false;

    struct tm date = {.tm_year = today.tm_year,
                      .tm_mon = today.tm_mon,
                      .tm_mday = today.tm_mday + days_ahead,
                      .tm_isdst = -1};

    if (*take_clock(clock, &date))
        return false;
    *moment = mktime(&date);
    return true;
}

/* `sign` is '-' for a time before `now`, and '+' for one after it. */
static bool parse_span(const char *text, int64_t now, char sign, int64_t *moment)
{
    const char *colon = strchr(text, ':');
    char span[64];
    sg_usec age;

    /* Slurm would read "14:00" as 14 minutes, but a time of day is more likely meant. */
    if ((colon && colon == strrchr(text, ':') && !strchr(text, '-')) ||
        !SG_COPY(span, text + (sg_starts_with(text, "now") && text[3] == sign ? 4 : *text == sign)))
        return false;
    if (sign == '-' && sg_ends_with(span, " ago"))
        span[strlen(span) - strlen(" ago")] = '\0';
    if (!sg_duration_parse(span, &age))
        return false;
    *moment = now + (sign == '-' ? -1 : 1) * (int64_t)(age / SG_SEC);
    return true;
}

static bool parse_epoch(const char *text, int64_t *moment)
{
    uint64_t seconds;

    if (!sg_take_number(&text, UINT64_C(9999999999), &seconds) || *text)
        return false;
    *moment = (int64_t)seconds;
    return true;
}

static bool parse(const char *text, int64_t now, char sign, int64_t *moment)
{
    size_t digits = strspn(text, DIGITS);

    if (*text == '@')
        return parse_epoch(text + 1, moment);
    /* As an age, "20260301" or "2026-03" would be long ago, and every node would look patched. */
    if (digits >= 8)
        return digits == 10 && parse_epoch(text, moment);
    if (digits == 4 && text[digits] == '-')
        return parse_date(text, moment);
    if (sg_starts_with(text, "today"))
        return parse_day(0, text + strlen("today"), now, moment);
    if (sg_starts_with(text, "yesterday"))
        return parse_day(-1, text + strlen("yesterday"), now, moment);
    if (sign == '+' && sg_starts_with(text, "tomorrow"))
        return parse_day(1, text + strlen("tomorrow"), now, moment);
    return parse_span(sg_equal(text, "now") ? "0" : text, now, sign, moment);
}

bool sg_moment_parse(const char *text, int64_t now, int64_t *moment)
{
    return parse(text, now, '-', moment) && *moment > 0;
}

bool sg_moment_parse_ahead(const char *text, int64_t now, int64_t *moment)
{
    return parse(text, now, '+', moment) && *moment > 0;
}
