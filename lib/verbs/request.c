/* request and scan. apt waits for the first, so it talks to nothing but systemd. */
#include "verbs/request.h"

#include <syslog.h>

#include "host/bus.h"
#include "host/guarded.h"
#include "host/stale.h"
#include "report/announce.h"
#include "report/metrics.h"
#include "state/requests.h"
#include "verbs/target.h"
#include "verbs/wake.h"
#include "witness/witness.h"

/* A mistake in the configuration stops the restart, and must not lose the request. */
struct configuration {
    struct sg_settings settings;
    struct sg_error mistake;
    bool is_sound;
};

static void load(struct slurmguard *guard, struct configuration *config)
{
    config->is_sound = sg_settings_load(guard, &config->settings, &config->mistake);
}

/* Why there is nothing to ask for, or NULL. Doubt files the request. `name` may be an alias. */
static const char *reason_to_skip(struct slurmguard *guard, const char **name, bool if_stale)
{
    struct sg_staleness staleness;
    struct sg_unit unit;

    if (!sg_unit_read(guard, *name, &unit, NULL))
        return NULL;
    *name = unit.name;
    if (unit.state == SG_UNIT_STOPPED || unit.state == SG_UNIT_FAILED)
        return "it is not running";
    if (!if_stale || unit.state == SG_UNIT_CHANGING ||
        !sg_stale_read(guard, &unit, &staleness, NULL))
        return NULL;
    if (sg_stays_stale(guard, &unit, &staleness))
        return sg_text(guard, "its last restart left it stale in %s, and another would too",
                       staleness.file);
    return staleness.fingerprint ? NULL : "it maps nothing stale";
}

/* What the runner will find first. */
static const char *forecast(struct slurmguard *guard, const struct configuration *config,
                            const struct sg_report *verdict)
{
    int64_t now = sg_wall_seconds(), opens = sg_window_next(&config->settings.window, now);
    char date[SG_DATE_MAX];
    struct sg_hold hold;

    if (!config->is_sound)
        return sg_text(guard, "deferred: %s", config->mistake.text);
    if (verdict->verdict != SLURMGUARD_IDLE)
        return sg_text(guard, "deferred: %s", verdict->reason);
    if (sg_hold_load(guard, &hold))
        return sg_text(guard, "deferred: %s", sg_hold_describe(guard, &hold));
    if (opens > now)
        return sg_text(guard, "deferred: the window opens at %s", sg_date(opens, date));
    return "requested: no step is running, and it follows once that is safe";
}

/* `line` says what became of it. */
static enum slurmguard_result file_request(struct slurmguard *guard,
                                           const struct configuration *config, const char *name,
                                           bool if_stale, const char *origin, const char **line)
{
    bool may_refuse = config->is_sound && config->settings.refuse_when_busy;
    const char *needless = reason_to_skip(guard, &name, if_stale), *label = sg_label(guard, name);
    struct sg_report verdict;
    struct sg_error error;

    if (needless) {
        *line = sg_text(guard, "%s restart not requested: %s", label, needless);
        return SLURMGUARD_OK;
    }
    if (may_refuse)
        sg_look(guard, 0, &verdict, NULL);
    if (may_refuse && verdict.verdict == SLURMGUARD_BUSY) {
        *line = sg_text(guard, "%s restart refused: %s", label, verdict.reason);
        sg_record(guard, SG_EVENT_ENDED, name, *line);
        return SLURMGUARD_REFUSED;
    }
    guard->filed.at = sg_now();
    if (!sg_request_file(guard, name, if_stale, origin, &error)) {
        *line = sg_text(guard, "%s restart neither made nor requested: %s", label, error.text);
        return SLURMGUARD_FAILED;
    }
    SG_COPY(guard->filed.name, name);

    bool is_watched = sg_wake_runner(guard);

    /* Only now, so that a witness that hangs cannot cost the request. */
    if (!may_refuse)
        sg_look(guard, 0, &verdict, NULL);
    *line = sg_text(guard, "%s restart %s%s", label, forecast(guard, config, &verdict),
                    is_watched ? ""
                               : "; but systemd does not show " SG_PATH_UNIT
                                 " as active, which starts the runner (see slurmguard doctor)");
    sg_record(guard, SG_EVENT_REQUESTED, name, *line);
    return config->is_sound ? SLURMGUARD_OK : SLURMGUARD_INVALID;
}

enum slurmguard_result sg_request_restart(struct slurmguard *guard, const char *unit,
                                          const char *origin, const char **line)
{
    struct configuration config;

    load(guard, &config);
    return file_request(guard, &config, unit, false, origin, line);
}

enum slurmguard_result slurmguard_request(struct slurmguard *guard, const char *unit,
                                          unsigned flags)
{
    struct configuration config;
    struct sg_error error;
    const char *name, *line;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    load(guard, &config);

    enum slurmguard_result result = sg_find_target(guard, &config.settings, unit, &name, &error);

    /* The mistake may hide the line that guards this unit, whose hook has called us. */
    if (result == SLURMGUARD_INVALID && !config.is_sound) {
        if (unit && flags & SLURMGUARD_IF_STALE && (name = sg_service_name(guard, unit)))
            result = SLURMGUARD_OK;
        error = config.mistake;
    }
    /* Without systemd a unit that was named is taken on trust. */
    if (result == SLURMGUARD_INVALID || (result != SLURMGUARD_OK && !unit))
        return sg_end_call(guard, result, "%s", error.text);
    result = file_request(guard, &config, name, flags & SLURMGUARD_IF_STALE, "", &line);
    return sg_end_call(guard, result, "%s", line);
}

/* Whether it is stale cannot be told yet. The next scan looks again. */
static bool is_changing(struct slurmguard *guard, const char *name)
{
    struct sg_unit unit;

    return sg_unit_read(guard, name, &unit, NULL) && unit.state == SG_UNIT_CHANGING;
}

enum slurmguard_result slurmguard_scan(struct slurmguard *guard)
{
    struct configuration config;
    struct sg_guarded guarded;
    struct sg_error error;
    bool are_all_filed = true;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    load(guard, &config);

    /* Trouble with one unit must not keep the others stale. */
    bool are_all_known = sg_guarded_units(guard, &config.settings.units, &guarded, &error);

    SG_EACH (unit, &guarded.direct) {
        const char *line;

        if (is_changing(guard, *unit))
            continue;
        are_all_filed &=
            file_request(guard, &config, *unit, true, "the scan", &line) != SLURMGUARD_FAILED;
        sg_tell(guard, LOG_INFO, "%s", line);
    }
    sg_requests_poke(guard);
    /* A slurmd may have started since, in a unit that was not known then. */
    if (config.settings.intercept)
        sg_bus_call(guard, NULL, "StartUnit", NULL, "ss", SG_APPLY_UNIT, "replace");
    if (!are_all_known)
        return sg_end_call(guard, SLURMGUARD_CANNOT_TELL, "%s", error.text);
    if (!sg_metrics_rewrite(guard, &error))
        return sg_end_call(guard, SLURMGUARD_FAILED, "%s", error.text);
    if (!are_all_filed)
        return sg_end_call(guard, SLURMGUARD_FAILED, "a request could not be filed");
    return sg_end_call(guard, config.is_sound ? SLURMGUARD_OK : SLURMGUARD_INVALID, "%s",
                       config.is_sound ? "" : config.mistake.text);
}
