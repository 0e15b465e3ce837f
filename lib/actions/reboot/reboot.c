#include "actions/reboot/reboot.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "runner/health/modules.h"
#include "runner/versions.h"
#include "slurm/controller.h"
#include "slurm/scontrol.h"
#include "state/requests.h"
#include "systemd/transient.h"
#include "witness/witness.h"

#define QUESTION_TIMEOUT SG_MINUTE
/* From here on an exit status is the shell's or systemd's, and no answer. */
#define CANNOT_EXECUTE 126
/* The program "packages" writes the reason there. */
#define UPGRADE_MARKER "/run/reboot-required.slurmguard"

bool sg_find_reboot_reason(struct slurmguard *guard, const char *program, const char **reason,
                           struct sg_error *error)
{
    struct sg_command command = {
        (const char *[]){*program ? program : LIBEXEC_DIR "/reboot-needed", NULL},
        (const char *[]){SG_SAFE_PATH, NULL}, QUESTION_TIMEOUT};
    const char *output = NULL;
    struct sg_names others = {0};
    struct sg_error cause;
    int status = sg_run_in_unit(guard, &command, &output, &cause);

    /* The site's program may print something new each time, which would hide a loop. */
    *reason = status != 0           ? ""
              : *program || !output ? sg_text(guard, "%s exits 0", command.argv[0])
                                    : sg_last_line(guard, output);
    /* No package asks for a reboot for these, and the site's program is unlikely to. */
    if (status < 0 || status >= CANNOT_EXECUTE || !sg_find_replaced_modules(guard, &others, &cause))
        return sg_fail(error, "cannot tell whether a reboot is needed: %s", cause.text);

    const char *upgrade = sg_file_load(guard, UPGRADE_MARKER, NULL);

    if (upgrade)
        sg_names_add(guard, &others, sg_last_line(guard, upgrade));
    SG_EACH (other, &others)
        *reason = sg_text(guard, "%s%s%s", *reason, **reason ? "; " : "", *other);
    return true;
}

bool sg_find_what_is_unfinished(struct slurmguard *guard, const char **what, struct sg_error *error)
{
    struct sg_command command = {(const char *[]){LIBEXEC_DIR "/unfinished-packages", NULL},
                                 (const char *[]){SG_SAFE_PATH, NULL}, QUESTION_TIMEOUT};
    const char *output = NULL;
    struct sg_error cause = {"its answer is lost"};
    int status = sg_run_in_unit(guard, &command, &output, &cause);

    if (status != 1 && (status != 0 || !output))
        return sg_fail(error, "cannot tell whether all packages are installed: %s", cause.text);
    /* What is unfinished during an upgrade says nothing of how that will end. */
    if (!sg_find_lacking_modules(guard, true, what, error) ||
        sg_upgrade_under_way(&(pid_t){0}, error))
        return false;
    /* A module that does not build is the usual reason why dpkg has not finished. */
    if (status == 0)
        *what = sg_text(guard, "%s%s%s", *what, **what ? "; " : "", sg_last_line(guard, output));
    return true;
}

/* As systemd-analyze counts it; 0 if that is not known. A container has the host's clock. */
static sg_usec length_of_last_boot(struct slurmguard *guard)
{
    sg_usec finished_at = sg_bus_manager_time(guard, "FinishTimestampMonotonic");

    if (finished_at && !sg_bus_manager_time(guard, "KernelTimestamp"))
        return finished_at -
               sg_min(sg_bus_manager_time(guard, "UserspaceTimestampMonotonic"), finished_at);
    return finished_at ? finished_at + sg_bus_manager_time(guard, "FirmwareTimestampMonotonic") : 0;
}

static bool reboots_its_own_host(const char *program)
{
    return sg_equal(program, "reboot") || sg_equal(program, "shutdown") ||
           sg_equal(program, "systemctl");
}

/* From 26.05 it may name a PowerAction instead of a file. */
static bool has_reboot_program(struct slurmguard *guard, const struct sg_site *site,
                               struct sg_error *error)
{
    const char *setting = site->reboot_program;
    const char *program = sg_text(guard, "%.*s", (int)strcspn(setting, " \t"), setting);

    if (!*program)
        return sg_fail(error, "%s sets no RebootProgram, so Slurm cannot reboot the node",
                       site->conf);
    if (site->reboots_from_controller)
        return !reboots_its_own_host(sg_basename(program)) ||
               sg_fail(error,
                       "with reboot_from_controller, the RebootProgram %s runs on the controller, "
                       "and does not reboot the node",
                       program);
    return *program != '/' || access(program, X_OK) == 0 ||
           sg_fail(error, "slurmd cannot run the RebootProgram %s: %s", program, strerror(errno));
}

/* Without the controller's answer, the files must do. */
static struct sg_reboot_rules find_rules(struct slurmguard *guard, const struct sg_slurmd *slurmd)
{
    struct sg_reboot_rules rules;

    if (sg_ask(guard, &slurmd->address, SG_PEEK_REBOOT_RULES, NULL, &rules, NULL) != SG_ANSWER_DONE)
        rules = (struct sg_reboot_rules){.partition = ""};
    if (!*rules.partition)
        rules.resume_timeout = slurmd->site.resume_timeout;
    return rules;
}

static bool boots_in_time(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                          struct sg_error *error)
{
    struct sg_reboot_rules rules = find_rules(guard, slurmd);
    sg_usec length = length_of_last_boot(guard);

    return length < rules.resume_timeout * SG_SEC ||
           sg_fail(error,
                   "the last boot took %u s, and with ResumeTimeout=%u%s%s the controller would "
                   "set the node down before it is back",
                   (unsigned)((length + SG_SEC - 1) / SG_SEC), (unsigned)rules.resume_timeout,
                   *rules.partition ? " of the partition " : "", rules.partition);
}

bool sg_has_reboot_fault(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                         enum sg_reboot_fault fault, struct sg_error *cause)
{
    switch (fault) {
    case SG_NO_REBOOT_PROGRAM:
        return !has_reboot_program(guard, &slurmd->site, cause);
    case SG_SHORT_RESUME_TIMEOUT:
        return !boots_in_time(guard, slurmd, cause);
    default:
        return !sg_find_scontrol(guard, slurmd, cause);
    }
}

bool sg_preflight_reboot(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                         struct sg_error *error)
{
    for (enum sg_reboot_fault fault = 0; fault < SG_REBOOT_FAULT_COUNT; fault++)
        if (sg_has_reboot_fault(guard, slurmd, fault, error))
            return false;
    return true;
}

bool sg_may_reboot_node(const struct sg_node *node, struct sg_error *error)
{
    return !node->down || sg_fail(error,
                                  "the node is down (%s), and would come back from a reboot in "
                                  "service; it is rebooted once you resume it",
                                  node->reason);
}

/* One that is still on trial is no obstacle here: the upgrade waits for the end of that. */
static bool starts_no_failed_kernel(struct slurmguard *guard, struct sg_error *error)
{
    struct sg_versions versions = {0};
    struct sg_wait wait = {0};

    if (!sg_type_of(SG_REBOOT)->versions(guard, &(struct sg_request){.name = SG_REBOOT_NAME},
                                         &versions, error))
        return false;
    return !sg_is_any_barred(guard, &versions, &wait) || wait.obstacle != SG_TRIAL_FAULT ||
           sg_fail(error, "%s", wait.cause.text);
}

bool sg_reboot_can_follow(struct slurmguard *guard, bool is_asked, struct sg_error *error)
{
    bool is_ordered = sg_order_behind(guard, SG_REBOOT_NAME);
    bool is_typed = (!is_ordered && sg_is_requested_by_hand(guard, SG_REBOOT_NAME)) ||
                    (is_asked && !sg_find_slurm_server(guard));
    const char *why_not = is_typed || is_ordered ? NULL : sg_why_no_reboot(guard, false), *lack;
    struct sg_slurmd slurmd;

    if (why_not)
        return sg_fail(error, "%s; to make one, run: slurmguard request --reboot", why_not);
    if (!sg_slurmd_describe(guard, NULL, &slurmd, error) ||
        !sg_slurmd_locate(guard, &slurmd, error) || !sg_may_reboot_node(&slurmd.node, error) ||
        !sg_preflight_reboot(guard, &slurmd, error))
        return false;
    /* The upgrade itself may bring NVIDIA's modules for the next kernel. */
    return is_typed || (starts_no_failed_kernel(guard, error) &&
                        sg_find_lacking_modules(guard, false, &lack, error) &&
                        (!*lack || sg_fail(error, "%s", lack)));
}

bool sg_order_reboot(struct slurmguard *guard, const struct sg_slurmd *slurmd,
                     struct sg_error *error)
{
    struct sg_reboot_rules rules = find_rules(guard, slurmd);

    return sg_remember_drain(guard, &slurmd->node, &rules, error) &&
           sg_run_scontrol_reboot(guard, slurmd, false, error);
}
