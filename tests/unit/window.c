#include "harness.h"

#include <time.h>

#include "config/window.h"

/* In 2026 the clocks go forward on Sunday 29 March at 02:00, and back on 25 October at 03:00. */
#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"

/* When the window is next open, by the local clock. `from` is "2026-03-02 21:00 +0100". */
static const char *opening(const char *text, const char *from)
{
    static char date[SG_DATE_MAX];
    struct sg_window window;
    struct tm time = {0};

    ck_assert_msg(sg_window_parse(text, &window), "%s", text);
    ck_assert(strptime(from, "%Y-%m-%d %H:%M %z", &time));

    long offset = time.tm_gmtoff;

    return sg_date(sg_window_next(&window, timegm(&time) - offset), date);
}

/* 2 March 2026 is a Monday. */
#define expect_opening(text, from, expected)                                                       \
    ck_assert_str_eq(opening(text, "2026-03-" from " Z"), "2026-03-" expected " UTC")

TEST(no_window_is_always_open)
{
    expect_opening("", "02 13:07", "02 13:07");
    ck_assert_int_eq(sg_window_next(&(struct sg_window){0}, 1234567), 1234567);
}

TEST(a_window_includes_its_start_and_not_its_end)
{
    expect_opening("02:00-04:00", "02 01:59", "02 02:00");
    expect_opening("02:00-04:00", "02 02:00", "02 02:00");
    expect_opening("02:00-04:00", "02 03:59", "02 03:59");
    expect_opening("02:00-04:00", "02 04:00", "03 02:00");
}

TEST(a_night_belongs_to_the_day_on_which_it_starts)
{
    expect_opening("Mon..Fri 22:00-06:00", "02 03:00", "02 22:00");
    expect_opening("Mon..Fri 22:00-06:00", "07 05:59", "07 05:59");
    expect_opening("Mon..Fri 22:00-06:00", "07 06:00", "09 22:00");
    expect_opening("Sun 23:00-01:00", "02 00:30", "02 00:30");
}

TEST(a_window_may_end_at_midnight)
{
    expect_opening("Mon 22:00-24:00", "02 23:59", "02 23:59");
    expect_opening("Mon 22:00-24:00", "03 00:00", "09 22:00");
    expect_opening("Mon 22:00-00:00", "03 00:00", "09 22:00");
}

TEST(an_hour_needs_no_minutes)
{
    expect_opening("Mon-Fri 9-17", "02 08:59", "02 09:00");
    expect_opening("Mon-Fri 9-17", "06 16:59", "06 16:59");
    expect_opening("Mon-Fri 9-17", "06 17:00", "09 09:00");
    expect_opening("22-6", "03 05:59", "03 05:59");
    expect_opening("22-06", "03 06:00", "03 22:00");
    expect_opening("9-17:30", "02 17:29", "02 17:29");
    expect_opening("Tue 0-24", "02 12:00", "03 00:00");
    expect_opening("9-0", "02 23:59", "02 23:59");
    expect_opening("09:00-05:00", "03 04:59", "03 04:59");
}

TEST(days_alone_are_open_all_day)
{
    expect_opening("Sat,Sun", "02 12:00", "07 00:00");
    expect_opening("Fri-Mon", "02 23:59", "02 23:59");
    expect_opening("Fri-Mon", "03 00:00", "06 00:00");
    expect_opening("Mon..Fri 22:00-06:00, Sat,Sun", "07 12:00", "07 12:00");
}

TEST(several_times_share_the_days_before_them)
{
    expect_opening("tuesday 1:00 - 2:00, 12:00..13:00", "02 12:30", "03 01:00");
    expect_opening("tuesday 1:00 - 2:00, 12:00..13:00", "03 02:00", "03 12:00");
}

TEST(a_window_keeps_to_the_wall_clock_across_daylight_saving)
{
    set_time_zone(BERLIN);
    ck_assert_str_eq(opening("04:00-05:00", "2026-03-28 12:00 +0100"), "2026-03-29 04:00 CEST");
    ck_assert_str_eq(opening("04:00-05:00", "2026-10-24 12:00 +0200"), "2026-10-25 04:00 CET");
}

TEST(an_hour_that_is_skipped_does_not_open)
{
    set_time_zone(BERLIN);
    ck_assert_str_eq(opening("02:30-04:00", "2026-03-29 01:00 +0100"), "2026-03-29 03:00 CEST");
    ck_assert_str_eq(opening("Sun 02:00-03:00", "2026-03-22 03:00 +0100"), "2026-04-05 02:00 CEST");
}

TEST(an_hour_that_is_repeated_opens_twice)
{
    set_time_zone(BERLIN);
    ck_assert_str_eq(opening("02:00-02:30", "2026-10-25 01:00 +0200"), "2026-10-25 02:00 CEST");
    ck_assert_str_eq(opening("02:00-02:30", "2026-10-25 02:30 +0200"), "2026-10-25 02:00 CET");
}

/* When that many minutes fit, from the given day and time in March 2026. */
static const char *fit(const char *text, const char *from, int64_t minutes)
{
    static char date[SG_DATE_MAX];
    struct tm time = {.tm_year = 126, .tm_mon = 2};
    struct sg_window window;

    ck_assert(sg_window_parse(text, &window) && strptime(from, "%d %H:%M", &time));
    return sg_date(sg_window_fit(&window, timegm(&time), minutes * 60), date);
}

TEST(an_action_fits_only_where_it_would_end_in_the_window)
{
    ck_assert_str_eq(fit("", "06 16:59", 1440), "2026-03-06 16:59 UTC");
    ck_assert_str_eq(fit("Mon-Fri 9-17", "06 16:50", 10), "2026-03-06 16:50 UTC");
    ck_assert_str_eq(fit("Mon-Fri 9-17", "06 16:51", 10), "2026-03-09 09:00 UTC");
    ck_assert_str_eq(fit("9-9:30, 22-6", "02 08:00", 60), "2026-03-02 22:00 UTC");
}

static const char *last_fit(const char *text, int day, int hour, int64_t minutes)
{
    static char date[SG_DATE_MAX];
    struct tm time = {.tm_year = 126, .tm_mon = 2, .tm_mday = day, .tm_hour = hour};
    struct sg_window window;

    ck_assert(sg_window_parse(text, &window));
    return sg_date(sg_window_last_fit(&window, timegm(&time), minutes * 60), date);
}

TEST(the_last_fit_before_a_deadline)
{
    ck_assert_str_eq(last_fit("", 8, 12, 60), "2026-03-08 12:00 UTC");
    ck_assert_str_eq(last_fit("Mon-Fri 9-17", 6, 12, 60), "2026-03-06 12:00 UTC");
    ck_assert_str_eq(last_fit("Mon-Fri 9-17", 8, 12, 60), "2026-03-06 16:00 UTC");
    ck_assert_str_eq(last_fit("Sun 13-14", 8, 12, 10), "2026-03-01 13:50 UTC");
    ck_assert_str_eq(last_fit("9-9:30, 11-11:10", 8, 12, 60), "2026-03-08 09:00 UTC");
}

TEST(an_action_that_never_fits_gets_the_longest_opening)
{
    ck_assert_str_eq(fit("9-9:30", "02 09:01", 60), "2026-03-03 09:00 UTC");
    ck_assert_str_eq(fit("Mon 9-9:30", "02 09:01", 60), "2026-03-09 09:00 UTC");
    ck_assert_str_eq(fit("Mon 9-9:30, Thu 9-9:45", "02 08:00", 60), "2026-03-05 09:00 UTC");
}

TEST(what_is_wrong_or_ambiguous_is_refused)
{
    static const char *const texts[] = {
        "22:00",
        "9-5",
        "12:30-1",
        "9",
        "9-9",
        "9-25",
        "9:-17",
        "0015-0020",
        "9am-5pm",
        "22:00-",
        "25:00-26:00",
        "22:60-23:00",
        "22:0-23:00",
        "24:00-02:00",
        "22:00-24:30",
        "02:00-02:00",
        "10:00pm-11:00pm",
        "T",
        "Mon..",
        "22:00-06:00 Sat",
        "weekend",
        "Mondays",
        "22:00:00-23:00:00",
        "22:00-06:00 UTC",
    };

    EACH (text, texts)
        ck_assert_msg(!sg_window_parse(*text, &(struct sg_window){0}), "%s", *text);
}
