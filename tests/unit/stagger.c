#include "harness.h"

#include "runner/overdue.h"

/* Monday 2 March 2026, 09:00 UTC. */
#define NINE (UINT64_C(1772442000) * SG_SEC)
#define DRAWS 1000

/* A bit for each round after nine o'clock that some node has drawn. */
static uint64_t draw_rounds(uint64_t cluster_size, const char *window_text)
{
    struct sg_window window;
    uint64_t drawn = 0;

    ck_assert(sg_window_parse(window_text, &window));
    for (sg_usec i = 0; i < DRAWS; i++) {
        sg_usec now = NINE + i * SG_ROUND_EVERY / DRAWS;
        sg_usec after = now + sg_time_to_round(cluster_size, &window, now) - NINE;

        ck_assert_uint_lt(after % SG_ROUND_EVERY, SG_ROUND_LENGTH);
        drawn |= UINT64_C(1) << after / SG_ROUND_EVERY;
    }
    return drawn;
}

TEST(a_small_cluster_or_one_of_unknown_size_waits_for_no_round)
{
    ck_assert_uint_eq(sg_time_to_round(0, &(struct sg_window){0}, NINE), 0);
    ck_assert_uint_eq(sg_time_to_round(200, &(struct sg_window){0}, NINE), 0);
}

TEST(nodes_that_ask_at_any_time_meet_in_the_same_rounds)
{
    ck_assert_uint_eq(draw_rounds(201, ""), 0x06);
    ck_assert_uint_eq(draw_rounds(1000, ""), 0x3e);
}

TEST(no_round_lies_after_the_window)
{
    struct sg_window window;

    ck_assert_uint_eq(draw_rounds(10000, "9-9:08"), 0x0e);
    ck_assert(sg_window_parse("9-9:02", &window));
    ck_assert_uint_lt(sg_time_to_round(10000, &window, NINE), 2 * SG_MINUTE);
}
