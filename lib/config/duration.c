#include "config/duration.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define YEAR (31557600 * SG_SEC)
#define LONGEST SG_DURATION_ENDLESS

static const struct {
    sg_usec length;
    const char *names[5];
} units[] = {
    {1, {"us", "usec"}},
    {SG_MSEC, {"ms", "msec"}},
    {SG_SEC, {"", "s", "sec", "second", "seconds"}},
    {SG_MINUTE, {"m", "min", "minute", "minutes"}},
    {SG_HOUR, {"h", "hr", "hour", "hours"}},
    {SG_DAY, {"d", "day", "days"}},
    {7 * SG_DAY, {"w", "week", "weeks"}},
    {YEAR / 12, {"month", "months"}},
    {YEAR, {"y", "year", "years"}},
};

static sg_usec take_unit(const char **cursor)
{
    const char *name = *cursor;
    size_t length = 0;

    while (isalpha((unsigned char)name[length]))
        length++;
    *cursor += length;
    /* A month to systemd, a minute to someone who types in capitals. */
    if (length == 1 && *name == 'M')
        return 0;
    for (size_t i = 0; i < SG_COUNT(units); i++)
        for (size_t k = 0; k < SG_COUNT(units[i].names) && units[i].names[k]; k++)
            if (strlen(units[i].names[k]) == length &&
                strncasecmp(name, units[i].names[k], length) == 0)
                return units[i].length;
    return 0;
}

static bool take_term(const char **cursor, sg_usec *term)
{
    const char *fraction = "";
    uint64_t whole;

    if (!sg_take_number(cursor, LONGEST, &whole))
        return false;
    if (**cursor == '.') {
        fraction = *cursor + 1;
        *cursor = fraction + strspn(fraction, "0123456789");
        if (*cursor == fraction || **cursor == '.')
            return false;
    }
    *cursor += strspn(*cursor, " \t");

    sg_usec unit = take_unit(cursor);

    if (unit == 0 || whole > LONGEST / unit)
        return false;
    for (*term = whole * unit; isdigit((unsigned char)*fraction); fraction++) {
        unit /= 10;
        *term += (sg_usec)(*fraction - '0') * unit;
    }
    return true;
}

static bool take_terms(const char **cursor, sg_usec *total)
{
    sg_usec term;

    do {
        if (!take_term(cursor, &term) || term > LONGEST - *total)
            return false;
        *total += term;
        *cursor += strspn(*cursor, " \t");
    } while (**cursor);
    return true;
}

/* M:S, H:M:S, D-H, D-H:M or D-H:M:S. As in Slurm, a field may run over: 0-48, 90:00. */
static bool take_slurm_time(const char **cursor, sg_usec *total)
{
    bool has_days = strchr(*cursor, '-');
    uint64_t days = 0, seconds = 0, field;
    unsigned fields = 0;

    if (has_days && (!sg_take_number(cursor, LONGEST / SG_DAY, &days) || *(*cursor)++ != '-'))
        return false;
    for (;; ++*cursor) {
        if (++fields > 3 || !sg_take_number(cursor, UINT32_MAX, &field))
            return false;
        seconds = seconds * 60 + field;
        if (**cursor != ':')
            break;
    }
    for (; has_days && fields < 3; fields++)
        seconds *= 60;
    *total = days * SG_DAY + seconds * SG_SEC;
    return seconds <= LONGEST / SG_SEC && *total <= LONGEST;
}

static bool take_endless(const char **cursor, sg_usec *total)
{
    static const char *const words[] = {"infinity", "infinite", "unlimited"};

    for (size_t i = 0; i < SG_COUNT(words); i++) {
        if (strncasecmp(*cursor, words[i], strlen(words[i])) == 0) {
            *cursor += strlen(words[i]);
            *total = SG_DURATION_ENDLESS;
            return true;
        }
    }
    return false;
}

bool sg_duration_parse(const char *text, sg_usec *duration)
{
    sg_usec total = 0;

    text += strspn(text, " \t");

    /* The notations do not mix: "1d 12:00" could end in hours or in minutes. */
    bool taken = take_endless(&text, &total) ||
                 (strpbrk(text, ":-") ? take_slurm_time : take_terms)(&text, &total);

    if (!taken || text[strspn(text, " \t")])
        return false;
    *duration = total;
    return true;
}
