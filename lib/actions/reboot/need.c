#include "actions/reboot/need.h"

#include "actions/reboot/reboot.h"
#include "base/file.h"
#include "runner/announce.h"
#include "state/notes.h"
#include "state/requests.h"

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

const char *sg_reboot_refusal(struct slurmguard *guard, enum sg_reboot_need need, const char *why)
{
    const char *server = need == SG_REBOOT_NEEDED ? sg_find_slurm_server(guard) : NULL;

    if (server)
        return sg_text(
            guard, "%s, but %s runs on this host; to reboot it, run: slurmguard request --reboot",
            why, server);
    if (need == SG_REBOOT_WAS_IN_VAIN)
        return sg_text(guard, "%s, as before the last reboot, so another would not help", why);
    return need == SG_REBOOT_NEEDED ? NULL : need == SG_NO_REBOOT ? "none is needed" : why;
}

static bool request_reboot(struct slurmguard *guard, enum sg_reboot_need need, const char *reason,
                           struct sg_error *outcome)
{
    const char *refusal = sg_reboot_refusal(guard, need, reason);

    if (!refusal && (!sg_reboot_note_save(
                         guard, &(struct sg_reboot_note){read_boot_id(guard), reason}, outcome) ||
                     !sg_request_file(guard, SG_REBOOT_NAME, true, reason, outcome)))
        return false;
    sg_explain(outcome, "reboot %srequested: %s", refusal ? "not " : "",
               refusal ? refusal : reason);
    if (need != SG_NO_REBOOT)
        sg_record(guard, refusal ? SG_EVENT_BLOCKED : SG_EVENT_REQUESTED, SG_REBOOT_NAME,
                  outcome->text);
    return true;
}

bool sg_request_needed_reboot(struct slurmguard *guard, const struct sg_settings *settings,
                              struct sg_error *outcome)
{
    enum sg_reboot_need need = sg_find_reboot_need(guard, settings, outcome);
    const char *reason = sg_copy(guard, outcome->text);
    struct sg_reboot_note note;

    if (need == SG_REBOOT_UNKNOWN || !request_reboot(guard, need, reason, outcome))
        return false;
    /* Without the note the runner ends a request that an earlier scan has filed. */
    if (need != SG_REBOOT_WAS_IN_VAIN)
        return need == SG_REBOOT_NEEDED || sg_reboot_note_save(guard, NULL, outcome);
    /* Only what is left is noted, so that a need which the reboot has met is new next time. */
    sg_reboot_note_load(guard, &note);
    note.reason = reason;
    return sg_reboot_note_save(guard, &note, outcome);
}

bool sg_request_reboot_for(struct slurmguard *guard, const char *reason, struct sg_error *outcome)
{
    return request_reboot(guard, SG_REBOOT_NEEDED, reason, outcome);
}
