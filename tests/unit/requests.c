#include "harness.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "state/requests.h"
#include "state/store.h"

#define SLURMD "slurmd.service"
#define FOLDER "run/" SG_REQUESTS_FOLDER "/"

static struct sg_requests requests;

static size_t count_requests(void)
{
    ck_assert_msg(sg_requests_list(guard, &requests, &guard->message), "%s", guard->message.text);
    return requests.count;
}

static struct sg_request only_request(void)
{
    ck_assert_uint_eq(count_requests(), 1);
    return requests.at[0];
}

static struct sg_request file(bool if_stale)
{
    /* So that no two are filed in the same microsecond. */
    sg_sleep(2);
    ck_assert_msg(sg_request_file(guard, SLURMD, if_stale, "", &guard->message), "%s",
                  guard->message.text);
    return only_request();
}

TEST(repeats_merge_and_keep_the_first_date)
{
    ck_assert_uint_eq(count_requests(), 0);

    struct sg_request first = file(true), second = file(true);

    ck_assert_str_eq(second.name, SLURMD);
    ck_assert(second.if_stale && second.first_at == first.first_at);
    ck_assert_uint_gt(second.last_at, first.last_at);
}

TEST(an_unconditional_request_stays_unconditional)
{
    ck_assert(file(true).if_stale);
    ck_assert(!file(false).if_stale);
    ck_assert(!file(true).if_stale);
}

TEST(a_request_that_was_repeated_since_does_not_end)
{
    sg_usec first = file(false).last_at, second = file(false).last_at;

    ck_assert(sg_request_end(guard, SLURMD, first, false, &guard->message) &&
              count_requests() == 1);
    ck_assert(sg_request_end(guard, SLURMD, second, false, &guard->message) &&
              count_requests() == 0);
    ck_assert(sg_request_end(guard, SLURMD, second, false, &guard->message));
}

TEST(a_warning_is_remembered_and_files_no_request)
{
    file(true);
    ck_assert(sg_request_mark_warned(guard, SLURMD) && file(true).was_warned);
    ck_assert(sg_request_end(guard, SLURMD, SG_FOREVER, false, NULL) && !file(true).was_warned);
    ck_assert(chmod(FOLDER SLURMD, 0700) == 0 && only_request().was_warned);
    ck_assert(!sg_request_mark_warned(guard, "munge.service") && count_requests() == 1);
}

/* On a busy machine, the holder of the lock may stall for longer than the others wait. */
static bool file_when_lock_is_free(bool if_stale)
{
    while (!sg_request_file(guard, SLURMD, if_stale, "", &guard->message))
        if (!strstr(guard->message.text, "still at work"))
            return false;
    return true;
}

TEST(requests_filed_at_once_lose_nothing)
{
    int status;

    for (int i = 0; i < 8; i++)
        if (fork() == 0)
            _exit(!file_when_lock_is_free(i != 3));
    for (int i = 0; i < 8; i++)
        ck_assert(wait(&status) > 0 && status == 0);
    ck_assert(!only_request().if_stale);
}

/* A request outlives an upgrade of slurmguard. Never change this text. */
TEST(a_request_of_format_1_is_still_read)
{
    ck_assert(sg_folders_make(guard, &guard->message));
    write_text(FOLDER SLURMD, "{\"format\":1,\"if_stale\":true,"
                              "\"first_at\":1000,\"last_at\":2000}\n        \n");

    struct sg_request request = only_request();

    ck_assert(request.if_stale);
    ck_assert(request.first_at == 1000 && request.last_at == 2000);
}

TEST(a_request_that_cannot_be_read_is_unconditional)
{
    static const char *const texts[] = {
        "",
        "{\"format\":1,\"if_stale\":true,\"first_",
        "{\"format\":2,\"if_stale\":true}",
        "{\"format\":1,\"if_stale\":true,\"first_at\":2,\"last_at\":1}",
        "{\"format\":1,\"if_stale\":true,\"last_at\":9000000000000000000}",
    };
    struct sg_request request;

    EACH (text, texts) {
        sg_request_parse(guard, *text, 77, &request);
        ck_assert_msg(!request.if_stale && request.first_at == 77 && request.last_at == 77, "%s",
                      *text);
    }
    ck_assert(sg_folders_make(guard, &guard->message));
    write_text(FOLDER SLURMD, "");
    ck_assert(!only_request().if_stale);
}

TEST(a_stray_file_is_cleared_away)
{
    file(true);
    write_text(FOLDER "slurmd.service~", "");
    ck_assert(count_requests() == 1 && access(FOLDER "slurmd.service~", F_OK) == 0);
    sg_requests_remove_strays(guard);
    ck_assert(count_requests() == 1 && access(FOLDER "slurmd.service~", F_OK) < 0);
}

TEST(a_reload_ends_only_a_request_that_is_if_stale)
{
    file(false);
    ck_assert(sg_request_end(guard, SLURMD, SG_FOREVER, true, NULL) && count_requests() == 1);
    ck_assert(sg_request_end(guard, SLURMD, SG_FOREVER, false, NULL) && count_requests() == 0);
    file(true);
    ck_assert(sg_request_end(guard, SLURMD, SG_FOREVER, true, NULL) && count_requests() == 0);
}

TEST(many_requests_are_all_listed)
{
    for (int i = 0; i < 300; i++)
        ck_assert(sg_request_file(guard, sg_text(guard, "unit%03d.service", i), true, "", NULL));
    ck_assert_uint_eq(count_requests(), 300);
    ck_assert_str_eq(requests.at[299].name, "unit299.service");
}

TEST(a_lock_that_is_held_is_no_storage_fault)
{
    int lock = sg_lock_progress(guard, 0, NULL);

    ck_assert(lock >= 0 && sg_lock_progress(guard, SG_MSEC, &guard->message) == SG_LOCK_IS_HELD);
    assert_contains(guard->message.text, "another slurmguard process is still at work");
    close(lock);
    ck_assert_int_ge(sg_lock_progress(guard, 0, NULL), 0);
}

static const struct sg_request *listed_upgrade(void)
{
    ck_assert(sg_requests_list(guard, &requests, NULL) && requests.count <= 1);
    return sg_find_request(&requests, SG_PACKAGES_NAME);
}

TEST(an_upgrade_s_request_outlives_a_boot_with_its_age)
{
    struct timespec long_ago = {.tv_sec = sg_wall_seconds() - 3650 * 86400L};

    ck_assert(sg_request_file(guard, SG_PACKAGES_NAME, true, "the scan", NULL));
    ck_assert(utimensat(AT_FDCWD, "state/packages", (struct timespec[]){long_ago, long_ago}, 0) ==
              0);
    /* Within a boot, a step of the wall clock changes nothing. */
    ck_assert(!sg_is_overdue(listed_upgrade(), SG_HOUR));

    ck_assert(unlink("run/requests/packages") == 0);
    ck_assert(listed_upgrade()->if_stale && sg_is_overdue(listed_upgrade(), 3649 * SG_DAY));
    ck_assert(sg_request_file(guard, SG_PACKAGES_NAME, true, "the scan", NULL));
    ck_assert(sg_is_overdue(listed_upgrade(), 3649 * SG_DAY));
    ck_assert(!sg_is_overdue(listed_upgrade(), 3651 * SG_DAY));
    ck_assert(sg_request_end(guard, SG_PACKAGES_NAME, listed_upgrade()->last_at, true, NULL));
    ck_assert(!listed_upgrade());

    ck_assert(sg_request_file(guard, SG_PACKAGES_NAME, true, "the scan", NULL));
    ck_assert(unlink("run/requests/packages") == 0);
    ck_assert(sg_request_end(guard, SG_PACKAGES_NAME, listed_upgrade()->last_at, true, NULL));
    ck_assert(!listed_upgrade());
}

static bool file_versions(const char *versions)
{
    return sg_upgrade_file(guard, &(struct sg_upgrade){sg_split(guard, versions, " "), 0}, "",
                           NULL);
}

TEST(named_versions_are_merged_and_last_as_long_as_their_request)
{
    struct timespec long_ago = {.tv_sec = sg_wall_seconds() - 2 * 86400L};

    ck_assert(file_versions("a=1 ab=1"));
    ck_assert(utimensat(AT_FDCWD, "state/packages", (struct timespec[]){long_ago, long_ago}, 0) ==
              0);
    ck_assert(file_versions("a=2") && !sg_requested_upgrade(guard).all_since);
    ck_assert(sg_request_file(guard, SG_PACKAGES_NAME, false, "an order", NULL));
    ck_assert(unlink("run/requests/packages") == 0);
    ck_assert(sg_request_file(guard, SG_PACKAGES_NAME, true, "the scan", NULL));

    struct sg_upgrade upgrade = sg_requested_upgrade(guard);

    ck_assert_str_eq(sg_join(guard, &upgrade.versions, " "), "ab=1 a=2");
    ck_assert(upgrade.all_since && !listed_upgrade()->if_stale);
    ck_assert(sg_is_overdue(listed_upgrade(), SG_DAY));
    ck_assert(sg_request_end(guard, SG_PACKAGES_NAME, SG_FOREVER, false, NULL));
    upgrade = sg_requested_upgrade(guard);
    ck_assert(!listed_upgrade() && !sg_asks_for_more(&upgrade));
}
