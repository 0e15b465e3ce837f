#include "harness.h"

#include "config/duration.h"

TEST(durations_mean_what_they_mean_to_systemd)
{
    static const struct {
        const char *text;
        sg_usec length;
    } durations[] = {
        {"0", 0},
        {"90", 90000000},
        {"5s", 5000000},
        {"90m", 5400000000},
        {"7d", 604800000000},
        {"250ms", 250000},
        {"1.5h", 5400000000},
        {"0.001s", 1000},
        {"1h30min", 5400000000},
        {" 2 days 12 hours ", 216000000000},
        {"2w", 1209600000000},
        {"1month", 2629800000000},
        {"100y", 3155760000000000},
    };

    EACH (duration, durations) {
        sg_usec length = 1;

        ck_assert_msg(sg_duration_parse(duration->text, &length), "%s", duration->text);
        ck_assert_uint_eq(length, duration->length);
    }
}

TEST(slurm_s_forms_mean_what_they_mean_to_slurm)
{
    static const struct {
        const char *text;
        uint64_t seconds;
    } durations[] = {
        {"24:00", 1440},          {"90:05", 5405},
        {"24:00:00", 86400},      {" 1:02:03 ", 3723},
        {"1-12", 129600},         {"0-48", 172800},
        {"2-03:04", 183840},      {"1-00:00:00", 86400},
        {"2-03:04:05", 183845},   {"0:00", 0},
        {"36525-0", 3155760000},  {"UNLIMITED", 3155760000},
        {"INFINITE", 3155760000},
    };

    EACH (duration, durations) {
        sg_usec length = 1;

        ck_assert_msg(sg_duration_parse(duration->text, &length), "%s", duration->text);
        ck_assert_uint_eq(length, duration->seconds * SG_SEC);
    }
}

TEST(letter_case_does_not_matter)
{
    sg_usec length;

    ck_assert(sg_duration_parse("7D 1 Hour", &length) && length == 7 * SG_DAY + SG_HOUR);
    ck_assert(sg_duration_parse("Infinity", &length) && length == 36525 * SG_DAY);
}

TEST(what_is_wrong_ambiguous_or_too_long_is_refused)
{
    static const char *const texts[] = {
        "",
        " ",
        "d",
        "-5s",
        "5x",
        "1,5h",
        "1.h",
        "1.2.3s",
        "90M",
        "1e3s",
        "1d 12:00",
        "1:30h",
        "1:2:3:4",
        "1-2:3:4:5",
        "1-",
        "1:",
        ":30",
        "1::2",
        "1:2-3",
        "-1",
        "2026-12-31",
        "1-2 3",
        "1:30.5",
        "36525-0:0:1",
        "4294967295:00:00",
        "infinite loop",
        "101y",
        "100y 1us",
        "5s junk",
        "18446744073709551616",
    };

    EACH (text, texts) {
        sg_usec length = 1;

        ck_assert_msg(!sg_duration_parse(*text, &length) && length == 1, "%s", *text);
    }
}

TEST(a_back_off_doubles_up_to_its_limit_for_ever)
{
    ck_assert_uint_eq(sg_back_off(SG_SEC, SG_MINUTE, 0), SG_SEC);
    ck_assert_uint_eq(sg_back_off(SG_SEC, SG_MINUTE, 5), 32 * SG_SEC);
    for (uint64_t tries = 6; tries < 200; tries++)
        ck_assert_uint_eq(sg_back_off(SG_SEC, SG_MINUTE, tries), SG_MINUTE);
}
