#include "harness.h"

TEST(a_list_grows_and_keeps_its_order)
{
    struct SG_LIST_OF(int) numbers = {0};
    int expected = 0;

    for (int number = 0; number < 5000; number++)
        ck_assert(SG_ADD(guard, &numbers, &number));
    SG_EACH (number, &numbers)
        ck_assert_int_eq(*number, expected++);
    ck_assert_int_eq(expected, 5000);
}

TEST(adding_to_a_list_leaves_its_maker_s_memory_alone)
{
    int own[] = {1, 2, 3, 4}, more = 5;
    struct SG_LIST_OF(int) numbers = {.count = 3, .at = own};

    ck_assert(SG_ADD(guard, &numbers, &more));
    ck_assert_int_eq(numbers.at[3], 5);
    ck_assert_int_eq(own[3], 4);
}

TEST(text_is_never_cut)
{
    ck_assert_uint_eq(strlen(sg_text(guard, "%100000d", 1)), 100000);
}

TEST(a_lack_of_memory_is_remembered_until_the_pool_is_rewound)
{
    const char *kept = sg_copy(guard, "kept");
    struct sg_pool earlier = guard->pool;
    struct sg_error error;

    ck_assert(!sg_allocate(guard, SIZE_MAX) && sg_allocate(guard, 1));
    ck_assert(!sg_pool_is_whole(guard, &error) && sg_equal(error.text, "out of memory"));
    sg_pool_rewind(&guard->pool, earlier);
    ck_assert(sg_pool_is_whole(guard, NULL) && sg_equal(kept, "kept"));
}
