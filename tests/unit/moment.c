/* The times that --since takes. */
#include "config/moment.h"

#include "harness.h"

/* 2026-03-01 12:00 UTC, which is 13:00 in the zone below. */
#define NOON INT64_C(1772366400)
#define HOUR INT64_C(3600)

TEST(dates_are_local_unless_they_name_a_zone_and_durations_lie_in_the_past)
{
    static const struct {
        const char *text;
        int64_t moment;
    } known[] = {
        {"2026-03-01", NOON - 13 * HOUR},
        {"2026-03-01 13:00", NOON},
        {"2026-03-01T13:00:05", NOON + 5},
        {"2026-03-01T12:00:00Z", NOON},
        {"2026-03-01 12:00 UTC", NOON},
        {"2026-03-01T07:00:00-05:00", NOON},
        {"@1772366400", NOON},
        {"1772366400", NOON},
        {"now", NOON},
        {"today", NOON - 13 * HOUR},
        {"yesterday", NOON - 37 * HOUR},
        {"2h", NOON - 2 * HOUR},
        {"2 hours ago", NOON - 2 * HOUR},
        {"-2h", NOON - 2 * HOUR},
        {"now-2hours", NOON - 2 * HOUR},
        {"1-00:00:00", NOON - 24 * HOUR},
        {"3600", NOON - HOUR},
    };
    int64_t moment;

    set_time_zone("CET-1");
    EACH (one, known)
        ck_assert_msg(sg_moment_parse(one->text, NOON, &moment) && moment == one->moment, "%s",
                      one->text);
}

TEST(a_time_that_could_be_misread_is_refused)
{
    static const char *const refused[] = {
        "",         "soon", "14:00", "2026-03",    "20260301",        "2026-02-30",
        "infinity", "@",    "@-1",   "@1x",        "1772366400000",   "2026-03-01 25:00",
        "@0",       " ago", "-",     "2026-13-01", "2026-03-01 noon",
    };
    int64_t moment;

    EACH (text, refused)
        ck_assert_msg(!sg_moment_parse(*text, NOON, &moment), "%s", *text);
}

TEST(a_time_ahead_counts_from_now_on)
{
    static const char *const two_days[] = {"2d", "+2d", "now+48h", "2-00:00:00",
                                           "2026-03-03 12:00"};
    static const char *const bad[] = {"2d ago", "-2d", "now-2d", "soon", "14:00", ""};
    int64_t noon = 1772366400, moment;

    set_time_zone("UTC");
    EACH (text, two_days)
        ck_assert_msg(sg_moment_parse_ahead(*text, noon, &moment) && moment == noon + 2 * 86400L,
                      "%s", *text);
    EACH (text, bad)
        ck_assert_msg(!sg_moment_parse_ahead(*text, noon, &moment), "%s", *text);
    ck_assert(sg_moment_parse_ahead("tomorrow", noon, &moment) && moment == noon + 43200);
    ck_assert(sg_moment_parse_ahead("tomorrow 12:00", noon, &moment) && moment == noon + 86400);
    ck_assert(sg_moment_parse_ahead("today 18:30", noon, &moment) && moment == noon + 23400);
    ck_assert(!sg_moment_parse_ahead("tomorrow 25:00", noon, &moment));
    ck_assert(!sg_moment_parse("tomorrow", noon, &moment));
}
