#include "harness.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

struct slurmguard *const guard = &(struct slurmguard){.run_dir = "run",
                                                      .state_dir = "state",
                                                      .config_file = "slurmguard.conf",
                                                      .boot_id_file = "boot_id"};

static Suite *suite;
/* Not in /tmp, which may forbid the programs that some tests write. */
static char scratch[] = "scratch.XXXXXX";

void write_bytes(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "we");

    ck_assert_msg(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0,
                  "cannot write %s", path);
}

void write_text(const char *path, const char *text)
{
    write_bytes(path, text, strlen(text));
}

void set_time_zone(const char *zone)
{
    setenv("TZ", zone, 1);
    tzset();
}

static void enter_empty_folder(void)
{
    char folder[] = "XXXXXX";

    ck_assert(chdir(scratch) == 0 && mkdtemp(folder) && chdir(folder) == 0);
    ck_assert(mkdir(guard->run_dir, 0700) == 0 && mkdir(guard->state_dir, 0700) == 0);
    write_text(guard->boot_id_file, "first boot");
    set_time_zone("UTC0");
}

TCase *case_of(const char *file)
{
    static char names[64][32];
    static size_t count;
    static TCase *latest;
    const char *name = sg_basename(file);

    if (!suite)
        suite = suite_create("slurmguard");
    SG_FORMAT(names[count], "%.*s", (int)strcspn(name, "."), name);
    if (count == 0 || !sg_equal(names[count], names[count - 1])) {
        latest = tcase_create(names[count++]);
        tcase_add_checked_fixture(latest, enter_empty_folder, NULL);
        tcase_set_timeout(latest, 120);
        suite_add_tcase(suite, latest);
    }
    return latest;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info;
    (void)type;
    (void)walk;
    return remove(path);
}

int main(void)
{
    if (!mkdtemp(scratch)) {
        perror("cannot make a scratch folder");
        return EXIT_FAILURE;
    }

    SRunner *runner = srunner_create(suite);

    srunner_set_fork_status(runner, CK_FORK);
    srunner_run_all(runner, CK_ENV);

    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;

    srunner_free(runner);
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
