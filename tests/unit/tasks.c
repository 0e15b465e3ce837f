#include "harness.h"

#include "state/progress.h"
#include "state/requests.h"
#include "state/store.h"

static struct sg_requests requests;

static enum slurmguard_result file(const char *name, const char *word)
{
    struct sg_names command = {.count = 2, .at = (const char *[]){"/bin/echo", word}};
    enum slurmguard_result result =
        sg_task_file(guard, sg_task_name(guard, name), &command, &guard->message);

    ck_assert(sg_requests_list(guard, &requests, NULL));
    return result;
}

static void store_task(const char *text)
{
    ck_assert(sg_folders_make(guard, NULL));
    write_text("state/" SG_TASKS_FOLDER "/firmware.task", text);
    ck_assert(sg_requests_list(guard, &requests, NULL) && requests.count == 1);
}

TEST(a_name_cannot_leave_the_folder_or_pass_for_another_kind)
{
    static const char *const bad[] = {"", "../x", "a/b", ".hidden", "-x", "a b", "a@b", "é", "a\n"};
    static const char *const good[] = {"reboot", "packages", "slurmd.service", "a.task", "0_-."};

    EACH (name, bad)
        ck_assert_msg(!sg_task_name(guard, *name), "accepted: %s", *name);
    ck_assert(sg_task_name(guard, sg_text(guard, "%064d", 0)));
    ck_assert(!sg_task_name(guard, sg_text(guard, "%065d", 0)));
    EACH (name, good) {
        ck_assert(sg_kind_of(sg_task_name(guard, *name)) == SG_TASK);
        ck_assert_str_eq(sg_task_label(guard, sg_task_name(guard, *name)), *name);
    }
}

TEST(tasks_keep_their_order_and_their_words)
{
    const char *word = "$HOME %n \"\\\n\t;";

    file("z", word);
    file("a", "");
    /* The same request again keeps its place, and another command takes the last. */
    file("z", word);
    ck_assert(requests.count == 2 && sg_equal(requests.at[0].name, "z.task"));
    ck_assert_str_eq(requests.at[0].command.at[1], word);
    ck_assert(requests.at[1].command.count == 2 && !*requests.at[1].command.at[1]);
    file("z", "other");
    ck_assert(requests.count == 2 && sg_equal(requests.at[1].command.at[1], "other"));
}

TEST(a_clock_that_was_set_back_does_not_change_the_order)
{
    store_task("{\"format\":1,\"id\":9000000000000000,\"command\":[\"/bin/true\"]}\n");
    file("later", "");
    ck_assert_str_eq(requests.at[1].name, "later.task");
}

TEST(a_task_of_format_1_is_still_read_and_a_damaged_one_runs_nothing)
{
    store_task("{\"format\":1,\"id\":1700000000000000,\"command\":[\"/bin/echo\",\"a b\"]}\n");
    ck_assert(requests.at[0].id == 1700000000000000 && requests.at[0].command.count == 2);
    ck_assert(sg_is_overdue(&requests.at[0], 365 * SG_DAY));
    store_task("{\"format\":1,\"id\":1700000000000000,\"command\":[\"/bin/rm\",\"/tmp");
    ck_assert_uint_eq(requests.at[0].command.count, 0);
    store_task("{\"format\":1,\"id\":1700000000000000,\"command\":[\"/bin/rm\",7,\"x\"]}\n");
    ck_assert_uint_eq(requests.at[0].command.count, 0);
}

TEST(a_boot_fails_a_running_task_and_ends_a_reboot)
{
    struct sg_progress progress;

    write_text("state/progress",
               "{\"format\":2,\"phase\":\"verifying\",\"boot_id\":\"earlier\",\"plan\":["
               "{\"kind\":\"task\",\"name\":\"a.task\",\"outcome\":\"begun\",\"has_ended\":true},"
               "{\"kind\":\"task\",\"name\":\"b.task\",\"outcome\":\"begun\"},"
               "{\"kind\":\"reboot\",\"name\":\"reboot\",\"outcome\":\"planned\"}]}\n");
    write_text(guard->boot_id_file, "this boot");
    ck_assert(sg_progress_load(guard, &progress, NULL) && progress.plan.count == 3);
    ck_assert_int_eq(progress.plan.at[0].state, SG_ENDED);
    ck_assert_int_eq(progress.plan.at[1].state, SG_RUN_FAILED);
    assert_contains(progress.plan.at[1].failure, "crashed");
    ck_assert_int_eq(progress.plan.at[2].state, SG_UNVERIFIED);
}
