#include "config/window.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/text.h"

#define DAY_MINUTES (24 * 60)
#define EVERY_DAY 0x7fU

static bool take_dash(const char **cursor)
{
    const char *at = *cursor + strspn(*cursor, " \t");
    size_t length = *at == '-' ? 1 : sg_starts_with(at, "..") ? 2 : 0;

    if (length)
        *cursor = at + length + strspn(at + length, " \t");
    return length > 0;
}

static bool take_day(const char **cursor, unsigned *day)
{
    static const char *const names[] = {"monday", "tuesday",  "wednesday", "thursday",
                                        "friday", "saturday", "sunday"};
    size_t length = 0;

    while (isalpha((unsigned char)(*cursor)[length]))
        length++;
    for (*day = 0; length >= 2 && *day < 7; ++*day) {
        if (strncasecmp(*cursor, names[*day], length) == 0) {
            *cursor += length;
            return true;
        }
    }
    return false;
}

static bool take_days(const char **cursor, unsigned *days)
{
    unsigned day, last;

    if (!take_day(cursor, &day))
        return false;
    last = day;
    if (take_dash(cursor) && !take_day(cursor, &last))
        return false;
    for (*days |= 1U << day; day != last; *days |= 1U << day)
        day = (day + 1) % 7;
    return true;
}

static bool take_time(const char **cursor, unsigned *minute_of_day)
{
    const char *hours = *cursor;
    uint64_t hour, minute = 0;

    if (!sg_take_number(cursor, 24, &hour))
        return false;
    if (**cursor == ':') {
        const char *minutes = ++*cursor;

        if (!sg_take_number(cursor, hour == 24 ? 0 : 59, &minute) || *cursor - minutes != 2)
            return false;
    } else if (*cursor - hours > 2) {
        return false; /* 0015 is no 15:00 */
    }
    *minute_of_day = (unsigned)(hour * 60 + minute);
    return true;
}

static bool take_times(const char **cursor, unsigned *from, unsigned *to)
{
    if (!take_time(cursor, from) || !take_dash(cursor))
        return false;

    const char *end = *cursor;

    if (!take_time(cursor, to))
        return false;

    /* 9-5 could end in the afternoon or the next morning, and 2-2 could mean never or always. */
    bool is_bare_hour = *cursor - end <= 2;
    bool may_be_afternoon = is_bare_hour && *to > 0 && *to < *from && *from < 13 * 60;

    return !may_be_afternoon && *from != *to && *from != DAY_MINUTES;
}

static void open_on(struct sg_window *window, unsigned days, unsigned from, unsigned to)
{
    if (to < from)
        to += DAY_MINUTES;
    for (unsigned day = 0; day < 7; day++) {
        for (unsigned at = from; days & 1U << day && at < to; at++) {
            unsigned minute = (day * DAY_MINUTES + at) % SG_WEEK_MINUTES;

            window->closed[minute / 8] &= (uint8_t) ~(1U << minute % 8);
        }
    }
}

bool sg_window_parse(const char *text, struct sg_window *window)
{
    unsigned days = 0, from, to;
    bool has_times = false;

    memset(window->closed, 0xff, sizeof(window->closed));
    while (*(text += strspn(text, " \t,"))) {
        if (isdigit((unsigned char)*text)) {
            if (!take_times(&text, &from, &to))
                return false;
            open_on(window, days ? days : EVERY_DAY, from, to);
            has_times = true;
            continue;
        }
        /* "22:00-06:00 Sat" reads as Saturday night, and would mean every night. */
        if (has_times && !days)
            return false;
        if (has_times)
            days = 0;
        has_times = false;
        if (!take_days(&text, &days))
            return false;
    }
    if (!has_times)
        open_on(window, days ? days : EVERY_DAY, 0, DAY_MINUTES);
    return true;
}

static bool is_open(const struct sg_window *window, int64_t time)
{
    struct tm local;

    if (!localtime_r(&(time_t){time}, &local))
        return false;

    int minute = (local.tm_wday + 6) % 7 * DAY_MINUTES + local.tm_hour * 60 + local.tm_min;

    return !(window->closed[minute / 8] & 1U << minute % 8);
}

/*
 * Walks real minutes, so a change to or from daylight saving needs no arithmetic. It can skip a
 * whole window, hence a second week.
 */
int64_t sg_window_next(const struct sg_window *window, int64_t time)
{
    tzset();
    for (int step = 0; step <= 2 * SG_WEEK_MINUTES + DAY_MINUTES && !is_open(window, time); step++)
        time += 60 - time % 60;
    return time;
}

int64_t sg_window_room(const struct sg_window *window, int64_t time, int64_t most)
{
    static const struct sg_window always;
    int64_t end = time;

    if (memcmp(window, &always, sizeof(always)) == 0)
        return most;
    tzset();
    while (end < time + most && is_open(window, end))
        end += 60 - end % 60;
    return end < time + most ? end - time : most;
}

int64_t sg_window_fit(const struct sg_window *window, int64_t time, int64_t length)
{
    int64_t best = time, best_room = 0, last = time + INT64_C(60) * (SG_WEEK_MINUTES + DAY_MINUTES);

    while (best_room < length && time < last) {
        time = sg_window_next(window, time);

        int64_t room = sg_window_room(window, time, length);

        if (room > best_room) {
            best = time;
            best_room = room;
        }
        time += room + 1;
    }
    return best;
}

/* A later time never gets an earlier fit, so the last one is found by halving. */
int64_t sg_window_last_fit(const struct sg_window *window, int64_t time, int64_t length)
{
    int64_t early = time - INT64_C(60) * (SG_WEEK_MINUTES + DAY_MINUTES), late = time;

    if (sg_window_fit(window, time, length) == time)
        return time;
    while (late - early > 1) {
        int64_t middle = early + (late - early) / 2;

        *(sg_window_fit(window, middle, length) <= time ? &early : &late) = middle;
    }
    return sg_window_fit(window, early, length);
}
