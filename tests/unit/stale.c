/* Staleness, with the test's own process as the unit. */
#include "runner/health/stale.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness.h"

static struct sg_staleness staleness;

static bool is_stale(void)
{
    struct sg_unit unit = {.name = "test.service", .pid = getpid()};

    ck_assert_msg(sg_stale_read(guard, &unit, &staleness, &guard->message), "%s",
                  guard->message.text);
    return staleness.fingerprint != 0;
}

static void map(const char *path, int protection, int sharing)
{
    write_text(path, "code");
    ck_assert(mmap(NULL, 1, protection, sharing, open(path, O_RDWR | O_CLOEXEC), 0) != MAP_FAILED);
}

static void load_library(const char *path)
{
    map(path, PROT_READ | PROT_EXEC, MAP_PRIVATE);
}

TEST(a_replaced_library_is_stale)
{
    load_library("lib c.so");
    ck_assert(!is_stale());
    write_text("new", "patched");
    ck_assert_int_eq(rename("new", "lib c.so"), 0);
    ck_assert(is_stale());
    ck_assert_str_eq(sg_basename(staleness.file), "lib c.so");
}

TEST(each_stale_file_is_listed_once_with_the_time_of_the_change)
{
    struct stat folder;

    load_library("one.so");
    load_library("one.so");
    load_library("two.so");
    ck_assert(unlink("one.so") == 0 && unlink("two.so") == 0 && is_stale());
    ck_assert_uint_eq(staleness.files.count, 2);
    ck_assert(stat(".", &folder) == 0 && staleness.since == folder.st_ctime);
}

TEST(the_fingerprint_changes_only_with_the_stale_files)
{
    load_library("one.so");
    load_library("two.so");
    ck_assert(unlink("one.so") == 0 && is_stale());

    uint64_t first = staleness.fingerprint;

    ck_assert(is_stale() && staleness.fingerprint == first);
    ck_assert(unlink("two.so") == 0 && is_stale() && staleness.fingerprint != first);
}

TEST(deleted_caches_and_shared_memory_are_not_stale)
{
    map("cache", PROT_READ, MAP_PRIVATE);
    map("shared", PROT_READ | PROT_EXEC, MAP_SHARED);
    ck_assert(unlink("cache") == 0 && unlink("shared") == 0);
    ck_assert(!is_stale());
}

TEST(a_library_that_nfs_has_set_aside_is_stale)
{
    load_library("libc.so");
    ck_assert(rename("libc.so", ".nfs0000000000a1b2c3") == 0 && is_stale());
}

TEST(a_process_that_cannot_be_read_is_not_called_current)
{
    struct sg_unit unit = {.name = "test.service", .pid = INT_MAX};

    ck_assert(!sg_stale_read(guard, &unit, &staleness, &guard->message));
    assert_contains(guard->message.text, "/proc/2147483647/maps");
}

TEST(a_line_of_maps_gives_path_and_inode)
{
    char line[] = "7f00-7f10 r-xp 00026000 fd:01 1234      /opt/my libs/libc.so.6 (deleted)\n";
    struct sg_mapping mapping;

    ck_assert(sg_mapping_parse(line, &mapping) && mapping.deleted && mapping.inode == 1234);
    ck_assert_str_eq(mapping.path, "/opt/my libs/libc.so.6");
}

TEST(code_that_never_was_a_file_is_passed_over)
{
    char lines[][80] = {
        "7f00-7f10 r-xp 00000000 00:01 77 /memfd:jit (deleted)\n",
        "7f00-7f10 rwxp 00000000 00:05 78 /dev/zero (deleted)\n",
        "7f00-7f10 r-xp 00000000 00:01 79 /SYSV00000000 (deleted)\n",
        "7f00-7f10 r-xp 00000000 00:00 0  [vdso]\n",
        "7f00-7f10 rwxp 00000000 00:00 0 \n",
        "7f00-7f10 r-x",
        "",
    };

    EACH (line, lines)
        ck_assert_msg(!sg_mapping_parse(*line, &(struct sg_mapping){0}), "%s", *line);
}
