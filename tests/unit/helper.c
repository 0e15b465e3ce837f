/* Running other programs, and the protocol of slurmguard-controller, which a script plays here. */
#undef LIBEXEC_DIR
#define LIBEXEC_DIR "."
#include "slurm/controller.c" // NOLINT(bugprone-suspicious-include)

#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "harness.h"

static const struct sg_address n1 = {"n1", "", "", "", 0};

static void play_helper(const char *commands)
{
    char script[1024];

    SG_FORMAT(script, "#!/bin/sh\n%s\n", commands);
    write_text(HELPER, script);
    ck_assert_int_eq(chmod(HELPER, 0700), 0);
}

TEST(the_helper_gets_the_node_s_address_and_none_of_our_environment)
{
    struct sg_address address = {
        .node = "n 1;x", .host = "", .conf = "s.conf", .library_path = "/opt/lib"};
    char seen[256];

    setenv("SLURM_JWT", "ours", 1);
    write_text("s.conf", "");
    play_helper(
        "echo \"$1|$2|$SLURM_CONF|$LD_LIBRARY_PATH|$SLURM_JWT\" >seen; echo '{\"format\":1}'");
    ck_assert(sg_ask_node(guard, &address, &(struct sg_node){0}, &guard->message) &&
              sg_file_read("seen", seen, sizeof(seen)) > 0);
    ck_assert_str_eq(seen, "node|n 1;x|s.conf|/opt/lib|\n");
}

TEST(a_missing_slurm_conf_is_not_waited_for)
{
    play_helper("exit 0");
    ck_assert(!sg_ask_node(guard, &(struct sg_address){"n1", "", "s.conf", "", 0},
                           &(struct sg_node){0}, &guard->message));
    assert_contains(guard->message.text, "cannot read s.conf");
}

TEST(only_the_agreed_statuses_are_answers)
{
    static const struct {
        const char *commands;
        enum sg_answer answer;
        const char *message;
    } outcomes[] = {
        {"exit 0", SG_ANSWER_DONE, ""},
        {"echo a job; exit 10", SG_ANSWER_BUSY, "a job"},
        {"exit 11", SG_ANSWER_TAKEN, ""},
        {"exit 12", SG_ANSWER_ENDLESS, ""},
        {"exit 15", SG_ANSWER_INVALID, ""},
        {"exit 9", SG_ANSWER_FAILED, "ended with status 9"},
        {"printf 'cause\\nnoise\\neffect\\n' >&2; exit 1", SG_ANSWER_FAILED, "cause; effect"},
        {"kill -KILL $$", SG_ANSWER_FAILED, "was killed"},
    };

    EACH (outcome, outcomes) {
        play_helper(outcome->commands);
        ck_assert_int_eq(sg_ask(guard, &n1, SG_SET_KEPT_ON, &(bool){true}, NULL, &guard->message),
                         outcome->answer);
        assert_contains(guard->message.text, outcome->message);
    }
}

TEST(an_answer_may_have_more_keys_than_we_know)
{
    struct sg_node node = {.allocated = true};

    play_helper("echo '{\"format\":1,\"completing\":true,\"port\":6818,\"new\":[]}'");
    ck_assert(sg_ask_node(guard, &n1, &node, &guard->message));
    ck_assert(node.completing && !node.allocated && node.port == 6818);
}

TEST(a_damaged_answer_is_not_an_idle_node)
{
    static const char *const answers[] = {
        "",
        "null",
        "[1]",
        "{\"allocated\":false}",
        "{\"format\":2}",
        "{\"format\":\"1\"}",
        "{\"format\":1,\"allocated\":fal",
        "{\"format\":1,\"allocated\":0}",
        "{\"format\":1,\"allocated\":null}",
        "{\"format\":1,\"port\":-1}",
    };

    play_helper("cat answer");
    EACH (answer, answers) {
        write_text("answer", *answer);
        ck_assert_msg(!sg_ask_node(guard, &n1, &(struct sg_node){0}, &guard->message), "%s",
                      *answer);
        assert_contains(guard->message.text, "cannot read the answer");
    }
}

TEST(an_answer_of_any_size_arrives_as_it_was_sent)
{
    struct sg_site sent = {.conf = "/caf\xe9/\"a\"\n",
                           .plugin_dirs = sg_text(guard, "/%0100000d", 0),
                           .slurmd_timeout = 300},
                   received;

    ck_assert(
        sg_decode(guard, &sg_site_schema, sg_encode(guard, &sg_site_schema, &sent), &received));
    ck_assert(received.slurmd_timeout == 300 && sg_equal(received.conf, sent.conf));
    ck_assert(sg_equal(received.plugin_dirs, sent.plugin_dirs) && !*received.node);
}

TEST(only_whole_rows_are_read)
{
    const struct sg_schema *schema = sg_operations[SG_ASK_CLUSTER].answer;
    struct sg_cluster_node node = {.name = "n\t1\n\x1b", .booted = 7, .is_powered_down = true};
    struct sg_cluster sent = {.nodes = {.count = 2, .at = (struct sg_cluster_node[]){node, node}}},
                      received;
    static const char *const damaged[] = {"n\\t\\t\\t\\t0\\t0\\t0\\t0\\t0\\t0\\t0",
                                          "n\\t\\t\\t\\t0\\n",
                                          "n\\t\\t\\t\\t0\\t0\\t0\\t0\\t0\\t0\\tx\\n"};

    ck_assert(sg_decode(guard, schema, sg_encode(guard, schema, &sent), &received));
    ck_assert_uint_eq(received.nodes.count, 2);
    node = received.nodes.at[1];
    ck_assert_str_eq(node.name, "n?1??");
    ck_assert(!*node.comment && node.booted == 7 && node.is_powered_down && !node.is_busy);
    EACH (rows, damaged)
        ck_assert(!sg_decode(guard, schema,
                             sg_text(guard, "{\"format\":1,\"nodes\":\"%s\"}", *rows), &received));
}

static int run_helper(sg_usec timeout)
{
    return sg_spawn(guard,
                    &(struct sg_command){.argv = (const char *[]){HELPER, NULL},
                                         .environment = (const char *[]){SG_SAFE_PATH, NULL},
                                         .timeout = timeout},
                    NULL, &guard->message);
}

TEST(a_program_that_hangs_is_given_up)
{
    play_helper("sleep 1000");
    ck_assert_int_eq(run_helper(50 * SG_MSEC), SG_TIMED_OUT);
    assert_contains(guard->message.text, "no answer within");
}

TEST(a_program_may_say_more_than_we_read)
{
    play_helper("head -c 1000000 /dev/zero; head -c 1000000 /dev/zero >&2");
    ck_assert_int_eq(run_helper(SG_MINUTE), 0);
}

TEST(a_missing_program_is_named)
{
    ck_assert_int_eq(run_helper(SG_MINUTE), SG_NOT_RUN);
    assert_contains(guard->message.text, "cannot run " HELPER);
}
