#include "harness.h"

#include <sys/stat.h>
#include <unistd.h>

#include "config/settings.h"

static struct sg_settings settings;

static bool load(const char *text)
{
    write_text(guard->config_file, text);
    return sg_settings_load(guard, &settings, &guard->message);
}

static void expect_defaults(void)
{
    ck_assert(!settings.refuse_when_busy && settings.fence && settings.units.count == 0);
    ck_assert(settings.stagger == SG_AUTO_STAGGER && settings.overdue_after == 7 * SG_DAY);
    ck_assert(settings.overdue_action == SG_OVERDUE_WARN && settings.max_concurrent.number == 0);
    ck_assert_mem_eq(&settings.window, &(struct sg_window){0}, sizeof(settings.window));
    ck_assert(!*settings.notify && !*settings.metrics_file);
}

TEST(no_file_an_empty_one_and_empty_values_give_the_defaults)
{
    ck_assert(sg_settings_load(guard, &settings, &guard->message));
    expect_defaults();
    ck_assert(load(""));
    expect_defaults();
    ck_assert(load("[restart]\nfence =\nunits =   ; none\nwindow = \"\"\nstagger = # none\n"));
    expect_defaults();
}

/* How a file is typed. Each part is put around the clean file's own. */
struct style {
    const char *start, *indent, *equals, *quote, *after, *line_end;
    bool capitals, unfinished;
};

static const char *or_else(const char *text, const char *usual)
{
    return text ? text : usual;
}

static void type_file(const struct style *style, char *text, size_t size)
{
    static const char *const lines[][4] = {
        {"[restart]", NULL, "[Restart]"},
        {"when_busy", "refuse", "When_Busy", "Refuse"},
        {"fence", "reservation", "FENCE", "RESERVATION"},
        {"units", "munge, nv-Fabric.service", "UNITS", "munge, nv-Fabric.service"},
        {"window", "Sat 22:00-06:00", "WINDOW", "SAT 22:00-06:00"},
        {"stagger", "5s", "STAGGER", "5S"},
        {"overdue_after", "2d 12h", "OVERDUE_AFTER", "2D 12H"},
        {"overdue_action", "reserve", "OVERDUE_ACTION", "Reserve"},
        {"max_concurrent", "4", "MAX_CONCURRENT", "4"},
        {"[report]", NULL, "[ REPORT ]"},
        {"notify", "/opt/Tell me#1", "NOTIFY", "/opt/Tell me#1"},
        {"metrics_file", "/var/a;b.prom", "METRICS_FILE", "/var/a;b.prom"},
    };
    const char *quote = or_else(style->quote, "");

    sg_format(text, size, "%s", or_else(style->start, ""));
    EACH (line, lines) {
        const char *const *words = *line + (style->capitals ? 2 : 0);

        sg_append(text, size, "%s%s", or_else(style->indent, ""), words[0]);
        if (words[1])
            sg_append(text, size, "%s%s%s%s", or_else(style->equals, " = "), quote, words[1],
                      quote);
        sg_append(text, size, "%s%s", or_else(style->after, ""), or_else(style->line_end, "\n"));
    }
    if (style->unfinished)
        text[strlen(text) - strlen(or_else(style->line_end, "\n"))] = '\0';
}

static void expect_typed_values(void)
{
    struct sg_window window;

    ck_assert(settings.refuse_when_busy && settings.fence && settings.units.count == 2);
    ck_assert_str_eq(settings.units.at[0], "munge.service");
    ck_assert_str_eq(settings.units.at[1], "nv-Fabric.service");
    ck_assert(sg_window_parse("Sat 22:00-06:00", &window));
    ck_assert_mem_eq(&settings.window, &window, sizeof(window));
    ck_assert(settings.stagger == 5 * SG_SEC && settings.overdue_after == 60 * SG_HOUR);
    ck_assert(settings.overdue_action == SG_OVERDUE_RESERVE && settings.max_concurrent.number == 4);
    ck_assert_str_eq(settings.notify, "/opt/Tell me#1");
    ck_assert_str_eq(settings.metrics_file, "/var/a;b.prom");
}

#define BOM "\xef\xbb\xbf"
#define NBSP "\xc2\xa0"

TEST(a_file_as_people_type_it_reads_as_a_clean_one)
{
    static const struct style styles[] = {
        {0},
        {.line_end = "\r\n"},
        {.line_end = "\r"},
        {.line_end = "\n\n \t\n"},
        {.start = BOM},
        {.start = BOM "  # caf\xc3\xa9\n; fence = none\n"},
        {.start = "# caf\xe9, in Latin-1\n"},
        {.capitals = true},
        {.indent = "    "},
        {.indent = "\t"},
        {.equals = "="},
        {.equals = "\t=\t"},
        {.equals = ": "},
        {.indent = NBSP, .equals = NBSP "=" NBSP, .after = NBSP "; why"},
        {.quote = "\""},
        {.quote = "'"},
        {.after = " \t"},
        {.after = " ; it's \"so\""},
        {.after = "\t# it's \"so\"; fence = none"},
        {.unfinished = true},
        {BOM, "  ", "=", "\"", "  # why", "\r\n", true, true},
        {BOM, "\t", " = ", "'", " ; why", "\r\n", true, true},
    };
    char text[4096];

    EACH (style, styles) {
        type_file(style, text, sizeof(text));
        ck_assert_msg(load(text), "style %td: %s", style - styles, guard->message.text);
        expect_typed_values();
    }
}

TEST(a_mistake_names_file_line_and_key)
{
    static const char *const mistakes[][2] = {
        {"[restart]\nwhen_bussy = defer", "2: when_bussy: unknown key"},
        {"[restart]\r\n\r\nfence = no", "3: fence: expected reservation or none, not \"no\""},
        {"fence = none", "1: fence: this key belongs under [restart]"},
        {"[restart]\nnotify = /bin/true", "2: notify: this key belongs under [report]"},
        {"[restart]\nstagger = 1s\nstagger = 2s", "3: stagger: line 2 gives it another value"},
        {"[restart]\nfence none", "2: expected [section] or key = value"},
        {"[restart\nfence = none", "1: expected [section] or key = value"},
        {"[restart] fence = none", "1: expected [section] or key = value"},
        {BOM "[restart]fence=none", "1: expected [section] or key = value"},
        {"[restart]\nunits = a\n  b", "3: expected [section] or key = value"},
        {"[restart]\nfence = \"none", "2: fence: expected"},
        {"[restart]\nunits = home.mount", "2: units: expected"},
        {"[restart]\nunits = ../etc/passwd", "2: units: expected"},
        {"[restart]\nunits = getty@", "2: units: expected"},
        {"[restart]\nwindow = nights", "2: window: expected days and times"},
        {"[restart]\ndeadline = soon", "2: deadline: expected a duration"},
        {"[restart]\noverdue_after = 90M", "2: overdue_after: expected a duration"},
        {"[restart]\nmax_concurrent = -1", "2: max_concurrent: expected a number"},
        {"[restart]\nmax_concurrent = 0%", "2: max_concurrent: expected a number"},
        {"[restart]\nmax_concurrent = 101%", "2: max_concurrent: expected a number"},
        {"[restart]\nverify = nhc", "2: verify: expected the absolute path"},
        {"[restart]\nmax_concurrent = 1\nfence = none", "2: max_concurrent: this value needs"},
        {"[restart]\nfence = none\noverdue_action = reserve", "3: overdue_action: this value"},
        {"[maintenance]\nreboot = yes", "2: reboot: expected never or needed"},
        {"[maintenance]\nreboot_if = true", "2: reboot_if: expected the absolute path"},
        {"[maintenance]\nmax_concurrent = 0", "2: max_concurrent: expected"},
        {"[maintenance]\nmax_concurrent = 1, 2", "2: max_concurrent: expected"},
        {"[maintenance]\nmax_concurrent = 1, big:0", "2: max_concurrent: expected"},
        {"[maintenance]\nmax_concurrent = 1, big", "2: max_concurrent: expected"},
        {"[maintenance]\nmax_concurrent = 1 big:1", "2: max_concurrent: expected"},
        {"[maintenance]\nmax_concurrent = :1", "2: max_concurrent: expected"},
        {"[maintenance]\nmax_concurrent = big:1, big:2", "2: max_concurrent: expected"},
        {"[maintenance]\nmax_concurrent = ,", "2: max_concurrent: expected"},
        {"[restart]\nmax_concurrent = 1, big:1", "2: max_concurrent: expected"},
        {"[maintenance]\nsoak = yes", "2: soak: expected"},
        {"[maintenance]\nsoak_check = true", "2: soak_check: expected the absolute path"},
        {"[maintenance]\ntimeout = 0", "2: timeout: expected"},
        {"[maintenance]\npackages = $(id)", "2: packages: expected"},
        {"[maintenance]\npackages = linux-image-[0-9.]*", "2: packages: expected"},
        {"[maintenance]\npackages = nvidia-[", "2: packages: expected"},
        {"[maintenance]\npackages = nvidia-[9-0]", "2: packages: expected"},
        {"[restart]\nfence = none\n[maintenance]\nreboot = needed", "4: reboot: this value needs"},
        {"[restart]\npackages = munge", "2: packages: this key belongs under [maintenance]"},
        {"[report]\nnotify = mail", "2: notify: expected the absolute path"},
        {"[restart]\nnonsense\nfence = no", "2: expected [section] or key = value"},
        {"[restart]\n\x1b[2J = 1", "2: ?[2J: unknown key"},
    };
    char expected[128];

    EACH (mistake, mistakes) {
        SG_FORMAT(expected, "slurmguard.conf:%s", (*mistake)[1]);
        ck_assert_msg(!load((*mistake)[0]), "accepted: %s", (*mistake)[0]);
        assert_contains(guard->message.text, expected);
    }
}

TEST(shares_globs_and_slurm_s_times_are_taken)
{
    ck_assert(load(
        "[restart]\nmax_concurrent = 10 %\nunits = nvidia-* a b c d e f g h i j k l m n o p q\n"
        "overdue_after = 1-00:00:00\nverify = /usr/sbin/nhc\n"));
    ck_assert(settings.max_concurrent.is_percent && settings.max_concurrent.number == 10);
    ck_assert(settings.units.count == 18 && sg_equal(settings.units.at[0], "nvidia-*.service"));
    ck_assert(settings.overdue_after == SG_DAY && sg_equal(settings.verify, "/usr/sbin/nhc"));
}

TEST(a_deadline_reserves_unless_another_key_forbids_that)
{
    ck_assert(load("[restart]\ndeadline = 14d\n"));
    ck_assert(settings.overdue_action == SG_OVERDUE_RESERVE && sg_has_deadline(&settings));
    ck_assert(load("[restart]\noverdue_action = warn\ndeadline = 14d\n"));
    ck_assert(!sg_has_deadline(&settings));
    ck_assert(load("[restart]\nfence = none\ndeadline = 14d\n"));
    ck_assert(!sg_has_deadline(&settings));
}

TEST(a_partition_can_have_a_limit_of_its_own)
{
    ck_assert(load("[maintenance]\nmax_concurrent = big:1 , 20% ,gpu: 50 %\n"));
    ck_assert(settings.maintenance.max_concurrent.number == 20);
    ck_assert_str_eq(settings.maintenance.partitions, "big:1,gpu:50%");
    ck_assert(load("[maintenance]\nmax_concurrent = big:1\n"));
    ck_assert(settings.maintenance.max_concurrent.is_percent &&
              settings.maintenance.max_concurrent.number == 10);
    ck_assert(load(""));
    ck_assert_str_eq(settings.maintenance.partitions, "");
}

TEST(each_section_has_a_max_concurrent_of_its_own)
{
    ck_assert(load("[restart]\nmax_concurrent = 4\n"));
    ck_assert(settings.maintenance.max_concurrent.is_percent &&
              settings.maintenance.max_concurrent.number == 10);
    ck_assert(!settings.maintenance.reboots && settings.maintenance.packages.count == 0);
    ck_assert(load("[Maintenance]\r\n Max_Concurrent = 2\r\npackages = \"nvidia-*, "
                   "munge\"\r\nreboot = Needed\r\n"));
    ck_assert(settings.max_concurrent.number == 0 &&
              settings.maintenance.max_concurrent.number == 2);
    ck_assert(settings.maintenance.reboots && settings.maintenance.timeout == SG_HOUR);
    ck_assert(settings.maintenance.packages.count == 2 &&
              sg_equal(settings.maintenance.packages.at[0], "nvidia-*"));
}

TEST(none_ends_the_guarding_of_the_system_s_packages_and_each_line_adds_globs)
{
    ck_assert(load("") && settings.maintenance.guards_system_packages);
    ck_assert(load("[restart]\nfence = none\n[maintenance]\npackages = none\n"));
    ck_assert(!settings.maintenance.guards_system_packages);
    ck_assert(load("[maintenance]\npackages = a* b\npackages = None c\n"));
    ck_assert(!settings.maintenance.guards_system_packages);
    ck_assert_str_eq(sg_enumerate(guard, &settings.maintenance.packages), "a*, b and c");
}

TEST(the_other_lines_still_hold_after_a_mistake)
{
    ck_assert(!load("[restart]\nfence = no\n[report]\nnotify = /bin/tell\n"));
    ck_assert_str_eq(settings.notify, "/bin/tell");
}

TEST(a_long_comment_is_fine_and_a_long_value_is_never_cut)
{
    char text[1024];

    SG_FORMAT(text, BOM "# %0300d\n[report]\nnotify = /bin/tell ; %0300d\n", 0, 0);
    ck_assert_msg(load(text), "%s", guard->message.text);
    ck_assert_str_eq(settings.notify, "/bin/tell");
    SG_FORMAT(text, "[report]\nnotify = /%0300d\n", 0);
    ck_assert(!load(text) && !*settings.notify);
    assert_contains(guard->message.text, "slurmguard.conf:2: the line is longer than");
}

TEST(a_file_that_cannot_be_read_is_no_missing_file)
{
    write_bytes(guard->config_file, "\xff\xfe[\0r\0", 6);
    ck_assert(!sg_settings_load(guard, &settings, &guard->message));
    assert_contains(guard->message.text, "save it as UTF-8");

    ck_assert(unlink(guard->config_file) == 0 && symlink("unmounted", guard->config_file) == 0);
    ck_assert(!sg_settings_load(guard, &settings, &guard->message));
    assert_contains(guard->message.text, "cannot read slurmguard.conf");

    ck_assert(unlink(guard->config_file) == 0 && mkdir(guard->config_file, 0700) == 0);
    ck_assert(!sg_settings_load(guard, &settings, &guard->message));
    assert_contains(guard->message.text, "cannot read slurmguard.conf");
}

TEST(a_named_file_is_checked_in_place_of_the_one_in_force)
{
    write_text(guard->config_file, "nonsense\n");
    write_text("next.conf", "[restart]\nwhen_busy = refuse\nverify = /not/on/this/host\n");

    struct slurmguard_config *config = slurmguard_config_file(guard, "next.conf");

    ck_assert_ptr_null(config->error);
    ck_assert_str_eq(config->file, "next.conf");
    ck_assert_str_eq(config->settings[0]->value, "refuse");
    slurmguard_config_free(config);
}

TEST(a_named_file_that_cannot_be_used_is_a_mistake_with_its_cause)
{
    static const struct {
        const char *file, *cause;
    } cases[] = {
        {"missing", "cannot read missing: No such file or directory"},
        {"run", "cannot read run: Is a directory"},
        {"huge", "huge is larger than 65536 bytes"},
        {"pipe", "pipe is a pipe; save its text in a file"},
        {"typo", "typo:2: verfy: unknown key"},
    };

    write_text("huge", "");
    ck_assert(truncate("huge", 1 << 30) == 0 && mkfifo("pipe", 0600) == 0);
    write_text("typo", "[restart]\nverfy = /bin/true\n");
    EACH (one, cases) {
        struct slurmguard_config *config = slurmguard_config_file(guard, one->file);

        ck_assert_pstr_eq(config->error, one->cause);
        slurmguard_config_free(config);
    }
}

TEST(a_no_break_space_is_one_space)
{
    ck_assert(load("[restart]\nverify = /opt/node\xc2\xa0tools/run\xc2\xa0\xc2\xa0\n"));
    ck_assert_str_eq(settings.verify, "/opt/node tools/run");
}
