/* Prometheus text. Labels hold only unit names and our own words, never a user's text. */
#include "report/metrics.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "host/bus.h"
#include "host/stale.h"
#include "host/units.h"
#include "report/announce.h"
#include "state/store.h"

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

static void write_staleness(FILE *out, struct slurmguard *guard)
{
    struct sg_settings settings;
    struct sg_names guarded;

    sg_settings_load(guard, &settings, &guard->message);
    family(out, "stale", "Whether the running unit maps a deleted or replaced file.");
    /* What cannot be told gets no sample, rather than a comforting 0. */
    if (!sg_guarded_units(guard, &settings.units, &guarded, &guard->message))
        return;
    for (size_t i = 0; i < guarded.count; i++) {
        struct sg_staleness staleness;
        struct sg_unit unit;

        if (sg_unit_read(guard, guarded.at[i], &unit, &guard->message) &&
            unit.state == SG_UNIT_RUNNING &&
            sg_stale_read(guard, &unit, &staleness, &guard->message))
            by_unit(out, "stale", guarded.at[i], NULL, staleness.fingerprint != 0);
    }
}

static void write_pending(FILE *out, const struct slurmguard_status *status)
{
    const struct slurmguard_pending *const *pending = status->pending;

    single(out, "pending", (int64_t)status->pending_count, "Units that wait for a restart.");
    family(out, "pending_since_timestamp_seconds", "When the restart was first requested.");
    for (size_t i = 0; i < status->pending_count; i++)
        by_unit(out, "pending_since_timestamp_seconds", pending[i]->unit, NULL, pending[i]->since);
    family(out, "waiting", "What the pending restart waits for.");
    for (size_t i = 0; i < status->pending_count; i++)
        by_unit(out, "waiting", pending[i]->unit, pending[i]->waits_for, 1);
    family(out, "overdue", "Whether the restart has waited longer than overdue_after.");
    for (size_t i = 0; i < status->pending_count; i++)
        by_unit(out, "overdue", pending[i]->unit, NULL, pending[i]->overdue);
}

static void write_all(FILE *out, struct slurmguard *guard, const struct slurmguard_status *status)
{
    struct sg_history history;

    sg_history_load(guard, &history);
    write_staleness(out, guard);
    write_pending(out, status);
    single(out, "steps", (int64_t)status->step_count, "Job steps running on the node.");
    single(out, "held", status->hold != NULL, "Whether restarts are on hold.");
    single(out, "config_valid", !status->config_error, "Whether slurmguard.conf has no mistake.");
    single(out, "restarts_total", (int64_t)history.restarts, "Verified restarts.");
    single(out, "reloads_total", (int64_t)history.reloads, "Verified reloads.");
    single(out, "failures_total", (int64_t)history.failures, "Restarts and reloads that failed.");
    single(out, "updated_timestamp_seconds", sg_wall_seconds(), "When these values were taken.");
}

char *slurmguard_metrics(struct slurmguard *guard)
{
    struct slurmguard_status *status = slurmguard_status(guard);
    char *text = NULL;
    size_t size;

    if (!status)
        return NULL;

    FILE *out = open_memstream(&text, &size);

    if (out)
        write_all(out, guard, status);
    slurmguard_status_free(status);
    if (out && fclose(out) == 0)
        return text;
    free(text);
    sg_explain(&guard->message, "out of memory");
    return NULL;
}

bool sg_metrics_rewrite(struct slurmguard *guard, const struct sg_settings *settings)
{
    if (!*settings->metrics_file)
        return true;

    char *text = slurmguard_metrics(guard);
    bool written = text && (sg_file_replace(settings->metrics_file, text, 0644) ||
                            sg_fail(&guard->message, "cannot write %s: %s", settings->metrics_file,
                                    strerror(errno)));

    free(text);
    if (!written)
        sg_record(guard, SG_EVENT_TROUBLE, "", guard->message.text);
    return written;
}

void sg_metrics_refresh(struct slurmguard *guard)
{
    char message[SG_TEXT_MAX];
    struct sg_settings settings;

    SG_COPY(message, guard->message.text);
    sg_settings_load(guard, &settings, &guard->message);
    /* With nothing pending the runner makes one pass, writes the file and exits. */
    if (*settings.metrics_file && sg_unit_is_active(guard, SG_PATH_UNIT))
        sg_bus_call(guard, &guard->message, "StartUnit", NULL, "ss", SG_RUNNER_UNIT, "fail");
    sg_explain(&guard->message, "%s", message);
}
