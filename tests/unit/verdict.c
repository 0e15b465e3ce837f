/* The verdict, and how the witness of sockets reads the kernel's list. */
#include "harness.h"

#include <errno.h>

#include "witness/witness.h"

TEST(any_work_is_busy_else_any_doubt_is_unknown_else_idle)
{
    static const struct sg_report reports[] = {
        {SLURMGUARD_IDLE, 0, ""}, {SLURMGUARD_UNKNOWN, 0, "doubt"}, {SLURMGUARD_BUSY, 7, "work"}};

    for (int all = 0; all < 27; all++) {
        const int chosen[] = {all % 3, all / 3 % 3, all / 9};
        struct sg_report verdict = {0};
        int worst = 0;

        EACH (index, chosen) {
            sg_weigh(&verdict, &reports[*index]);
            worst = *index > worst ? *index : worst;
        }
        ck_assert_int_eq(verdict.verdict, reports[worst].verdict);
        ck_assert_int_eq(verdict.pid, reports[worst].pid);
        assert_contains(verdict.reason, reports[worst].reason);
    }
}

TEST(the_verdict_gives_the_reasons_that_decided_it)
{
    struct sg_report verdict = {0};

    sg_weigh(&verdict, &(struct sg_report){SLURMGUARD_UNKNOWN, 0, "no bus"});
    sg_weigh(&verdict, &(struct sg_report){SLURMGUARD_BUSY, 0, "a step"});
    sg_weigh(&verdict, &(struct sg_report){SLURMGUARD_BUSY, 0, "a prolog"});
    ck_assert_str_eq(verdict.reason, "a step; a prolog");
}

TEST(a_witness_that_saw_work_stays_sure_of_it)
{
    struct sg_report report = {.verdict = SLURMGUARD_BUSY};

    sg_report_doubt(&report, "the rest", EIO);
    ck_assert_int_eq(report.verdict, SLURMGUARD_BUSY);
}

TEST(a_socket_name_gives_job_and_step)
{
    static const struct {
        const char *path;
        uint32_t job, step;
    } names[] = {
        {"/var/spool/slurmd/n1_41.0", 41, 0},
        {"/var/spool/slurmd/n1_41.4294967291", 41, 0xfffffffb},
        {"/spool/n1_41.2.1", 41, 2},
        {"/spool_1.2/gpu_7.example.org_67108863.15", 67108863, 15},
    };

    EACH (name, names) {
        uint32_t job = 0, step = 0;

        ck_assert_msg(sg_socket_name_parse(name->path, &job, &step), "%s", name->path);
        ck_assert_uint_eq(job, name->job);
        ck_assert_uint_eq(step, name->step);
    }
}

TEST(other_sockets_are_no_steps)
{
    static const char *const paths[] = {
        "",           "/s/_41.0",     "/s/n1_41",       "/s/n1_41.",          "/s/n1_.0",
        "/s/n_-1.0",  "/s/n1_41.0.",  "/s/n1_41.0.1.2", "/s/n1_41.0x",        "/s/n1_41.0/x",
        "/s/n_ 41.0", "/s/munge.s.2", "/s/n1_41.0 ",    "/s/n1_4294967296.0",
    };
    uint32_t job, step;

    EACH (path, paths)
        ck_assert_msg(!sg_socket_name_parse(*path, &job, &step), "%s", *path);
}

TEST(only_a_listening_socket_with_a_file_has_a_path)
{
    static const char *const lines[][2] = {
        {"00: 00000002 00000000 00010000 0001 01 31337 /spool/n1_41.0", "/spool/n1_41.0"},
        {"00: 00000002 00000000 00010000 0001 01   812 /my spool/n1_4.0", "/my spool/n1_4.0"},
        {"00: 00000003 00000000 00000000 0001 03 31338 /spool/n1_41.0", NULL},
        {"00: 00000002 00000000 00010000 0001 01 31339 @/spool/n1_41.0", NULL},
        {"00: 00000002 00000000 00010000 0001 01 31340", NULL},
        {"Num       RefCount Protocol Flags    Type St Inode Path", NULL},
        {"", NULL},
    };

    EACH (line, lines)
        ck_assert_pstr_eq(sg_listening_path((*line)[0]), (*line)[1]);
}
