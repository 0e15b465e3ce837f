/* Stored state. Every later release must open the texts of format 1 here: never change them. */
#include "rollout/holds/holds.h"

#include "harness.h"

#include <sys/time.h>
#include <unistd.h>

#include "base/file.h"
#include "state/notes.h"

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

    write_text("state/hold", "{\"format\":1,\"who\":\"root\",\"reason\":\"benchmarks\","
                             "\"since\":1700000000,\"until\":2145916800}\n");
    sg_hold_load(guard, &hold);
    ck_assert_int_eq(hold.since, 1700000000);
    ck_assert_str_eq(sg_hold_describe(guard, &hold),
                     "restarts are held by root until 2038-01-01 00:00 UTC: benchmarks");
}

TEST(a_hold_of_format_1_for_100_years_has_no_end)
{
    struct sg_hold hold;

    write_text("state/hold", "{\"format\":1,\"since\":1700000000,\"until\":4855760000}\n");
    ck_assert(sg_hold_load(guard, &hold) && hold.until == 0);
}

TEST(a_unit_s_notes_of_format_1_are_still_read)
{
    struct sg_unit_notes notes;

    write_text("run/slurmd.service", "{\"format\":1,\"counted_since\":1,\"starts\":2,"
                                     "\"incurable\":9223372036854775807,\"incurable_start\":4}\n");
    sg_unit_notes_load(guard, "slurmd.service", &notes);
    ck_assert(notes.counted_since == 1 && notes.starts == 2);
    ck_assert(notes.stale_files == INT64_MAX && notes.stale_process_started_at == 4);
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

TEST(only_the_latest_tasks_keep_their_endings)
{
    struct sg_ending ending;
    int kept = 0;

    sg_ending_save(guard, "slurmd.service", SLURMGUARD_OK, "restarted");
    /* Earlier releases kept them all. */
    for (int i = 0; i < 1000; i++) {
        const char *path = sg_text(guard, "run/t%d.task.ended", i);

        write_text(path, "{\"format\":1,\"at\":1,\"result\":4,\"text\":\"it failed\"}\n");
        ck_assert(utimes(path, (struct timeval[]){{i, 0}, {i, 0}}) == 0);
    }
    sg_ending_save(guard, "new.task", SLURMGUARD_OK, "done");
    for (int i = 0; i < 1000; i++)
        kept += sg_ending_load(guard, sg_text(guard, "t%d.task", i), &ending);
    ck_assert_int_eq(kept, 127);
    ck_assert(sg_ending_load(guard, "t873.task", &ending) && ending.result == SLURMGUARD_FAILED);
    ck_assert(sg_ending_load(guard, "new.task", &ending));
    ck_assert(sg_ending_load(guard, "slurmd.service", &ending));
}

TEST(a_failed_write_names_the_file)
{
    ck_assert(rmdir("state") == 0 && !sg_hold_save(guard, &(struct sg_hold){0}, &guard->message));
    assert_contains(guard->message.text, "cannot write state/hold: ");
}
