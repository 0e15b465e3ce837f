/* Stored state. Every later release must open the texts of format 1 here: never change them. */
#include "harness.h"

#include <unistd.h>

#include "base/file.h"
#include "state/store.h"

static void write_progress_of_format_1(void)
{
    write_text("state/progress",
               "{\"format\":1,\"slurmd\":\"slurmd.service\","
               "\"address.node\":\"n1\",\"address.conf\":\"/etc/slurm/slurm.conf\","
               "\"address.library_path\":\"/opt/lib\",\"address.port\":6818,\"fenced\":true,"
               "\"fence_length\":1,\"renew_at\":2,\"gap\":true,"
               "\"units\":[\"munge.service\",\"slurmd.service\"],\"reloaded_pid\":3,"
               "\"began_at\":4,\"tried_at\":5,\"failures\":6,\"retry_at\":7}\n");
}

TEST(progress_of_format_1_is_still_read_and_survives_a_rewrite)
{
    struct sg_progress progress;

    write_text("run/this-boot", "");
    write_progress_of_format_1();
    for (int round = 0; round < 2; round++) {
        sg_progress_load(guard, &progress);
        ck_assert_str_eq(progress.slurmd, "slurmd.service");
        ck_assert_str_eq(progress.address.node, "n1");
        ck_assert_str_eq(progress.address.conf, "/etc/slurm/slurm.conf");
        ck_assert_str_eq(progress.address.library_path, "/opt/lib");
        ck_assert(progress.address.port == 6818 && progress.fenced && progress.gap);
        ck_assert(progress.units.count == 2 && sg_equal(progress.units.at[0], "munge.service"));
        ck_assert(progress.fence_length == 1 && progress.renew_at == 2);
        ck_assert(progress.reloaded_pid == 3 && progress.began_at == 4 && progress.tried_at == 5);
        ck_assert(progress.failures == 6 && progress.retry_at == 7);
        ck_assert(sg_progress_save(guard, &progress, &guard->message));
    }
}

TEST(after_a_reboot_only_the_reservations_are_left_to_undo)
{
    struct sg_progress progress;

    write_progress_of_format_1();
    sg_progress_load(guard, &progress);
    ck_assert(progress.fenced && progress.gap && progress.units.count == 0);
    ck_assert_str_eq(progress.address.node, "n1");
}

/* systemd starts the runner for as long as the file exists. */
TEST(progress_with_nothing_to_finish_has_no_file)
{
    struct sg_progress progress;

    write_text("state/progress", "{\"format\":1,\"fenced\":tr");
    sg_progress_load(guard, &progress);
    ck_assert(sg_progress_save(guard, &progress, &guard->message) &&
              access("state/progress", F_OK) < 0);
}

TEST(history_of_format_1_is_still_read)
{
    struct sg_history history;

    write_text("state/history", "{\"format\":1,\"restarts\":3,\"reloads\":2,\"failures\":1,"
                                "\"time\":1700000000,\"unit\":\"slurmd.service\","
                                "\"result\":\"failed\",\"detail\":\"it is not running\"}\n");
    sg_history_load(guard, &history);
    ck_assert(history.restarts == 3 && history.reloads == 2 && history.failures == 1);
    ck_assert(history.time == 1700000000 && sg_equal(history.unit, "slurmd.service"));
    ck_assert(sg_equal(history.result, "failed") && sg_equal(history.detail, "it is not running"));
}

TEST(a_hold_of_format_1_is_still_read)
{
    struct sg_hold hold;
    char text[SG_TEXT_MAX];

    write_text("state/hold", "{\"format\":1,\"who\":\"root\",\"reason\":\"benchmarks\","
                             "\"since\":1700000000,\"until\":2145916800}\n");
    sg_hold_load(guard, &hold);
    ck_assert_int_eq(hold.since, 1700000000);
    ck_assert_str_eq(sg_hold_describe(&hold, text),
                     "restarts are held by root until 2038-01-01 00:00 UTC: benchmarks");
}

TEST(a_unit_s_notes_of_format_1_are_still_read)
{
    struct sg_unit_notes notes;

    write_text("run/slurmd.service", "{\"format\":1,\"counted_since\":1,\"starts\":2,"
                                     "\"incurable\":9223372036854775807,\"incurable_start\":4}\n");
    sg_unit_notes_load(guard, "slurmd.service", &notes);
    ck_assert(notes.counted_since == 1 && notes.starts == 2);
    ck_assert(notes.incurable == INT64_MAX && notes.incurable_start == 4);
}

TEST(the_runner_s_note_of_format_1_is_still_read)
{
    struct sg_waiting waiting;

    write_text("run/waiting", "{\"format\":1,\"pid\":2147483647,\"obstacle\":\"work\","
                              "\"detail\":\"a step\",\"overdue\":\"reserved\"}\n");
    ck_assert_msg(!sg_waiting_load(guard, &waiting), "its runner is gone");
    ck_assert(sg_equal(waiting.obstacle, "work") && sg_equal(waiting.detail, "a step"));
    ck_assert_str_eq(waiting.overdue, "reserved");
}

TEST(a_hold_lasts_until_its_date_or_its_release)
{
    struct sg_hold hold;

    ck_assert(!sg_hold_load(guard, &hold));
    ck_assert(
        sg_hold_save(guard, &(struct sg_hold){.until = sg_wall_seconds() + 3600}, &guard->message));
    ck_assert(sg_hold_load(guard, &hold));
    ck_assert(sg_hold_save(guard, &(struct sg_hold){.until = sg_wall_seconds()}, &guard->message));
    ck_assert(!sg_hold_load(guard, &hold));
    ck_assert(
        sg_hold_save(guard, &(struct sg_hold){.reason = "\"caf\xc3\xa9\" \\ %n"}, &guard->message));
    ck_assert(sg_hold_load(guard, &hold));
    ck_assert_str_eq(hold.reason, "\"caf\xc3\xa9\" \\ %n");
    ck_assert(sg_hold_save(guard, NULL, &guard->message) && !sg_hold_load(guard, &hold));
}

TEST(a_hold_that_cannot_be_read_is_in_force)
{
    static const char *const texts[] = {"", "{\"format\":2,\"until\":1}",
                                        "{\"format\":1,\"until\":\"1\"}"};
    struct sg_hold hold;

    EACH (text, texts) {
        write_text("state/hold", *text);
        ck_assert_msg(sg_hold_load(guard, &hold), "%s", *text);
        ck_assert_str_eq(hold.reason, "state/hold cannot be read");
    }
}

TEST(a_failed_write_names_the_file)
{
    ck_assert(rmdir("state") == 0 && !sg_hold_save(guard, &(struct sg_hold){0}, &guard->message));
    assert_contains(guard->message.text, "cannot write state/hold: ");
}
