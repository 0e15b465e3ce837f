#include "config/duration.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define YEAR (31557600 * SG_SEC)
#define LONGEST (100 * YEAR)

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

bool sg_duration_parse(const char *text, sg_usec *duration)
{
    sg_usec total = 0, term;

    if (strcasecmp(text, "infinity") == 0) {
        *duration = LONGEST;
        return true;
    }
    text += strspn(text, " \t");
    do {
        if (!take_term(&text, &term) || term > LONGEST - total)
            return false;
        total += term;
        text += strspn(text, " \t");
    } while (*text);
    *duration = total;
    return true;
}
