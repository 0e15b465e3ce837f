/* The step table, written by the plugin's code in real processes and read by the witness. */
#include "harness.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "table.h"
#include "witness/witness.h"

#define TABLE "run/" SG_TABLE_NAME
#define BATCH 0xfffffffbU

static struct sg_inquiry inquiry;
static struct sg_report report;

static enum slurmguard_verdict look(unsigned flags)
{
    free(inquiry.steps.at);
    inquiry = (struct sg_inquiry){.guard = guard, .flags = flags};
    report = (struct sg_report){0};
    sg_witness_records(&inquiry, &report);
    return report.verdict;
}

/* The step writes to `results` what sg_table_enter() returned, and waits to be killed. */
static pid_t launch_step(uint32_t job_id, uint32_t step_id, int results)
{
    struct sg_record record = {
        .job_id = job_id, .step_id = step_id, .uid = 1000, .started = 1700000000, .name = "train"};
    pid_t pid = fork();

    if (pid != 0)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGXFSZ, SIG_IGN);

    int result = sg_table_enter(TABLE, &record);

    if (write(results, &result, sizeof(result)) > 0)
        pause();
    _exit(EXIT_FAILURE);
}

static int await_result(int results)
{
    int result = 1;

    ck_assert_int_eq(read(results, &result, sizeof(result)), sizeof(result));
    return result;
}

static pid_t start_step(uint32_t job_id, uint32_t step_id)
{
    int results[2];

    ck_assert_int_eq(pipe(results), 0);

    pid_t pid = launch_step(job_id, step_id, results[1]);

    close(results[1]);
    ck_assert_int_eq(await_result(results[0]), 0);
    close(results[0]);
    return pid;
}

static void kill_step(pid_t pid)
{
    ck_assert(pid > 0 && kill(pid, SIGKILL) == 0 && waitpid(pid, NULL, 0) == pid);
}

static off_t table_size(void)
{
    struct stat table;

    ck_assert_int_eq(stat(TABLE, &table), 0);
    return table.st_size;
}

TEST(a_node_with_no_table_is_idle)
{
    ck_assert_int_eq(look(0), SLURMGUARD_IDLE);
}

TEST(a_step_is_read_as_it_was_recorded)
{
    pid_t pid = start_step(41, 7);

    ck_assert_int_eq(look(0), SLURMGUARD_BUSY);
    ck_assert_str_eq(report.reason, "1 step of job 41 is running");
    ck_assert_int_eq(report.pid, pid);
    ck_assert_uint_eq(inquiry.steps.count, 1);

    const struct sg_record *record = &inquiry.steps.at[0].record;

    ck_assert(record->job_id == 41 && record->step_id == 7 && record->uid == 1000);
    ck_assert_int_eq(record->started, 1700000000);
    ck_assert_str_eq(record->name, "train");
}

TEST(steps_are_listed_by_job_with_batch_first)
{
    start_step(42, 0);
    start_step(41, 0);
    start_step(41, BATCH);
    look(0);
    ck_assert_str_eq(report.reason, "3 steps of jobs 41, 42 are running");
    ck_assert_uint_eq(inquiry.steps.at[0].record.step_id, BATCH);
    ck_assert_uint_eq(inquiry.steps.at[2].record.job_id, 42);
}

TEST(a_killed_step_stops_counting_at_once)
{
    pid_t first = start_step(41, 0), second = start_step(42, 0);

    kill_step(first);
    look(0);
    ck_assert_str_eq(report.reason, "1 step of job 42 is running");
    kill_step(second);
    ck_assert_int_eq(look(0), SLURMGUARD_IDLE);
    ck_assert_int_eq(look(SG_LOOK_BRIEFLY), SLURMGUARD_IDLE);
}

TEST(steps_that_start_together_get_a_record_each)
{
    int results[2];

    ck_assert_int_eq(pipe(results), 0);
    for (uint32_t job = 1; job <= 64; job++)
        launch_step(job, 0, results[1]);
    for (int i = 0; i < 64; i++)
        ck_assert_int_eq(await_result(results[0]), 0);
    look(0);
    ck_assert_str_eq(report.reason, "64 steps of 64 jobs are running");
}

/* Closing the descriptor ends a step as its exit would, and spares 100,000 forks. */
static void run_short_steps(uint32_t count)
{
    int next_fd = dup(STDERR_FILENO);

    close(next_fd);
    for (uint32_t step = 0; step < count; step++)
        if (sg_table_enter(TABLE, &(struct sg_record){.step_id = step}) != 0 || close(next_fd) != 0)
            ck_abort_msg("a step was not recorded");
}

TEST(a_hundred_thousand_steps_reuse_a_small_table)
{
    pid_t long_steps[8] = {0};
    off_t running = 0;

    for (uint32_t round = 0; round < 100; round++) {
        pid_t *step = &long_steps[round * (round + 1) / 2 % SG_COUNT(long_steps)];

        if (*step)
            kill_step(*step);
        *step = *step ? 0 : start_step(round, 0);
        running += *step ? 1 : -1;
        run_short_steps(1000);
        look(0);
        ck_assert_int_eq((off_t)inquiry.steps.count, running);
    }
    /* The size is a matter of chance. That of a larger one is below 1 in 10^9. */
    ck_assert_int_le(table_size(), 512 * SG_RECORD_SIZE);
}

/* Earlier releases ask for the lock of each record in turn, and their plugin leaves none free. */
TEST(steps_share_the_table_with_those_of_an_earlier_release)
{
    size_t found = 0;

    for (uint32_t job = 0; job < 20; job++) {
        struct sg_record record = {SG_RECORD_MAGIC, 1, .job_id = job};
        struct flock lock = {
            .l_type = F_WRLCK, .l_start = job * SG_RECORD_SIZE, .l_len = SG_RECORD_SIZE};
        int fd = open(TABLE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

        record.checksum = sg_record_checksum(&record);
        ck_assert_int_eq(fcntl(fd, F_OFD_SETLK, &lock), 0);
        ck_assert_int_eq(pwrite(fd, &record, sizeof(record), lock.l_start), SG_RECORD_SIZE);
    }
    for (uint32_t job = 20; job < 60; job++)
        start_step(job, 0);
    look(0);
    ck_assert_str_eq(report.reason, "60 steps of 60 jobs are running");

    int table = open(TABLE, O_RDONLY | O_CLOEXEC);
    struct sg_record record;

    for (off_t at = 0; read(table, &record, sizeof(record)) == SG_RECORD_SIZE;
         at += SG_RECORD_SIZE) {
        struct flock lock = {.l_type = F_RDLCK, .l_start = at, .l_len = SG_RECORD_SIZE};

        found += fcntl(table, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_WRLCK &&
                 sg_record_is_sound(&record);
    }
    ck_assert_uint_eq(found, 60);
}

static void expect_unreadable_step(void)
{
    ck_assert_int_eq(look(SG_LOOK_BRIEFLY), SLURMGUARD_BUSY);
    ck_assert_int_eq(look(0), SLURMGUARD_BUSY);
    ck_assert_str_eq(report.reason, "a running step has a record that cannot be read");
    ck_assert_uint_eq(inquiry.steps.count, 0);
}

TEST(a_record_damaged_in_any_byte_is_busy_while_it_is_locked)
{
    pid_t pid = start_step(41, 0);
    int table = open(TABLE, O_RDONLY | O_CLOEXEC);
    unsigned char bytes[sizeof(struct sg_record)];

    ck_assert_int_eq(read(table, bytes, sizeof(bytes)), SG_RECORD_SIZE);
    close(table);
    EACH (byte, bytes) {
        *byte ^= 0x40;
        write_bytes(TABLE, bytes, sizeof(bytes));
        expect_unreadable_step();
        *byte ^= 0x40;
    }
    kill_step(pid);
    ck_assert_int_eq(look(0), SLURMGUARD_IDLE);
}

TEST(a_table_that_was_cut_short_is_busy_while_it_is_locked)
{
    start_step(41, 0);
    ck_assert_int_eq(truncate(TABLE, 100), 0);
    expect_unreadable_step();
    ck_assert_int_eq(truncate(TABLE, 0), 0);
    expect_unreadable_step();
}

TEST(a_record_of_a_later_format_is_busy)
{
    struct sg_record record = {.magic = SG_RECORD_MAGIC, .format = SG_RECORD_FORMAT + 1};

    record.checksum = sg_record_checksum(&record);
    start_step(41, 0);
    write_bytes(TABLE, &record, sizeof(record));
    expect_unreadable_step();
}

TEST(a_later_format_may_have_records_of_another_size)
{
    static const char zeros[4096];
    struct flock lock = {.l_type = F_WRLCK, .l_start = 1000, .l_len = 1000};

    write_bytes(TABLE, zeros, sizeof(zeros));
    ck_assert_int_eq(fcntl(open(TABLE, O_RDWR | O_CLOEXEC), F_OFD_SETLK, &lock), 0);
    expect_unreadable_step();
}

TEST(a_name_without_an_end_is_not_read)
{
    struct sg_record record;

    memset(&record, 'x', sizeof(record));
    record.magic = SG_RECORD_MAGIC;
    record.format = SG_RECORD_FORMAT;
    record.checksum = sg_record_checksum(&record);
    ck_assert(!sg_record_is_sound(&record));
}

/* A step that an old plugin recorded outlives an upgrade. Never change these numbers. */
TEST(a_record_of_format_1_is_still_read)
{
    const uint32_t checksum = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 0x8fd9de57 : 0x1d706943;
    const struct {
        uint32_t words[6];
        int64_t started;
        char name[224];
    } stored = {{0x52534753, 1, checksum, 41, 7, 1000}, 1700000000, "train"};

    start_step(1, 1);
    write_bytes(TABLE, &stored, sizeof(stored));
    look(0);
    ck_assert_str_eq(report.reason, "1 step of job 41 is running");
    ck_assert_str_eq(inquiry.steps.at[0].record.name, "train");
}

TEST(a_step_that_finds_no_room_still_counts)
{
    struct rlimit before;
    int results[2];

    ck_assert(pipe(results) == 0 && getrlimit(RLIMIT_FSIZE, &before) == 0);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, before.rlim_max});
    launch_step(41, 0, results[1]);
    setrlimit(RLIMIT_FSIZE, &before);
    ck_assert_int_eq(await_result(results[0]), -EFBIG);
    expect_unreadable_step();
}

TEST(a_missing_folder_is_an_error_for_the_step_to_log)
{
    ck_assert_int_eq(sg_table_enter("gone/steps", &(struct sg_record){0}), -ENOENT);
}

TEST(a_link_in_place_of_the_table_is_not_followed_and_not_idle)
{
    ck_assert_int_eq(symlink("elsewhere", TABLE), 0);
    ck_assert_int_eq(sg_table_enter(TABLE, &(struct sg_record){0}), -ELOOP);
    ck_assert_int_eq(look(0), SLURMGUARD_UNKNOWN);
    assert_contains(report.reason, "cannot read " TABLE);
}

TEST(a_read_lock_is_no_step)
{
    struct flock lock = {.l_type = F_RDLCK};

    kill_step(start_step(41, 0));
    ck_assert_int_eq(fcntl(open(TABLE, O_RDONLY | O_CLOEXEC), F_OFD_SETLK, &lock), 0);
    ck_assert_int_eq(look(0), SLURMGUARD_IDLE);
}
