#include "actions/packages/packages.h"

#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/proc.h"
#include "runner/actions.h"
#include "runner/recovery.h"
#include "slurm/role.h"
#include "state/store.h"
#include "systemd/daemons.h"
#include "systemd/guarded.h"
#include "systemd/our_units.h"
#include "systemd/transient.h"
#include "systemd/unit.h"

#define TIMEOUT (90 * SG_SEC)

/* Its package restarts slurmd.service, even if that runs another program. */
#define PACKAGED_SLURMD "/usr/sbin/slurmd"

/* Without a fence nothing could install them. */
static bool wants_system_groups(const struct sg_settings *settings)
{
    return settings->maintenance.guards_system_packages && settings->fence;
}

bool sg_guards_packages(const struct sg_settings *settings)
{
    return wants_system_groups(settings) || settings->maintenance.packages.count;
}

bool sg_may_upgrade(struct slurmguard *guard, const struct sg_settings *settings)
{
    struct sg_upgrade upgrade = sg_requested_upgrade(guard);

    return sg_guards_packages(settings) || sg_asks_for_more(&upgrade) ||
           (settings->fence && sg_rejected_packages(guard).count);
}

/* ExecStart= may name a program such as taskset, which has since become the daemon. */
static const char *program_of(struct slurmguard *guard, const struct sg_unit *unit)
{
    char start[3] = "", running[PATH_MAX];

    sg_file_read(unit->program, start, sizeof(start));
    return !sg_equal(start, "#!") && unit->pid && sg_process_program(unit->pid, running)
               ? sg_copy(guard, running)
               : unit->program;
}

/* False if some may be missing: what slurmd depends on counts only while that runs. */
static bool add_programs(struct slurmguard *guard, const struct sg_settings *settings,
                         struct sg_names *words)
{
    struct sg_daemons slurmds = {0};
    struct sg_guarded guarded;
    struct sg_unit unit;
    bool is_whole = sg_guarded_units(guard, &settings->units, &guarded, NULL) &&
                    sg_running_slurmds(guard, &slurmds, NULL) && slurmds.count;

    sg_names_add(guard, words, "--program=" PACKAGED_SLURMD);
    SG_EACH (name, &guarded.all) {
        if (!sg_unit_read(guard, *name, &unit, NULL))
            is_whole = false;
        else if (*unit.program == '/')
            sg_names_add(guard, words, sg_text(guard, "--program=%s", program_of(guard, &unit)));
    }
    return is_whole;
}

/* The start of a command line, with what is guarded. */
struct call {
    struct sg_names words;
    bool may_miss_some;
};

static struct call begin_call(struct slurmguard *guard, const char *verb,
                              const struct sg_settings *settings)
{
    struct call call = {.may_miss_some = settings->mistake};

    sg_names_add(guard, &call.words, LIBEXEC_DIR "/packages");
    sg_names_add(guard, &call.words, verb);
    if (!sg_guards_packages(settings))
        return call;

    bool are_programs_known = add_programs(guard, settings, &call.words);

    if (wants_system_groups(settings) && sg_is_node(guard, NULL)) {
        sg_names_add(guard, &call.words, "--system");
        call.may_miss_some |= !are_programs_known;
    }
    if (settings->maintenance.has_external_updates)
        sg_names_add(guard, &call.words, "--external");
    SG_EACH (glob, &settings->maintenance.packages)
        SG_ADD(guard, &call.words, glob);
    return call;
}

static bool add_rejected(struct slurmguard *guard, struct call *call)
{
    struct sg_names rejected = sg_rejected_packages(guard);

    SG_EACH (update, &rejected)
        sg_names_add(guard, &call->words, sg_text(guard, "--reject=%s", *update));
    return rejected.count;
}

static void add_undone(struct slurmguard *guard, struct call *call)
{
    struct sg_fresh_boot fresh;

    if (!sg_load_fresh_boot(guard, &fresh))
        return;
    SG_EACH (change, &fresh.upgraded)
        sg_names_add(guard, &call->words,
                     sg_text(guard, "--undone=%.*s=%s", (int)strcspn(*change, " "), *change,
                             sg_column(*change, 1)));
}

/* Likewise, with what an administrator has asked for. */
static struct call begin_upgrade(struct slurmguard *guard, const char *verb,
                                 const struct sg_settings *settings, struct sg_upgrade upgrade)
{
    struct call call = begin_call(guard, verb, settings);

    /* Its groups stay whole even if they are not guarded. */
    if (!sg_guards_packages(settings))
        add_programs(guard, settings, &call.words);
    SG_EACH (version, &upgrade.versions)
        sg_names_add(guard, &call.words, sg_text(guard, "--version=%s", *version));
    if (upgrade.all_since)
        sg_names_add(guard, &call.words, sg_text(guard, "--all=%" PRIu64, upgrade.all_since));
    add_rejected(guard, &call);
    add_undone(guard, &call);
    sg_names_add(guard, &call.words,
                 sg_text(guard, "--record=%s", sg_state_path(guard, "changes")));
    return call;
}

static struct sg_command as_command(struct slurmguard *guard, const struct call *call)
{
    static const char *const environment[] = {SG_SAFE_PATH, NULL};

    return (struct sg_command){sg_as_argv(guard, &call->words), environment, TIMEOUT};
}

static const char *reboot_option(struct slurmguard *guard, bool goes_back)
{
    const char *suffix = goes_back ? "-back" : "";
    struct sg_error why;

    return sg_type_of(SG_REBOOT)->could_follow(guard, goes_back, &why)
               ? sg_text(guard, "--reboots%s", suffix)
               : sg_text(guard, "--no-reboot%s=%s", suffix, why.text);
}

static void tell_of_reboot(struct slurmguard *guard, struct call *call)
{
    sg_names_add(guard, &call->words, reboot_option(guard, false));
    if (sg_rejected_packages(guard).count)
        sg_names_add(guard, &call->words, reboot_option(guard, true));
}

struct sg_command sg_download_command(struct slurmguard *guard, const struct sg_settings *settings,
                                      bool keep, const struct sg_names *bars)
{
    struct call call = begin_upgrade(guard, "download", settings, sg_requested_upgrade(guard));

    if (keep)
        sg_names_add(guard, &call.words, "--keep");
    SG_EACH (bar, bars)
        sg_names_add(guard, &call.words, sg_text(guard, "--bar=%s", *bar));
    tell_of_reboot(guard, &call);
    return as_command(guard, &call);
}

struct sg_command sg_install_command(struct slurmguard *guard, const struct sg_settings *settings,
                                     bool needs_reboot)
{
    struct call call = begin_upgrade(guard, "install", settings, sg_requested_upgrade(guard));

    if (needs_reboot)
        tell_of_reboot(guard, &call);
    return as_command(guard, &call);
}

static struct sg_packages_answer ask(struct slurmguard *guard, bool is_sandboxed,
                                     const struct call *call)
{
    struct sg_command command = as_command(guard, call);
    struct sg_error error = {""};
    const char *output = NULL;
    int status = (is_sandboxed ? sg_run_in_unit : sg_spawn)(guard, &command, &output, &error);
    bool has_answered = output && (status == 0 || (status > 0 && *output));
    struct sg_packages_answer answer = sg_parse_packages(guard, has_answered ? output : error.text);

    answer.status = status;
    return answer;
}

struct sg_packages_answer sg_ask_packages(struct slurmguard *guard, const char *verb,
                                          const struct sg_settings *settings)
{
    struct call call = begin_call(guard, verb, settings);

    return ask(guard, false, &call);
}

struct sg_packages_answer sg_ask_if_excluded(struct slurmguard *guard,
                                             const struct sg_settings *settings)
{
    struct call call = begin_call(guard, "excluded", settings);

    add_rejected(guard, &call);
    return ask(guard, false, &call);
}

bool sg_exclude_packages(struct slurmguard *guard, const struct sg_settings *settings,
                         bool is_sandboxed, struct sg_error *error)
{
    struct call call = begin_call(guard, "exclude", settings);
    struct sg_upgrade upgrade = sg_requested_upgrade(guard);

    sg_names_add(guard, &call.words, "--refresh=" COMMAND_FILE);
    if (sg_asks_for_more(&upgrade) && sg_is_enabled())
        sg_names_add(guard, &call.words, "--requested");
    if (sg_is_enabled() && add_rejected(guard, &call) && !sg_guards_packages(settings))
        add_programs(guard, settings, &call.words);
    /* Neither a mistake in the settings nor a stopped slurmd takes protection away. */
    if (call.may_miss_some)
        sg_names_add(guard, &call.words, "--keep");

    struct sg_packages_answer answer = ask(guard, is_sandboxed, &call);

    return answer.status == 0 || sg_fail(error, "%s", answer.line);
}

struct sg_packages_answer sg_find_updates(struct slurmguard *guard,
                                          const struct sg_settings *settings)
{
    if (!sg_may_upgrade(guard, settings))
        return (struct sg_packages_answer){.status = SG_PACKAGES_NOTHING,
                                           .line = "none is guarded"};

    struct call call = begin_upgrade(guard, "check", settings, sg_requested_upgrade(guard));

    /* Only the controller can tell whether a reboot could follow, and mostly none is needed. */
    if (settings->maintenance.reboots || sg_is_requested_by_hand(guard, SG_REBOOT_NAME)) {
        struct call with_reboot = {0};

        sg_names_add_all(guard, &with_reboot.words, &call.words);
        sg_names_add(guard, &with_reboot.words, "--reboots");

        struct sg_packages_answer answer = ask(guard, true, &with_reboot);

        if (answer.status == SG_PACKAGES_NOTHING)
            return answer;
    }
    tell_of_reboot(guard, &call);
    return ask(guard, true, &call);
}

struct sg_packages_answer sg_resolve_versions(struct slurmguard *guard,
                                              const struct sg_settings *settings,
                                              const struct sg_names *versions)
{
    struct call call =
        begin_upgrade(guard, "resolve", settings, (struct sg_upgrade){.versions = *versions});

    /* They may wait for one. */
    sg_names_add(guard, &call.words, "--reboots");
    return ask(guard, true, &call);
}

bool sg_find_known_versions(struct slurmguard *guard, const char *name, struct sg_names *updates)
{
    struct call call = begin_call(guard, "knows", sg_settings(guard));

    sg_names_add(guard, &call.words, sg_text(guard, "--version=%s", name));

    struct sg_packages_answer answer = ask(guard, true, &call);

    sg_names_add_all(guard, updates, &answer.upgrade.versions);
    return answer.status != SG_PACKAGES_UNKNOWN;
}

const char *sg_find_undone(struct slurmguard *guard, const struct sg_settings *settings)
{
    struct call call = begin_call(guard, "undone", settings);
    struct sg_packages_answer answer = ask(guard, true, &call);

    return answer.status == 0 ? answer.line : "";
}

const char *sg_why_updates_stopped(struct slurmguard *guard, const struct sg_settings *settings)
{
    if (settings->maintenance.has_external_updates)
        return "";

    struct call call = begin_call(guard, "automatic", settings);
    struct sg_packages_answer answer = ask(guard, true, &call);

    SG_EACH (fault, &answer.faults)
        if (fault->kind == SG_UPDATES_STOPPED)
            return fault->cause;
    return "";
}
