#include "actions/reboot/reboot.h"

#include <syslog.h>

#include "base/file.h"
#include "runner/recovery.h"
#include "state/store.h"

/* STATE_DIR/reboot: why a reboot was last found needed, and in which boot. It prevents a loop. */
struct note {
    const char *boot_id, *reason;
};

static const struct sg_schema schema =
    SG_SCHEMA(1, note, SG_MEMBER(note, SG_STRING, boot_id), SG_MEMBER(note, SG_STRING, reason));

static struct note load_note(struct slurmguard *guard)
{
    struct sg_fresh_boot fresh;
    struct note note;

    if (sg_load(guard, sg_state_path(guard, "reboot"), &schema, &note) == SG_ABSENT &&
        sg_load_fresh_boot(guard, &fresh))
        note.reason = fresh.reason;
    return note;
}

static bool save_note(struct slurmguard *guard, const struct note *note, struct sg_error *error)
{
    return sg_save(guard, sg_state_path(guard, "reboot"), &schema, note, error);
}

const char *sg_noted_reboot_need(struct slurmguard *guard)
{
    return load_note(guard).reason;
}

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

struct sg_reboot_need sg_find_reboot_need(struct slurmguard *guard)
{
    struct sg_error why;
    const char *reason;

    if (!sg_find_reboot_reason(guard, sg_settings(guard)->maintenance.reboot_if, &reason, &why))
        return (struct sg_reboot_need){SG_REBOOT_UNKNOWN, sg_copy(guard, why.text)};
    if (!*reason)
        return (struct sg_reboot_need){SG_NO_REBOOT, "none is needed"};
    /* As one line of a bounded length. */
    sg_explain(&why, "%s", reason);

    struct note note = load_note(guard);
    bool is_new =
        has_new_need(guard, why.text, note.reason) || sg_equal(note.boot_id, read_boot_id(guard));

    return (struct sg_reboot_need){is_new ? SG_REBOOT_NEEDED : SG_REBOOT_WAS_IN_VAIN,
                                   sg_copy(guard, why.text)};
}

const char *sg_why_no_reboot(struct slurmguard *guard, bool was_in_vain)
{
    if (!sg_settings(guard)->maintenance.reboots)
        return "reboot = never is set";
    if (was_in_vain)
        return "the last one did not help";

    const char *server = sg_find_slurm_server(guard);

    return server ? sg_text(guard, "%s runs on this host", server) : NULL;
}

static bool is_needed(struct sg_reboot_need need)
{
    return need.state == SG_REBOOT_NEEDED || need.state == SG_REBOOT_WAS_IN_VAIN;
}

/* Why that need leads to no request, or NULL. */
static const char *find_refusal(struct slurmguard *guard, struct sg_reboot_need need)
{
    if (!is_needed(need))
        return need.why;

    const char *why_not = sg_why_no_reboot(guard, need.state == SG_REBOOT_WAS_IN_VAIN);

    return why_not ? sg_text(guard, "%s, but %s; to make one, run: slurmguard request --reboot",
                             need.why, why_not)
                   : NULL;
}

/* `outcome` says what it did or did not do, and why. False on a fault. */
static bool request(struct slurmguard *guard, struct sg_reboot_need need, struct sg_error *outcome)
{
    const char *refusal = find_refusal(guard, need);

    if (need.state == SG_REBOOT_UNKNOWN)
        return sg_fail(outcome, "%s", need.why);
    if (!refusal && (!save_note(guard, &(struct note){read_boot_id(guard), need.why}, outcome) ||
                     !sg_request_file(guard, SG_REBOOT_NAME, true, need.why, outcome)))
        return false;
    sg_explain(outcome, "reboot %srequested: %s", refusal ? "not " : "",
               refusal ? refusal : need.why);
    if (is_needed(need))
        sg_record(guard, refusal ? SG_EVENT_BLOCKED : SG_EVENT_REQUESTED, SG_REBOOT_NAME,
                  outcome->text);
    return true;
}

/* Only the scan forgets an earlier need, as one may show again some minutes after each boot. */
static bool forget_what_is_met(struct slurmguard *guard, struct sg_reboot_need need,
                               struct sg_error *error)
{
    if (need.state == SG_NO_REBOOT)
        return save_note(guard, NULL, error);
    return need.state == SG_REBOOT_NEEDED ||
           save_note(guard, &(struct note){load_note(guard).boot_id, need.why}, error);
}

static void tell(struct slurmguard *guard, struct sg_scan *scan, struct sg_reboot_need need)
{
    const char *refusal = find_refusal(guard, need), *unfinished;

    sg_tell(guard, LOG_INFO, "reboot would %sbe requested: %s", refusal ? "not " : "",
            refusal ? refusal : need.why);
    if (!refusal && sg_find_what_is_unfinished(guard, &unfinished, NULL) && *unfinished)
        sg_tell(guard, LOG_INFO, "    it would wait: %s", unfinished);
    if (need.state == SG_REBOOT_UNKNOWN && sg_settings(guard)->maintenance.reboots)
        sg_note_scan_fault(scan, SLURMGUARD_CANNOT_TELL, need.why);
}

static void add_need(struct slurmguard *guard, struct sg_scan *scan, struct sg_reboot_need found)
{
    struct sg_need need = {SG_REBOOT_NAME, found.why, "it cannot tell whether a reboot is needed",
                           is_needed(found), found.state == SG_REBOOT_WAS_IN_VAIN};

    if (need.is_certain) {
        const char *why_not = sg_why_no_reboot(guard, need.has_come_back);

        need.summary =
            sg_text(guard, "a reboot is needed, but %s", why_not ? why_not : "none is requested");
    }
    SG_ADD(guard, &scan->needs, &need);
}

void sg_scan_reboot(struct slurmguard *guard, struct sg_scan *scan)
{
    const struct sg_settings *settings = sg_settings(guard);
    struct sg_error outcome;

    /* The question is slow, and a node with no configuration has no use for the answer. */
    if (scan->mode == SG_SCAN_REQUESTS && !settings->maintenance.reboots && !settings->publish &&
        !settings->maintenance.packages.count && !scan->needs.count)
        return;

    struct sg_reboot_need need = sg_find_reboot_need(guard);

    if (need.state != SG_NO_REBOOT)
        add_need(guard, scan, need);
    if (scan->mode == SG_SCAN_TELLS)
        tell(guard, scan, need);
    if (scan->mode != SG_SCAN_REQUESTS || !settings->maintenance.reboots)
        return;
    if (request(guard, need, &outcome) && forget_what_is_met(guard, need, &outcome))
        sg_tell(guard, LOG_INFO, "%s", outcome.text);
    else
        sg_note_scan_fault(scan, SLURMGUARD_FAILED, outcome.text);
}

bool sg_request_owed_reboot(struct sg_run *run, struct sg_error *error)
{
    if (!run->settings->maintenance.reboots)
        return true;

    struct sg_reboot_need need = sg_find_reboot_need(run->guard);

    return need.state == SG_REBOOT_WAS_IN_VAIN || request(run->guard, need, error);
}
