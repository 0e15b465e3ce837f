#include "actions/packages/answer.h"
#include "runner/updates.h"

#include "harness.h"

TEST(the_answer_has_only_whole_lines_and_no_control_character)
{
    struct sg_packages_answer answer = sg_parse_packages(guard, "match\tgpu-*\tgpu-a gpu-b\n"
                                                                "match\tnvida-*\t\n"
                                                                "group\tthe driver\tlibgpu\n"
                                                                "reboot\tit is loaded\n"
                                                                "change the log of apt\n"
                                                                "change\tgpu-a\t1\t1:2\n"
                                                                "change\tcut\t1\n"
                                                                "kept-back\tb is \033held\n"
                                                                "at-risk\t/file\tcause\tcure\n"
                                                                "gpu-a\n");

    ck_assert_uint_eq(answer.matches.count, 2);
    ck_assert_str_eq(answer.matches.at[0].installed.at[1], "gpu-b");
    ck_assert_str_eq(answer.matches.at[1].name, "nvida-*");
    ck_assert_uint_eq(answer.matches.at[1].installed.count, 0);
    ck_assert_uint_eq(answer.changes.count, 1);
    ck_assert_str_eq(answer.changes.at[0].to, "1:2");
    ck_assert_str_eq(answer.kept_back.at[0], "b is ?held");
    ck_assert_int_eq(answer.faults.at[0].kind, SG_UPDATES_AT_RISK);
    ck_assert_str_eq(sg_grouped_packages(guard, &answer).at[0], "libgpu");
    ck_assert(answer.needs_reboot);
    ck_assert_str_eq(answer.line, "gpu-a");
}

TEST(no_glob_matches_our_own_packages)
{
    struct sg_names globs = sg_split(guard, "slurm* libslurm*", " ");

    ck_assert(sg_is_guarded_package(guard, &globs, "slurmd"));
    ck_assert(!sg_is_guarded_package(guard, &globs, "slurmguard"));
    ck_assert(!sg_is_guarded_package(guard, &globs, "libslurmguard1"));
}
