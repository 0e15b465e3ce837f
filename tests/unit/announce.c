/* What the notify program is told. */
#include "harness.h"

#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "runner/announce.h"

/* Has a real program print that text, with its variables filled in. */
static const char *notify(const char *text, const struct sg_notice *notice)
{
    write_text("notify", sg_text(guard, "#!/bin/sh\nprintf %%s \"%s\" >told\n", text));
    ck_assert(chmod("notify", 0700) == 0);
    sg_notify(guard, &(struct sg_settings){.notify = "./notify"}, notice);

    const char *told = sg_file_load(guard, "told", NULL);

    ck_assert(told);
    return told;
}

TEST(a_notice_has_the_kernels_only_around_a_reboot)
{
    static const char text[] = "$SLURMGUARD_ACTION:$SLURMGUARD_OLD_KERNEL:$SLURMGUARD_NEW_KERNEL";
    struct sg_notice notice = {.event = SG_EVENT_OVERDUE, .unit = "reboot", .text = ""};
    struct utsname system;

    ck_assert(uname(&system) == 0);
    ck_assert_str_eq(notify(text, &notice), "::");
    notice.event = SG_EVENT_REBOOTED;
    notice.action = "reboot";
    notice.old_kernel = "4.18.0";
    ck_assert_str_eq(notify(text, &notice), sg_text(guard, "reboot:4.18.0:%s", system.release));
}

TEST(a_notice_has_whole_lines_for_as_many_packages_as_fit)
{
    struct sg_notice notice = {.event = SG_EVENT_UPGRADED, .unit = "packages", .text = ""};

    sg_names_add(guard, &notice.packages, "driver 1:5.0~a 1:5.1");
    sg_names_add(guard, &notice.packages, "firmware - 2");
    ck_assert_str_eq(notify("$SLURMGUARD_PACKAGES", &notice), "driver 1:5.0~a 1:5.1\nfirmware - 2");

    for (int i = 0; i < 10000; i++)
        SG_ADD(guard, &notice.packages, &(const char *){"one-of-many 1.0 2.0"});

    const char *told = notify("$SLURMGUARD_PACKAGES", &notice);

    ck_assert(strlen(told) > 100000 && sg_ends_with(told, "\none-of-many 1.0 2.0"));
}
