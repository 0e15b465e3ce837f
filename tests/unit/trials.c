/* Its inline functions have a parameter with the name of the harness's handle. */
#include "rollout/trials/own.h"

#include "harness.h"

#include <string.h>
#include <unistd.h>

#define HOUR INT64_C(3600)
#define SINCE 1772442000

/* Its own node soaks for 10 hours. */
static struct sg_marker marker_in(enum sg_marker_state state)
{
    return (struct sg_marker){
        .kind = SG_TRIAL_MARKER, .since = SINCE, .due = SINCE + 10 * HOUR, .state = state};
}

TEST(each_state_of_a_trial_has_its_verdict)
{
    static const struct {
        enum sg_marker_state state;
        int64_t soak, after; /* hours */
        enum sg_presence presence;
        enum sg_trial_verdict verdict;
    } cases[] = {
        {SG_MARKED_BEGUN, 0, 2, SG_IS_UP, SG_UNDER_TRIAL},
        {SG_MARKED_BEGUN, 0, 3, SG_IS_UP, SG_NODE_IS_LOST},
        {SG_MARKED_BEGUN, 0, 999, SG_IS_GONE, SG_NODE_IS_LOST},
        {SG_MARKED_FAILED, 0, 999, SG_IS_GONE, SG_HAS_FAILED},
        {SG_MARKED_ACCEPTED, 10, 0, SG_IS_DOWN, SG_HAS_PASSED},
        {SG_MARKED_PASSED, 10, 10, SG_IS_DOWN, SG_HAS_PASSED},
        {SG_MARKED_WITHDRAWN, 10, 0, SG_IS_UP, SG_NEEDS_TRIAL},
        /* Silence passes nothing. */
        {SG_MARKED_SOAKING, 10, 9, SG_IS_GONE, SG_UNDER_TRIAL},
        {SG_MARKED_SOAKING, 10, 12, SG_IS_UP, SG_UNDER_TRIAL},
        {SG_MARKED_SOAKING, 10, 10, SG_IS_DOWN, SG_NODE_IS_LOST},
        {SG_MARKED_SOAKING, 10, 10, SG_IS_GONE, SG_NEEDS_TRIAL},
        {SG_MARKED_SOAKING, 10, 13, SG_IS_UP, SG_NODE_IS_LOST},
        /* soak was changed on the node that waits. */
        {SG_MARKED_SOAKING, 0, 9, SG_IS_UP, SG_UNDER_TRIAL},
        {SG_MARKED_PASSED, 20, 19, SG_IS_UP, SG_UNDER_TRIAL},
        /* That of a later release. */
        {SG_MARKED_UNKNOWN, 0, 999, SG_IS_GONE, SG_UNDER_TRIAL},
    };

    EACH (one, cases) {
        struct sg_marker marker = marker_in(one->state);
        struct sg_trial_rules rules = {one->soak * HOUR, 2 * HOUR};

        ck_assert_msg(sg_judge_trial(&marker, rules, one->presence, SINCE + one->after * HOUR) ==
                          one->verdict,
                      "case %td", one - cases);
    }
    ck_assert_int_eq(sg_judge_trial(NULL, (struct sg_trial_rules){0}, SG_IS_UP, SINCE),
                     SG_NEEDS_TRIAL);
}

static const char *key_of(const char *name, const char *words)
{
    struct sg_names list = sg_split(guard, words, "|");

    return sg_trial_key(guard, name, &list);
}

/* Nodes of all releases must agree on it. */
TEST(the_key_of_an_update_is_fixed_and_tells_updates_apart)
{
    ck_assert_str_eq(key_of("packages", "driver=2"), "packages.bc92e73348");
    ck_assert_str_ne(key_of("packages", "driver=2"), key_of("packages", "driver=3"));
    ck_assert_str_ne(key_of("a.task", "rm|-r|f"), key_of("a.task", "rm|-rf"));
    ck_assert_str_ne(key_of("a.task", "true"), key_of("b.task", "true"));
}

TEST(a_second_trial_of_an_update_hides_the_first)
{
    const char *key = key_of("a.task", "true");
    struct sg_marker all[] = {marker_in(SG_MARKED_SOAKING), marker_in(SG_MARKED_BEGUN),
                              marker_in(SG_MARKED_FAILED)};

    all[0].key = key;
    all[1].key = sg_next_trial_key(guard, &all[0]);
    all[2].key = key_of("a.task", "false");
    ck_assert_ptr_eq(sg_find_trial(&(struct sg_markers){.count = 3, .at = all}, key), &all[1]);
    ck_assert_ptr_null(sg_find_trial(&(struct sg_markers){.count = 1, .at = &all[2]}, key));
    ck_assert_str_eq(sg_name_in_key(guard, all[1].key), "a.task");
    ck_assert_str_eq(sg_version_key(guard, all[1].key), key);
    /* Unless someone has accepted it meanwhile. */
    all[0].state = SG_MARKED_ACCEPTED;
    ck_assert_ptr_eq(sg_find_trial(&(struct sg_markers){.count = 3, .at = all}, key), &all[0]);
}

TEST(a_marker_that_the_controller_had_lost_outranks_a_later_claim)
{
    struct sg_marker lost = {.key = "k.1", .nodes = "n1", .since = 1};
    struct sg_marker claim = {.key = "k.1", .nodes = "n2", .since = 2, .state = SG_MARKED_BEGUN};

    for (lost.state = SG_MARKED_BEGUN; lost.state <= SG_MARKED_ACCEPTED; lost.state++)
        ck_assert(sg_outranks(&lost, &claim) && !sg_outranks(&claim, &lost));
    lost.state = SG_MARKED_WITHDRAWN;
    ck_assert(!sg_outranks(&lost, &claim) && sg_outranks(&claim, &lost));
}

TEST(only_a_trial_that_was_begun_after_a_failure_outranks_it)
{
    struct sg_marker failure = {.key = "k.1", .nodes = "n1", .since = 5, .state = SG_MARKED_FAILED};
    struct sg_marker trial = {.key = "k.1-4", .nodes = "n2", .since = 6, .state = SG_MARKED_PASSED};

    ck_assert(sg_outranks(&failure, &trial) && !sg_outranks(&trial, &failure));
    trial.key = sg_next_trial_key(guard, &failure);
    for (trial.state = SG_MARKED_WITHDRAWN; trial.state <= SG_MARKED_ACCEPTED; trial.state++)
        ck_assert(sg_outranks(&trial, &failure) && !sg_outranks(&failure, &trial));
}

TEST(the_files_and_keys_of_release_1_2_are_picked_up)
{
    struct sg_version versions[] = {{.words = sg_split(guard, "s=1 b-x=1 b=1", " ")},
                                    {.words = sg_split(guard, "a=2 a=2 liba=2", " ")}};
    struct sg_names globs = sg_split(guard, "a b*", " ");

    ck_assert_str_eq(
        sg_key_of_1_2(guard, &globs, &(struct sg_versions){.count = 2, .at = versions}),
        key_of("packages", "a=2 b=1 b-x=1"));
    write_text("state/trials",
               "{\"format\":1,\"trials\":[{\"name\":\"packages\",\"key\":\"packages.01\","
               "\"verdict\":\"passed\",\"since\":5,\"asked_at\":9}]}");
    write_text("state/on-trial",
               "{\"format\":1,\"trials\":[{\"name\":\"a.task\",\"key\":\"a.task.02\","
               "\"marker_key\":\"a.task.02-7\",\"stage\":\"soaking\",\"since\":8}]}");

    struct sg_known_trials known = sg_known_trials_load(guard);
    struct sg_own_trials own = sg_own_trials_load(guard);
    struct sg_markers markers = sg_own_markers(guard, &own);

    ck_assert_int_eq(sg_find_trial(&known.markers, "packages.01")->state, SG_MARKED_PASSED);
    ck_assert_int_eq(sg_find_trial(&markers, "a.task.02")->state, SG_MARKED_SOAKING);
}

TEST(a_cluster_asks_at_most_ten_times_a_second_and_a_small_one_soon)
{
    for (uint64_t size = 1; size <= 100000; size *= 10)
        ck_assert_uint_le(size / sg_trial_pause(size, 0), 10);
    ck_assert_uint_eq(sg_trial_pause(3, 30), 2);
    ck_assert_uint_eq(sg_trial_pause(3, 24 * HOUR), 60);
    ck_assert_uint_eq(sg_trial_pause(1000, 24 * HOUR), 600);
}

/* The steps of a claimed upgrade. In each, the plan has the upgrade in that state, if in any. */
struct step {
    enum sg_phase phase;
    int state;
    bool restart_fails;
};

#define NO_ACTION (-1)

static enum sg_trial_stage stage_after(const struct step *steps)
{
    struct sg_own_trial trial = {.name = SG_PACKAGES_NAME, .stage = SG_STAGE_CLAIMED};

    ck_assert(sg_own_trials_save(guard, &(struct sg_own_trials){.count = 1, .at = &trial}, NULL));
    for (; steps->phase != SG_WAITING; steps++) {
        struct sg_action plan[] = {
            {.name = "slurmd.service",
             .state = steps->restart_fails ? SG_UNWELL : SG_BEGUN,
             .failures = steps->restart_fails},
            {.kind = SG_PACKAGES, .name = SG_PACKAGES_NAME, .state = (unsigned)steps->state}};
        struct sg_progress progress = {
            .phase = steps->phase,
            .plan = {.count = steps->state == NO_ACTION ? 1 : 2, .at = plan}};

        ck_assert(sg_follow_trials(&(struct sg_run){.guard = guard, .progress = progress}, NULL));
    }
    return sg_own_trials_load(guard).at[0].stage;
}

#define STAGE_AFTER(...) stage_after((const struct step[]){__VA_ARGS__, {0}})

TEST(the_soak_begins_only_when_all_behind_the_fence_has_gone_well)
{
    const struct step begun = {SG_VERIFYING, SG_BEGUN, false},
                      done = {SG_VERIFYING, SG_DONE, false}, opens = {SG_OPENING, NO_ACTION, false};

    ck_assert_int_eq(STAGE_AFTER(begun, done), SG_STAGE_DONE);
    ck_assert_int_eq(STAGE_AFTER(begun, done, opens), SG_STAGE_SOAKING);
    ck_assert_int_eq(STAGE_AFTER(begun, {SG_FAILED, SG_DONE, true}, opens), SG_STAGE_FAILED);
    ck_assert_int_eq(STAGE_AFTER(begun, {SG_OPENING, SG_GIVEN_UP, false}), SG_STAGE_FAILED);
    ck_assert_int_eq(STAGE_AFTER(begun, {SG_OPENING, SG_CANCELLED, false}), SG_STAGE_FAILED);
    /* The progress file was damaged. */
    ck_assert_int_eq(STAGE_AFTER(begun, opens), SG_STAGE_FAILED);
    /* It has changed nothing, so another node may be first. */
    ck_assert_int_eq(STAGE_AFTER(begun, {SG_OPENING, SG_NOT_MADE, false}), SG_STAGE_WITHDRAWN);
    ck_assert_int_eq(STAGE_AFTER({SG_FAILED, SG_PLANNED, true}, opens), SG_STAGE_WITHDRAWN);
}

TEST(a_damaged_note_of_a_trial_does_not_keep_the_runner_starting)
{
    write_text("state/on-trial", "{");
    ck_assert(!sg_tend_trials(&(struct sg_run){.guard = guard, .settings = sg_settings(guard)},
                              &(struct sg_wait){0}));
    ck_assert_int_lt(access("state/on-trial", F_OK), 0);
}
