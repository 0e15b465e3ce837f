/* history: the outcomes of actions, read back from the journal; see announce.c. */
#include <string.h>
#include <systemd/sd-journal.h>

#include "config/moment.h"
#include "runner/announce.h"
#include "state/kinds.h"

struct events SG_LIST_OF(const struct slurmguard_event *);
struct packages SG_LIST_OF(const struct slurmguard_change *);

/* "" if the entry lacks it, as those of earlier releases may. */
static const char *read_field(struct slurmguard *guard, sd_journal *journal, const char *name)
{
    size_t skipped = strlen(name) + 1, size;
    const void *field;

    return sd_journal_get_data(journal, name, &field, &size) < 0
               ? ""
               : sg_text(guard, "%.*s", (int)(size - skipped), (const char *)field + skipped);
}

static const char *read_line(struct slurmguard *guard, sd_journal *journal, const char *name)
{
    return sg_line(guard, read_field(guard, journal, name));
}

/* Returns NULL only if memory ran out, which sg_hand_over() reports. */
static const void *keep(struct slurmguard *guard, const void *item, size_t size)
{
    void *copy = sg_allocate(guard, size);

    return copy ? memcpy(copy, item, size) : NULL;
}

static const struct slurmguard_change *keep_change(struct slurmguard *guard, const char *name,
                                                   const char *from, const char *to)
{
    struct slurmguard_change change = {name, sg_equal(from, "-") ? NULL : from,
                                       sg_equal(to, "-") ? NULL : to};

    return keep(guard, &change, sizeof(change));
}

static struct packages read_packages(struct slurmguard *guard, sd_journal *journal)
{
    struct sg_names lines =
        sg_split(guard, read_field(guard, journal, "SLURMGUARD_PACKAGES"), "\n");
    struct packages packages = {0};

    SG_EACH (line, &lines) {
        struct sg_names words = sg_split(guard, sg_line(guard, *line), " ");

        if (words.count == 3)
            SG_ADD(guard, &packages,
                   &(const struct slurmguard_change *){
                       keep_change(guard, words.at[0], words.at[1], words.at[2])});
    }
    return packages;
}

static const struct slurmguard_event *read_event(struct slurmguard *guard, sd_journal *journal,
                                                 int64_t time)
{
    struct packages packages = read_packages(guard, journal);
    const char *old_kernel = read_line(guard, journal, "SLURMGUARD_OLD_KERNEL");
    struct slurmguard_event event = {
        .time = time,
        .action = read_line(guard, journal, "SLURMGUARD_ACTION"),
        .unit = read_line(guard, journal, "SLURMGUARD_UNIT"),
        .result = read_line(guard, journal, "SLURMGUARD_EVENT"),
        .message = read_line(guard, journal, "MESSAGE"),
        .package_count = packages.count,
        .packages = packages.at,
        .kernel = *old_kernel ? keep_change(guard, "kernel", old_kernel,
                                            read_line(guard, journal, "SLURMGUARD_NEW_KERNEL"))
                              : NULL,
    };

    if (!*event.action)
        event.action = sg_kind_words[sg_equal(event.result, sg_event_name(SG_EVENT_RELOADED))
                                         ? SG_RELOAD
                                         : sg_kind_of(event.unit)];
    return keep(guard, &event, sizeof(event));
}

/* Anyone can log our fields, but only journald sets those that begin with "_". */
static int match_outcomes(struct slurmguard *guard, sd_journal *journal)
{
    int result = sd_journal_add_match(journal, "_UID=0", 0);

    if (result >= 0)
        result = sd_journal_add_match(journal, "SYSLOG_IDENTIFIER=slurmguard", 0);
    for (enum sg_event event = SG_EVENT_ASKED; result >= 0 && event <= SG_EVENT_FAILED; event++)
        result = sd_journal_add_match(
            journal, sg_text(guard, "SLURMGUARD_EVENT=%s", sg_event_name(event)), 0);
    return result;
}

/* Moves to the next entry. Returns 1 with its time, 0 at the end, or -errno. */
static int advance(sd_journal *journal, int64_t *time)
{
    uint64_t at = 0;
    int result = sd_journal_next(journal);

    if (result <= 0 || (result = sd_journal_get_realtime_usec(journal, &at)) < 0)
        return result;
    *time = (int64_t)(at / SG_SEC);
    return 1;
}

/* From the start, since a search by time misses entries where the clock was once set back. */
static int read_events(struct slurmguard *guard, sd_journal *journal,
                       struct slurmguard_history *history)
{
    struct events events = {0};
    int result = advance(journal, &history->journal_begins);
    int64_t time = 0;

    if (result <= 0 || (result = sd_journal_set_data_threshold(journal, 0)) < 0 ||
        (result = match_outcomes(guard, journal)) < 0 ||
        (result = sd_journal_seek_head(journal)) < 0)
        return result;
    while ((result = advance(journal, &time)) > 0)
        if (time >= history->since)
            SG_ADD(guard, &events,
                   &(const struct slurmguard_event *){read_event(guard, journal, time)});
    history->event_count = events.count;
    history->events = events.at;
    return result;
}

enum slurmguard_result slurmguard_history(struct slurmguard *guard, const char *since,
                                          struct slurmguard_history **history)
{
    struct slurmguard_history found = {0};
    sd_journal *journal = NULL;
    char date[SG_DATE_MAX];

    *history = NULL;
    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    if (since && !sg_moment_parse(since, sg_wall_seconds(), &found.since))
        return sg_end_call(guard, SLURMGUARD_INVALID, "expected " SG_MOMENT_HINT ", not \"%s\"",
                           since);

    int result = sd_journal_open(&journal, SD_JOURNAL_LOCAL_ONLY | SD_JOURNAL_SYSTEM);

    if (result >= 0)
        result = read_events(guard, journal, &found);
    sd_journal_close(journal);
    if (result < 0 || !found.journal_begins)
        return sg_end_call(guard, SLURMGUARD_CANNOT_TELL, "cannot read the journal: %s",
                           result < 0 ? strerror(-result)
                                      : "it is empty; see Storage= in journald.conf(5)");
    found.note =
        found.journal_begins > found.since
            ? sg_text(guard, "the journal reaches back only to %s; nothing earlier is known",
                      sg_date(found.journal_begins, date))
            : NULL;
    sg_explain(&guard->message, "%s", "");
    *history = sg_hand_over(guard, &found, sizeof(found));
    return *history ? SLURMGUARD_OK : SLURMGUARD_FAILED;
}

void slurmguard_history_free(struct slurmguard_history *history)
{
    sg_free_handed_over(history);
}
