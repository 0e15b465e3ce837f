#include "systemd/unit.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <systemd/sd-login.h>
#include <unistd.h>

#include "systemd/bus.h"
#include "systemd/units.h"

/* The properties that we use, as systemd sends them. Strings point into its reply. */
struct properties {
    const char *id, *load_state, *active_state, *sub_state, *kill_mode, *result, *program;
    const char *file, *folder, *missing_file;
    uint32_t pid, job, start_burst;
    uint64_t started_at, process_started_at, process_ended_at, active_at, stopping_at;
    int32_t exit_code, exit_status;
    uint64_t stop_timeout, start_interval, condition_at;
    int condition_met, refuses_start, refuses_stop;
};

/* Reads to the end of the current container, and leaves it. False if there was none. */
static bool leave(sd_bus_message *reply)
{
    while (sd_bus_message_at_end(reply, false) == 0 && sd_bus_message_skip(reply, NULL) >= 0)
        continue;
    return sd_bus_message_exit_container(reply) > 0;
}

static void need_file(struct properties *all, const char *path)
{
    if (*path == '/' && !strpbrk(path, "*?[") && access(path, F_OK) < 0)
        all->missing_file = path;
}

static void read_environment_files(sd_bus_message *reply, struct properties *all)
{
    const char *path;
    int optional;

    while (sd_bus_message_read(reply, "(sb)", &path, &optional) > 0)
        if (!optional)
            need_file(all, path);
}

static void read_conditions(sd_bus_message *reply, struct properties *all)
{
    const char *kind, *path;
    int one_of_several, negated;

    while (sd_bus_message_read(reply, "(sbbsi)", &kind, &one_of_several, &negated, &path, NULL) > 0)
        if (!one_of_several && !negated)
            need_file(all, path);
}

/* NULL after the last. */
static const char *next_program(sd_bus_message *reply, int *may_fail)
{
    const char *path;

    if (sd_bus_message_enter_container(reply, 'r', NULL) <= 0)
        return NULL;

    bool whole = sd_bus_message_read(reply, "s", &path) > 0 &&
                 sd_bus_message_skip(reply, "as") >= 0 &&
                 sd_bus_message_read(reply, "b", may_fail) > 0;

    return leave(reply) && whole ? path : NULL;
}

static void read_main_program(sd_bus_message *reply, struct properties *all)
{
    const char *path = next_program(reply, &(int){0});

    all->program = path ? path : "";
}

static void read_other_programs(sd_bus_message *reply, struct properties *all)
{
    int may_fail;

    for (const char *path; (path = next_program(reply, &may_fail));)
        if (!may_fail)
            need_file(all, path);
}

static void read_job(sd_bus_message *reply, struct properties *all)
{
    sd_bus_message_read(reply, "u", &all->job);
}

static const struct {
    const char *name;
    char container;
    void (*read)(sd_bus_message *reply, struct properties *all);
} compound[] = {
    {"Job", 'r', read_job},
    {"EnvironmentFiles", 'a', read_environment_files},
    {"Conditions", 'a', read_conditions},
    {"Asserts", 'a', read_conditions},
    {"ExecStart", 'a', read_main_program},
    {"ExecStartPre", 'a', read_other_programs},
    {"ExecStartPost", 'a', read_other_programs},
};

static void read_property(sd_bus_message *reply, const char *name, struct properties *all)
{
    const struct {
        const char *name, *type;
        void *value;
    } plain[] = {
        {"Id", "s", &all->id},
        {"FragmentPath", "s", &all->file},
        {"WorkingDirectory", "s", &all->folder},
        {"LoadState", "s", &all->load_state},
        {"ActiveState", "s", &all->active_state},
        {"SubState", "s", &all->sub_state},
        {"KillMode", "s", &all->kill_mode},
        {"Result", "s", &all->result},
        {"MainPID", "u", &all->pid},
        {"StartLimitBurst", "u", &all->start_burst},
        {"StartLimitIntervalUSec", "t", &all->start_interval},
        {"InactiveExitTimestampMonotonic", "t", &all->started_at},
        {"ExecMainStartTimestampMonotonic", "t", &all->process_started_at},
        {"ExecMainExitTimestampMonotonic", "t", &all->process_ended_at},
        {"ExecMainCode", "i", &all->exit_code},
        {"ExecMainStatus", "i", &all->exit_status},
        {"ActiveExitTimestampMonotonic", "t", &all->stopping_at},
        {"ActiveEnterTimestampMonotonic", "t", &all->active_at},
        {"TimeoutStopUSec", "t", &all->stop_timeout},
        {"ConditionTimestampMonotonic", "t", &all->condition_at},
        {"ConditionResult", "b", &all->condition_met},
        {"RefuseManualStart", "b", &all->refuses_start},
        {"RefuseManualStop", "b", &all->refuses_stop},
    };

    for (size_t i = 0; i < SG_COUNT(plain); i++)
        if (sg_equal(name, plain[i].name))
            sd_bus_message_read(reply, plain[i].type, plain[i].value);
    for (size_t i = 0; i < SG_COUNT(compound); i++) {
        if (sg_equal(name, compound[i].name) &&
            sd_bus_message_enter_container(reply, compound[i].container, NULL) > 0) {
            compound[i].read(reply, all);
            leave(reply);
        }
    }
}

static bool read_properties(sd_bus_message *reply, struct properties *all)
{
    const char *name;

    if (sd_bus_message_enter_container(reply, 'a', "{sv}") <= 0)
        return false;
    while (sd_bus_message_enter_container(reply, 'e', "sv") > 0) {
        if (sd_bus_message_read(reply, "s", &name) <= 0 ||
            sd_bus_message_enter_container(reply, 'v', NULL) <= 0)
            return false;
        read_property(reply, name, all);
        for (int depth = 2; depth > 0; depth--)
            if (!leave(reply))
                return false;
    }
    return *all->id && *all->active_state;
}

bool sg_unit_is_active(struct slurmguard *guard, const char *name)
{
    return sg_equal(sg_bus_text(guard, name, SG_BUS_UNIT, "ActiveState"), "active");
}

/* Without an answer, a unit that is kept down would pass for one that someone has stopped. */
static bool find_failed_dependency(struct slurmguard *guard, const char *name, const char **failed,
                                   struct sg_error *error)
{
    struct sg_names needed = {0};

    if (!sg_units_needed_by(guard, name, &needed, error))
        return false;
    /* The list grows as it is walked: a failure keeps a whole chain of units down. */
    for (size_t i = 0; i < needed.count && !**failed; i++) {
        const char *state = sg_bus_text(guard, needed.at[i], SG_BUS_UNIT, "ActiveState");

        if (!*state)
            return sg_fail(error, "systemd does not tell the state of %s", needed.at[i]);
        if (sg_equal(state, "failed"))
            *failed = needed.at[i];
        else if (!sg_equal(state, "active") &&
                 !sg_units_needed_by(guard, needed.at[i], &needed, error))
            return false;
    }
    return true;
}

static enum sg_unit_state state_of(const struct properties *all, const char *failed_dependency)
{
    if (sg_starts_with(all->sub_state, "auto-restart"))
        return SG_UNIT_FAILED;
    if (all->job)
        return SG_UNIT_CHANGING;
    if (sg_equal(all->active_state, "active"))
        return SG_UNIT_RUNNING;
    if (sg_equal(all->active_state, "failed"))
        return SG_UNIT_FAILED;
    if (!sg_equal(all->active_state, "inactive"))
        return SG_UNIT_CHANGING;
    /* systemd calls these inactive too, yet nobody stopped them. */
    if ((all->condition_at && !all->condition_met) || *failed_dependency)
        return SG_UNIT_FAILED;
    return SG_UNIT_STOPPED;
}

bool sg_unit_read(struct slurmguard *guard, const char *name, struct sg_unit *unit,
                  struct sg_error *error)
{
    struct properties all = {.id = "",
                             .load_state = "",
                             .active_state = "",
                             .sub_state = "",
                             .kill_mode = "",
                             .result = "",
                             .file = "",
                             .folder = "",
                             .program = "",
                             .missing_file = ""};
    sd_bus_message *reply = NULL;
    const char *failed_dependency = "";
    bool known = sg_bus_properties(guard, name, &reply, error) &&
                 (read_properties(reply, &all) ||
                  sg_fail(error, "cannot read what systemd says of %s", name)) &&
                 (!sg_equal(all.active_state, "inactive") ||
                  find_failed_dependency(guard, all.id, &failed_dependency, error));

    if (known) {
        /* One that may be missing begins with "!". */
        need_file(&all, all.folder);
        *unit = (struct sg_unit){
            .name = sg_copy(guard, all.id),
            .state = state_of(&all, failed_dependency),
            .pid = (pid_t)all.pid,
            .started_at = all.started_at,
            .process_started_at = all.process_started_at ? all.process_started_at : all.active_at,
            .active_at = all.active_at,
            .exit_status = all.exit_code == CLD_EXITED ? all.exit_status : -1,
            .exited_by_itself = all.process_ended_at && all.process_ended_at <= all.stopping_at,
            .stop_timeout = all.stop_timeout,
            .start_interval = all.start_interval,
            .start_burst = all.start_burst,
            .refuses_restart = all.refuses_start || all.refuses_stop,
            .load_state = sg_copy(guard, all.load_state),
            .kill_mode = sg_copy(guard, all.kill_mode),
            .result = sg_copy(guard, all.result),
            .file = sg_copy(guard, *all.file ? all.file : all.id),
            .program = sg_copy(guard, all.program),
            .missing_file = sg_copy(guard, all.missing_file),
            .failed_dependency = failed_dependency,
        };
    }
    sd_bus_message_unref(reply);
    return known && sg_pool_is_whole(guard, error);
}

bool sg_unit_ask_if_installed(struct slurmguard *guard, const char *name, bool *is_installed,
                              struct sg_error *error)
{
    sd_bus_message *reply = NULL;
    const char *path = "";
    struct stat file;

    if (!sg_bus_property(guard, name, SG_BUS_UNIT, "FragmentPath", &reply, error))
        return false;
    sd_bus_message_read(reply, "s", &path);
    *is_installed = !sg_starts_with(path, "/run/systemd/transient/") && stat(path, &file) == 0 &&
                    S_ISREG(file.st_mode);
    sd_bus_message_unref(reply);
    return true;
}

bool sg_unit_would_kill(const struct sg_unit *unit, pid_t pid)
{
    char *owner = NULL;

    if (sg_equal(unit->kill_mode, "process") || sg_equal(unit->kill_mode, "none"))
        return false;

    /* In doubt, it would. */
    bool would = pid <= 0 || sd_pid_get_unit(pid, &owner) < 0 || sg_equal(owner, unit->name);

    free(owner);
    return would;
}

bool sg_unit_restart(struct slurmguard *guard, const struct sg_unit *unit, struct sg_error *error)
{
    bool running = unit->state == SG_UNIT_RUNNING;

    /* "Try" and "fail", so that a stop that someone else made a moment ago stands. */
    return sg_bus_call(guard, error, running ? "TryRestartUnit" : "StartUnit", NULL, "ss",
                       unit->name, "fail");
}

bool sg_unit_hang_up(struct slurmguard *guard, const struct sg_unit *unit, struct sg_error *error)
{
    return sg_bus_call(guard, error, "KillUnit", NULL, "ssi", unit->name, "main", SIGHUP);
}

bool sg_unit_forget_starts(struct slurmguard *guard, const struct sg_unit *unit,
                           struct sg_error *error)
{
    return sg_bus_call(guard, error, "ResetFailedUnit", NULL, "s", unit->name);
}
