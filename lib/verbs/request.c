/* request and scan. apt waits for the first, so it talks to nothing but systemd. */
#include <syslog.h>

#include "host/units.h"
#include "report/announce.h"
#include "report/metrics.h"
#include "runner/run.h"
#include "verbs/target.h"
#include "witness/witness.h"

/* True, with the reason as the message, if there is nothing to ask for. Doubt files the request. */
static bool is_needless(struct slurmguard *guard, char name[SG_NAME_MAX], bool if_stale)
{
    struct sg_staleness staleness;
    struct sg_unit unit;

    if (!sg_unit_read(guard, name, &unit, &guard->message))
        return false;
    /* `name` may be an alias. */
    sg_format(name, SG_NAME_MAX, "%s", unit.name);
    if (unit.state == SG_UNIT_STOPPED || unit.state == SG_UNIT_FAILED) {
        sg_explain(&guard->message, "it is not running");
        return true;
    }
    if (!if_stale || unit.state == SG_UNIT_CHANGING ||
        !sg_stale_read(guard, &unit, &staleness, &guard->message))
        return false;
    if (!staleness.fingerprint)
        sg_explain(&guard->message, "it maps nothing stale");
    else if (sg_is_incurable(guard, &unit, &staleness))
        sg_explain(&guard->message, "its last restart left it stale in %s, and another would too",
                   staleness.file);
    else
        return false;
    return true;
}

/* Says what the runner will find first. */
static void forecast(struct slurmguard *guard, const struct sg_settings *settings,
                     const struct sg_report *verdict)
{
    int64_t now = sg_wall_seconds(), opens = sg_window_next(&settings->window, now);
    char date[SG_DATE_MAX], held[SG_TEXT_MAX];
    struct sg_hold hold;

    if (verdict->verdict != SLURMGUARD_IDLE)
        sg_explain(&guard->message, "deferred: %s", verdict->reason);
    else if (sg_hold_load(guard, &hold))
        sg_explain(&guard->message, "deferred: %s", sg_hold_describe(&hold, held));
    else if (opens > now)
        sg_explain(&guard->message, "deferred: the window opens at %s", sg_date(opens, date));
    else
        sg_explain(&guard->message,
                   "requested: no step is running, and it follows once that is safe");
}

static enum slurmguard_result file_request(struct slurmguard *guard,
                                           const struct sg_settings *settings,
                                           const char *config_error, char *name, bool if_stale)
{
    bool may_refuse = !*config_error && settings->refuse_when_busy;
    struct sg_report verdict;
    char outlook[SG_TEXT_MAX];

    if (is_needless(guard, name, if_stale)) {
        sg_explain(&guard->message, SG_UNIT_FORMAT " restart not requested: %s",
                   SG_UNIT_LABEL(name), guard->message.text);
        return SLURMGUARD_OK;
    }
    if (may_refuse)
        sg_look(guard, 0, &verdict, NULL);
    if (may_refuse && verdict.verdict == SLURMGUARD_BUSY) {
        sg_explain(&guard->message, SG_UNIT_FORMAT " restart refused: %s", SG_UNIT_LABEL(name),
                   verdict.reason);
        sg_record(guard, SG_EVENT_ENDED, name, guard->message.text);
        return SLURMGUARD_REFUSED;
    }
    if (!sg_request_file(guard, name, if_stale, &guard->message)) {
        sg_explain(&guard->message, SG_UNIT_FORMAT " restart neither made nor requested: %s",
                   SG_UNIT_LABEL(name), guard->message.text);
        return SLURMGUARD_FAILED;
    }

    /* Only now, so that a witness that hangs cannot cost the request. */
    if (!may_refuse)
        sg_look(guard, 0, &verdict, NULL);
    if (*config_error)
        sg_explain(&guard->message, "deferred: %s", config_error);
    else
        forecast(guard, settings, &verdict);
    SG_COPY(outlook, guard->message.text);
    if (!sg_unit_is_active(guard, SG_PATH_UNIT))
        SG_APPEND(outlook, "; but systemd does not show " SG_PATH_UNIT
                           " as active, which starts the runner (see slurmguard doctor)");
    sg_explain(&guard->message, SG_UNIT_FORMAT " restart %s", SG_UNIT_LABEL(name), outlook);
    sg_record(guard, SG_EVENT_REQUESTED, name, guard->message.text);
    return *config_error ? SLURMGUARD_INVALID : SLURMGUARD_OK;
}

/* A mistake in the configuration stops the restart, and must not lose the request. */
static void load_settings(struct slurmguard *guard, struct sg_settings *settings,
                          char error[SG_TEXT_MAX])
{
    sg_format(error, SG_TEXT_MAX, "%s",
              sg_settings_load(guard, settings, &guard->message) ? "" : guard->message.text);
}

enum slurmguard_result slurmguard_request(struct slurmguard *guard, const char *unit,
                                          unsigned flags)
{
    char config_error[SG_TEXT_MAX], name[SG_NAME_MAX];
    struct sg_settings settings;

    if (!sg_need_root(guard))
        return SLURMGUARD_FAILED;
    load_settings(guard, &settings, config_error);

    enum slurmguard_result result = sg_find_target(guard, &settings, unit, name);

    /* The mistake may hide the line that guards this unit, whose hook has called us. */
    if (result == SLURMGUARD_INVALID && *config_error) {
        if (unit && flags & SLURMGUARD_IF_STALE && sg_service_name(unit, name))
            result = SLURMGUARD_OK;
        sg_explain(&guard->message, "%s", config_error);
    }
    /* Without systemd a unit that was named is taken on trust. */
    if (result == SLURMGUARD_INVALID || (result != SLURMGUARD_OK && !unit))
        return result;
    return file_request(guard, &settings, config_error, name, flags & SLURMGUARD_IF_STALE);
}

/* The runner would wait for such a unit, and slurmd with it. The next scan looks again. */
static bool is_changing(struct slurmguard *guard, const char *name)
{
    struct sg_unit unit;

    return sg_unit_read(guard, name, &unit, &guard->message) && unit.state == SG_UNIT_CHANGING;
}

enum slurmguard_result slurmguard_scan(struct slurmguard *guard)
{
    enum slurmguard_result result = SLURMGUARD_OK;
    char config_error[SG_TEXT_MAX];
    struct sg_settings settings;
    struct sg_names guarded;

    if (!sg_need_root(guard))
        return SLURMGUARD_FAILED;
    load_settings(guard, &settings, config_error);
    if (!sg_guarded_units(guard, &settings.units, &guarded, &guard->message))
        return SLURMGUARD_CANNOT_TELL;
    for (size_t i = 0; i < guarded.count; i++) {
        if (!sg_is_scanned(&settings.units, guarded.at[i]) || is_changing(guard, guarded.at[i]))
            continue;
        if (file_request(guard, &settings, config_error, guarded.at[i], true) == SLURMGUARD_FAILED)
            result = SLURMGUARD_FAILED;
        sg_tell(guard, LOG_INFO, "%s", guard->message.text);
    }
    if (!sg_metrics_rewrite(guard, &settings))
        return SLURMGUARD_FAILED;
    sg_explain(&guard->message, "%s", result ? "a request could not be filed" : config_error);
    return result ? result : *config_error ? SLURMGUARD_INVALID : SLURMGUARD_OK;
}
