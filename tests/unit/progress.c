/* The progress file. Every later release must open the texts here: never change them. */
#include "harness.h"

#include <unistd.h>

#include "state/progress.h"

static struct sg_progress progress;

static void load(void)
{
    ck_assert_msg(sg_progress_load(guard, &progress, &guard->message), "%s", guard->message.text);
}

static void store(void)
{
    ck_assert_msg(sg_progress_store(guard, &progress, &guard->message), "%s", guard->message.text);
}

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

TEST(format_1_is_migrated_and_survives_a_rewrite)
{
    write_text("run/this-boot", "");
    write_progress_of_format_1();
    for (int round = 0; round < 2; round++) {
        load();
        ck_assert_str_eq(progress.slurmd, "slurmd.service");
        ck_assert_str_eq(progress.address.node, "n1");
        ck_assert_str_eq(progress.address.conf, "/etc/slurm/slurm.conf");
        ck_assert_str_eq(progress.address.library_path, "/opt/lib");
        ck_assert(progress.address.port == 6818 && progress.gap == SG_GAP_WANTED);
        ck_assert(progress.fence.may_exist && progress.fence.length == 1);
        ck_assert(progress.phase == SG_VERIFYING && progress.acted_at == 5);
        ck_assert(progress.plan.count == 2 && sg_equal(progress.plan.at[0].name, "munge.service"));

        const struct sg_action *slurmd = &progress.plan.at[1];

        ck_assert(slurmd->kind == SG_RELOAD && slurmd->state == SG_BEGUN);
        ck_assert(slurmd->old_pid == 3 && slurmd->planned_at == 4 && slurmd->failures == 6);
        store();
    }
}

TEST(each_stage_of_format_1_becomes_its_phase)
{
    static const struct {
        const char *text;
        enum sg_phase phase;
    } stages[] = {
        {"{\"format\":1,\"gap\":true}", SG_WAITING},
        {"{\"format\":1,\"fenced\":true}", SG_OPENING},
        {"{\"format\":1,\"units\":[\"slurmd.service\"]}", SG_VERIFYING},
    };

    write_text("run/this-boot", "");
    EACH (stage, stages) {
        write_text("state/progress", stage->text);
        load();
        ck_assert_int_eq(progress.phase, stage->phase);
    }
}

TEST(format_1_from_before_a_boot_keeps_the_fence_and_drops_the_times)
{
    write_progress_of_format_1();
    load();
    ck_assert(progress.fence.may_exist && progress.phase == SG_VERIFYING);
    ck_assert(progress.planned_at == 0 && progress.plan.at[1].planned_at == 0);
    ck_assert_str_eq(progress.address.node, "n1");
}

static void write_progress_of_format_2(void)
{
    write_text(
        "state/progress",
        "{\"format\":2,\"phase\":\"failed\",\"boot_id\":\"first boot\",\"since\":1700000000,"
        "\"planned_at\":4,\"plan\":[{\"kind\":\"restart\",\"name\":\"slurmd.service\","
        "\"outcome\":\"unwell\",\"detail\":\"no "
        "GPU\",\"planned_at\":4,\"failures\":2,\"retry_at\":9}],"
        "\"acted_at\":5,\"slurmd\":\"slurmd.service\",\"address.node\":\"n1\",\"before.drained\":"
        "true,"
        "\"before.reason\":\"fan\",\"fence.may_exist\":true,\"fence.slots\":3,\"gap\":\"none\"}\n");
}

TEST(format_2_is_read_and_survives_a_rewrite)
{
    write_progress_of_format_2();
    for (int round = 0; round < 2; round++) {
        load();
        ck_assert(progress.phase == SG_FAILED && progress.since == 1700000000);
        ck_assert(progress.fence.may_exist && progress.fence.slots == 3);
        ck_assert(progress.before.drained && sg_equal(progress.before.reason, "fan"));
        ck_assert(progress.plan.count == 1 && progress.plan.at[0].state == SG_UNWELL);
        ck_assert(progress.plan.at[0].retry_at == 9 &&
                  sg_equal(progress.plan.at[0].detail, "no GPU"));
        store();
    }
}

TEST(format_3_of_release_1_2_is_read_in_the_middle_of_a_task)
{
    write_text("state/progress",
               "{\"format\":3,\"phase\":\"verifying\",\"boot_id\":\"first boot\","
               "\"since\":1798686408,\"planned_at\":4,\"plan\":[{\"kind\":\"task\","
               "\"name\":\"first.task\",\"outcome\":\"begun\",\"detail\":\"it is running\","
               "\"is_propagated\":false,\"planned_at\":3,\"failures\":0,\"id\":1798686408558185,"
               "\"failure\":\"\",\"changes\":[],\"has_met_job\":false}],\"owed\":[\"reboot\"],"
               "\"acted_at\":5,\"has_failed\":false,\"slurmd\":\"slurmd.service\","
               "\"address.node\":\"n1\",\"address.port\":6818,\"fence.may_exist\":true,"
               "\"fence.is_for_maintenance\":true,\"fence.length\":3780000000,"
               "\"fence.slots\":1,\"fence.partitions\":\"\",\"gap\":\"none\"}\n");
    for (int round = 0; round < 2; round++) {
        load();
        ck_assert(progress.phase == SG_VERIFYING && sg_names_has(&progress.owed, "reboot"));
        ck_assert(progress.fence.is_for_maintenance && progress.fence.slots == 1);
        ck_assert(progress.plan.count == 1 && progress.plan.at[0].state == SG_BEGUN);
        ck_assert(progress.plan.at[0].kind == SG_TASK &&
                  progress.plan.at[0].id == 1798686408558185);
        store();
    }
}

TEST(each_end_of_maintenance_in_format_2_becomes_its_state)
{
    static const struct {
        const char *members;
        enum sg_action_state state;
    } ends[] = {
        {"'kind':'task','outcome':'planned','failures':1,'failed_id':7", SG_RUN_FAILED},
        {"'kind':'task','outcome':'planned'", SG_PLANNED},
        {"'kind':'task','outcome':'begun','has_ended':false", SG_BEGUN},
        {"'kind':'task','outcome':'begun','has_ended':true,'meets_until':7", SG_ENDED},
        {"'kind':'task','outcome':'unwell','has_ended':true,'failure':'why'", SG_RUN_FAILED},
        {"'kind':'task','outcome':'done','has_ended':true", SG_DONE},
        {"'kind':'packages','outcome':'unwell','has_ended':true,'meets_until':1", SG_ENDED},
        {"'kind':'packages','outcome':'begun','has_ended':true,'meets_until':0", SG_NOT_MADE},
        {"'kind':'reboot','outcome':'unwell','has_ended':false", SG_UNWELL},
        {"'kind':'reboot','outcome':'begun','has_ended':true", SG_UNVERIFIED},
    };

    EACH (end, ends) {
        char text[256];

        SG_FORMAT(text, "{'format':2,'phase':'verifying','plan':[{%s}]}", end->members);
        for (char *quote = text; (quote = strchr(quote, '\''));)
            *quote = '"';
        write_text("state/progress", text);
        for (int round = 0; round < 2; round++) {
            load();
            ck_assert_msg(progress.plan.at[0].state == end->state, "%s", text);
            store();
        }
    }
}

TEST(a_boot_keeps_the_plan_and_the_fence)
{
    write_progress_of_format_2();
    write_text(guard->boot_id_file, "second boot");
    load();
    ck_assert(progress.phase == SG_VERIFYING && progress.fence.may_exist &&
              progress.since == 1700000000);
    ck_assert(sg_find_unfinished(&progress.plan, "slurmd.service") &&
              progress.plan.at[0].retry_at == 0);
}

/* systemd starts the runner for as long as the file exists. */
TEST(damage_is_reported_and_nothing_to_finish_has_no_file)
{
    static const char *const texts[] = {"", "{\"format\":1,\"fenced\":tr",
                                        "{\"format\":2,\"phase\":\"x\"}"};

    EACH (text, texts) {
        write_text("state/progress", *text);
        ck_assert_msg(!sg_progress_load(guard, &progress, &guard->message), "%s", *text);
        assert_contains(guard->message.text, "state/progress cannot be read");
        store();
        ck_assert_int_lt(access("state/progress", F_OK), 0);
    }
}
