#include "harness.h"

#include "actions/packages/apt.h"

#define HEAD "VERSION 2\nAPT::Architecture=amd64\n"

static struct sg_apt_plan plan;

static bool read_plan(const char *text)
{
    struct sg_names globs = sg_split(guard, "gpu-* fs++:i386 lib[!a]x", " ");

    return sg_apt_plan_read(guard, text, &globs, &plan, &guard->message);
}

TEST(only_a_change_of_an_installed_guarded_package_counts)
{
    static const struct {
        const char *lines, *to;
        bool brings_version;
    } cases[] = {
        {"gpu-a 1 < 1:2 /a b.deb\ngpu-a 1 < 1:2 **CONFIGURE**\n", "1:2", true},
        {"gpu-a 1 < 2 /amd64.deb\ngpu-a 1 < 2 /i386.deb\n", "2", true},
        {"fs++ 1 < 2 /a.deb\n", "2", true},
        {"libbx 1 < 2 /a.deb\n", "2", true},
        {"gpu-a 2 > 1 /a.deb\n", "1", true},
        {"gpu-a 1 = 1 /a.deb\n", "1", false},
        {"gpu-a 1 > - **REMOVE**\n", "-", false},
        {"gpu-a - < 1 /a.deb\n", NULL, false},
        {"gpu-a 1 = 1 **CONFIGURE**\n", NULL, false},
        {"my-gpu-a 1 < 2 /gpu-a.deb\nfs++-doc 1 < 2 /a.deb\nlibax 1 < 2 /a.deb\n", NULL, false},
        {"", NULL, false},
    };

    EACH (one, cases) {
        ck_assert(read_plan(sg_text(guard, HEAD "\n%s", one->lines)));
        ck_assert_msg(plan.changes.count == (one->to ? 1 : 0), "%s", one->lines);
        ck_assert_pstr_eq(one->to ? plan.changes.at[0].to : NULL, one->to);
        ck_assert(plan.brings_version == one->brings_version && !plan.is_forced);
    }
}

TEST(only_the_option_itself_forces)
{
    ck_assert(read_plan(HEAD "slurmguard::intercept=No\n\n") && plan.is_forced);
    ck_assert(read_plan(HEAD "Slurmguard::Intercept=yes\n\n") && !plan.is_forced);
    ck_assert(read_plan(HEAD "CommandLine::AsString=Slurmguard::Intercept=no\n\n") &&
              !plan.is_forced);
}

TEST(other_input_is_refused)
{
    ck_assert(!read_plan("") && !read_plan("/a.deb\n") && !read_plan("VERSION 3\n\n"));
    ck_assert(!read_plan(HEAD "\ngpu-a 1 <\n"));
    assert_contains(guard->message.text, "gpu-a 1 <");
}

TEST(the_versions_are_those_that_are_guarded_typed_or_removed)
{
    ck_assert(read_plan(HEAD "CommandLine::AsString=apt%20install%20meta%20pinned=3\n\n"
                             "gpu-a 1 < 2 /a.deb\nmeta - < 2 /a.deb\npinned 1 < 3 /a.deb\n"
                             "met - < 1 /a.deb\nold 1 > - **REMOVE**\ngpu-b 1 = 1 /a.deb\n"
                             "gpu-a 1 < 2 **CONFIGURE**\n"));
    ck_assert_str_eq(sg_join(guard, &plan.versions, " "), "gpu-a=2 meta=2 pinned=3 old=-");
}

TEST(a_package_that_is_typed_and_replaces_a_guarded_one_is_requested)
{
    ck_assert(read_plan(HEAD "CommandLine::AsString=apt%20install%20gpu-570\n\n"
                             "gpu-565 1 > - **REMOVE**\ngpu-570 - < 2 /a.deb\n"));
    ck_assert(plan.changes.count == 1 && plan.brings_version);
    ck_assert_str_eq(sg_join(guard, &plan.versions, " "), "gpu-565=- gpu-570=2");
}
