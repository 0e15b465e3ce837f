#include "report/reboot_need.h"

#include "base/file.h"
#include "host/reboot.h"
#include "report/announce.h"
#include "state/requests.h"
#include "state/store.h"

static const char *read_boot_id(struct slurmguard *guard)
{
    const char *id = sg_file_load(guard, guard->boot_id_file, NULL);

    return id ? id : "unknown";
}

/* A new kernel shows in two ways, and if it does not boot, one of them is left. */
static bool has_new_need(struct slurmguard *guard, const char *reason, const char *earlier)
{
    struct sg_names needs = sg_split(guard, sg_text(guard, " %s", reason), ";"),
                    known = sg_split(guard, sg_text(guard, " %s", earlier), ";");

    SG_EACH (need, &needs)
        if (!sg_names_has(&known, *need))
            return true;
    return false;
}

enum sg_reboot_need sg_find_reboot_need(struct slurmguard *guard,
                                        const struct sg_settings *settings, struct sg_error *why)
{
    struct sg_reboot_note note;
    const char *reason;

    if (!sg_find_reboot_reason(guard, settings->maintenance.reboot_if, &reason, why))
        return SG_REBOOT_UNKNOWN;
    sg_explain(why, "%s", reason);
    if (!*reason)
        return SG_NO_REBOOT;
    sg_reboot_note_load(guard, &note);
    return has_new_need(guard, why->text, note.reason) ||
                   sg_equal(note.boot_id, read_boot_id(guard))
               ? SG_REBOOT_NEEDED
               : SG_REBOOT_WAS_IN_VAIN;
}

bool sg_request_reboot_for(struct slurmguard *guard, const char *reason, struct sg_error *outcome)
{
    const char *server = sg_find_slurm_server(guard);

    if (server) {
        sg_explain(outcome,
                   "reboot not requested: %s, but %s runs on this host; to reboot it, run: "
                   "slurmguard request --reboot",
                   reason, server);
        sg_record(guard, SG_EVENT_BLOCKED, SG_REBOOT_NAME, outcome->text);
        return true;
    }
    if (!sg_reboot_note_save(guard, &(struct sg_reboot_note){read_boot_id(guard), reason},
                             outcome) ||
        !sg_request_file(guard, SG_REBOOT_NAME, true, reason, outcome))
        return false;
    sg_record(guard, SG_EVENT_REQUESTED, SG_REBOOT_NAME,
              sg_text(guard, "reboot requested: %s", reason));
    sg_explain(outcome, "reboot requested: %s", reason);
    return true;
}

/* Without the note the runner ends a request that an earlier scan has filed. */
static bool forget_needs(struct slurmguard *guard, struct sg_error *outcome)
{
    sg_explain(outcome, "reboot not requested: none is needed");
    return sg_reboot_note_save(guard, NULL, outcome);
}

/* Only what is left is noted, so that a need which the reboot has met counts as new next time. */
static bool report_lasting_need(struct slurmguard *guard, const char *reason,
                                struct sg_error *outcome)
{
    struct sg_reboot_note note;

    sg_explain(outcome,
               "reboot not requested: %s, as before the last reboot, so another would not help",
               reason);
    sg_record(guard, SG_EVENT_BLOCKED, SG_REBOOT_NAME, outcome->text);
    sg_reboot_note_load(guard, &note);
    note.reason = reason;
    return sg_reboot_note_save(guard, &note, outcome);
}

bool sg_request_needed_reboot(struct slurmguard *guard, const struct sg_settings *settings,
                              struct sg_error *outcome)
{
    struct sg_error why;

    switch (sg_find_reboot_need(guard, settings, &why)) {
    case SG_NO_REBOOT:
        return forget_needs(guard, outcome);
    case SG_REBOOT_NEEDED:
        return sg_request_reboot_for(guard, why.text, outcome);
    case SG_REBOOT_WAS_IN_VAIN:
        return report_lasting_need(guard, why.text, outcome);
    default:
        return sg_fail(outcome, "%s", why.text);
    }
}
