#include "harness.h"

#include "base/names.h"

TEST(other_people_s_bytes_become_one_harmless_line)
{
    static const struct {
        const char *given, *utf8, *line;
    } texts[] = {
        {"%n $(x) \"a\\b\"", NULL, NULL},
        {"caf\xc3\xa9 \xe6\x97\xa5 \xf0\x9f\x98\x80", NULL, NULL},
        {"a\nb\tc\x7f", NULL, "a?b?c?"},
        {"\x1b[2J", NULL, "?[2J"},
        {"a\xc2\x9b.", NULL, "a??."},                     /* the same escape, as one character */
        {"a\xe2\x80\xaez\xe2\x80\xac", NULL, "a???z???"}, /* right-to-left override */
        {"\xe2\x81\xa7z\xe2\x81\xa9", NULL, "???z???"},   /* and isolate */
        {"\xd8\x9c \xe2\x80\x8f \xe2\x80\xa8", NULL, "?? ??? ???"}, /* marks, a line end */
        {"\xd7\x90 \xe2\x80\x8d \xe2\x80\xaf", NULL, NULL},         /* Hebrew, a joiner, a space */
        {"caf\xe9!", "caf?!", "caf?!"},
        {"cut \xe6\x97", "cut ??", "cut ??"},
        {"\xc0\x8a", "??", "??"},             /* a line end, written too long */
        {"\xed\xa0\x80", "???", "???"},       /* a surrogate */
        {"\xf4\x90\x80\x80", "????", "????"}, /* beyond Unicode */
    };
    char copy[64];

    EACH (text, texts) {
        SG_COPY(copy, text->given);
        sg_make_utf8(copy);
        ck_assert_str_eq(copy, text->utf8 ? text->utf8 : text->given);
        SG_COPY(copy, text->given);
        sg_make_line(copy);
        ck_assert_str_eq(copy, text->line ? text->line : text->given);
    }
}

TEST(a_message_may_quote_itself_and_is_cut_to_valid_text)
{
    sg_explain(&guard->message, "a\nb");
    sg_explain(&guard->message, "why: %s", guard->message.text);
    ck_assert_str_eq(guard->message.text, "why: a?b");
    sg_explain(&guard->message, "%*s\xc3\xa9 and more", SG_TEXT_MAX - 5, "");
    ck_assert(sg_ends_with(guard->message.text, " ?..."));
}

TEST(text_that_does_not_fit_is_reported)
{
    char text[4];

    ck_assert(SG_COPY(text, "ab") && SG_APPEND(text, "c"));
    ck_assert(!SG_APPEND(text, "d") && sg_equal(text, "abc"));
}

TEST(a_number_has_digits_only_and_a_limit)
{
    static const char *const wrong[] = {"", " 1", "+1", "-1", "101", "18446744073709551617"};
    const char *cursor = "0100x";
    uint64_t number;

    ck_assert(sg_take_number(&cursor, 100, &number) && number == 100 && *cursor == 'x');
    EACH (text, wrong)
        ck_assert_msg(!sg_take_number(&(const char *){*text}, 100, &number), "%s", *text);
}

/* It becomes the name of a file in three folders. */
TEST(a_service_s_name_is_never_a_path_or_another_kind_of_unit)
{
    static const char *const wrong[] = {"",    "..", "../x",       "a/b",    "-x",
                                        "a b", "a*", "home.mount", "getty@", "slurmd@.service"};

    ck_assert_str_eq(sg_service_name(guard, "slurmd-25.11"), "slurmd-25.11.service");
    ck_assert_str_eq(sg_service_name(guard, "a@b\\x2d.service"), "a@b\\x2d.service");
    EACH (given, wrong)
        ck_assert_msg(!sg_service_name(guard, *given), "%s", *given);
    ck_assert(!sg_service_name(guard, sg_text(guard, "%0250d", 0)));
}

TEST(a_pattern_may_be_a_glob_but_not_one_for_every_service)
{
    static const char *const wrong[] = {"*", "*.service", "?*", "a*/b", "a*.mount", "getty@"};

    ck_assert_str_eq(sg_service_pattern(guard, "nvidia-*"), "nvidia-*.service");
    ck_assert_str_eq(sg_service_pattern(guard, "getty@*"), "getty@*.service");
    EACH (given, wrong)
        ck_assert_msg(!sg_service_pattern(guard, *given), "%s", *given);
}

TEST(slurmdbd_is_no_slurmd)
{
    ck_assert(sg_is_slurmd_name("slurmd.service") && sg_is_slurmd_name("slurmd-25.11.service"));
    ck_assert(sg_is_slurmd_name("slurmd@n1.service"));
    ck_assert(!sg_is_slurmd_name("slurmdbd.service") && !sg_is_slurmd_name("slurmd-x.socket"));
}
