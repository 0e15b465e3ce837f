/*
 * Each test runs in a process and an empty current folder of its own. The tests of one file form a
 * case that is named after it: CK_RUN_CASE=window tests/unit/parts
 */
#pragma once

#include <check.h>

#include "base/context.h"

/* Defines a test and registers it, so that none can be left off a list. */
// clang-format off
#define TEST(name)                                                                                 \
    static void name##_body(void);                                                                 \
    START_TEST(name) { name##_body(); } END_TEST                                                   \
    __attribute__((constructor)) static void name##_add(void)                                      \
    {                                                                                              \
        tcase_add_test(case_of(__FILE__), name);                                                   \
    }                                                                                              \
    static void name##_body(void)
// clang-format on

TCase *case_of(const char *file);

// NOLINTBEGIN(bugprone-macro-parentheses): it declares the item.
#define EACH(item, array)                                                                          \
    for (__typeof__(&(array)[0]) item = (array); (item) < (array) + SG_COUNT(array); (item)++)
// NOLINTEND(bugprone-macro-parentheses)

#define assert_contains(text, part)                                                                \
    ck_assert_msg(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)

/* It has the folders "run" and "state", and reads "slurmguard.conf". */
extern struct slurmguard *const guard;

void write_bytes(const char *path, const void *bytes, size_t size);
void write_text(const char *path, const char *text);
void set_time_zone(const char *zone);
