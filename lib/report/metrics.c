/* Prometheus text. Labels hold only unit names and our own words, never a user's text. */
#include "report/report.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "runner/announce.h"
#include "runner/feature.h"
#include "state/notes.h"

static void family(FILE *out, const char *name, const char *help)
{
    fprintf(out, "# HELP slurmguard_%s %s\n# TYPE slurmguard_%s %s\n", name, help, name,
            sg_ends_with(name, "_total") ? "counter" : "gauge");
}

static void single(FILE *out, const char *name, int64_t value, const char *help)
{
    family(out, name, help);
    fprintf(out, "slurmguard_%s %" PRId64 "\n", name, value);
}

/* `waits_for` may be NULL. */
static void by_unit(FILE *out, const char *name, const char *unit, const char *waits_for,
                    int64_t value)
{
    fprintf(out, "slurmguard_%s{unit=\"", name);
    /* Of what a unit's name may hold, only the backslash needs escaping. */
    for (; *unit; unit++)
        fprintf(out, *unit == '\\' ? "\\%c" : "%c", *unit);
    if (waits_for)
        fprintf(out, "\",waits_for=\"%s", waits_for);
    fprintf(out, "\"} %" PRId64 "\n", value);
}

/* What cannot be told gets no sample, rather than a comforting 0. */
static void write_staleness(FILE *out, const struct sg_stale_report *report)
{
    family(out, "stale", "Whether the running unit maps a deleted or replaced file.");
    SG_EACH (one, &report->units)
        by_unit(out, "stale", one->unit, NULL, one->file_count != 0);
    family(out, "stale_files", "How many deleted or replaced files the running unit maps.");
    SG_EACH (one, &report->units)
        by_unit(out, "stale_files", one->unit, NULL, (int64_t)one->file_count);
    family(out, "stale_since_timestamp_seconds", "When the unit became stale, at the latest.");
    SG_EACH (one, &report->units)
        if (one->since)
            by_unit(out, "stale_since_timestamp_seconds", one->unit, NULL, one->since);
}

static void write_pending(FILE *out, const struct slurmguard_status *status)
{
    const struct slurmguard_pending *const *pending = status->pending;

    single(out, "pending", (int64_t)status->pending_count,
           "Requests and actions that have not ended.");
    family(out, "pending_since_timestamp_seconds", "When it was first requested.");
    for (size_t i = 0; i < status->pending_count; i++)
        by_unit(out, "pending_since_timestamp_seconds", pending[i]->unit, NULL, pending[i]->since);
    family(out, "waiting", "What the request waits for.");
    for (size_t i = 0; i < status->pending_count; i++)
        by_unit(out, "waiting", pending[i]->unit, pending[i]->waits_for, 1);
    family(out, "overdue", "Whether the request has waited longer than overdue_after.");
    for (size_t i = 0; i < status->pending_count; i++)
        by_unit(out, "overdue", pending[i]->unit, NULL, pending[i]->overdue);
    family(out, "expected_by_timestamp_seconds", "When it can be done, if no further job starts.");
    for (size_t i = 0; i < status->pending_count; i++)
        if (pending[i]->expected_by)
            by_unit(out, "expected_by_timestamp_seconds", pending[i]->unit, NULL,
                    pending[i]->expected_by);
}

static void write_all(FILE *out, struct slurmguard *guard, const struct sg_settings *settings,
                      const struct slurmguard_status *status)
{
    struct sg_stale_report stale = sg_gather_staleness(guard, settings);
    struct sg_history history;

    sg_history_load(guard, &history);
    write_staleness(out, &stale);
    write_pending(out, status);
    single(out, "steps", (int64_t)status->step_count, "Job steps running on the node.");
    single(out, "held", status->hold != NULL, "Whether restarts are on hold.");
    single(out, "config_valid", !status->config_error, "Whether slurmguard.conf has no mistake.");
    single(out, "restarts_total", (int64_t)history.restarts, "Verified restarts.");
    single(out, "reloads_total", (int64_t)history.reloads, "Verified reloads.");
    single(out, "tasks_total", (int64_t)history.tasks, "Tasks that ended well.");
    single(out, "upgrades_total", (int64_t)history.upgrades,
           "Upgrades of packages that ended well.");
    single(out, "reboots_total", (int64_t)history.reboots, "Verified reboots.");
    single(out, "failures_total", (int64_t)history.failures, "Actions of any kind that failed.");
    single(out, "updated_timestamp_seconds", sg_wall_seconds(), "When these values were taken.");
}

/* For free(). */
static char *make_text(struct slurmguard *guard, bool may_ask_controller, struct sg_error *error)
{
    if (may_ask_controller)
        sg_refresh_features(guard);

    struct slurmguard_status *status = sg_gather_status(guard, error);
    char *text = NULL;
    size_t size;

    if (!status)
        return NULL;

    const struct sg_settings *settings = sg_settings(guard);

    sg_set_expected(status, &settings->window,
                    (may_ask_controller ? sg_find_jobs_end : sg_recall_jobs_end)(guard, status),
                    sg_wall_seconds());

    FILE *out = open_memstream(&text, &size);

    if (out)
        write_all(out, guard, settings, status);
    if (out && fclose(out) == 0 && sg_pool_is_whole(guard, NULL))
        return text;
    free(text);
    sg_explain(error, "out of memory");
    return NULL;
}

char *slurmguard_metrics(struct slurmguard *guard)
{
    char *text = sg_begin_call(guard) ? make_text(guard, true, &guard->message) : NULL;

    sg_disconnect(guard);
    return text;
}

bool sg_metrics_rewrite(struct slurmguard *guard, struct sg_error *error)
{
    struct sg_error cause;
    const struct sg_settings *settings = sg_settings(guard);

    if (!*settings->metrics_file)
        return true;

    char *text = make_text(guard, false, &cause);
    bool written =
        text && (sg_file_store(settings->metrics_file, text, 0644) ||
                 sg_fail(&cause, "cannot write %s: %s", settings->metrics_file, strerror(errno)));

    free(text);
    if (!written)
        sg_record(guard, SG_EVENT_TROUBLE, "", cause.text);
    return written || sg_fail(error, "%s", cause.text);
}
