#include "state/notes.h"

#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/schema.h"
#include "state/kinds.h"
#include "state/store.h"

// clang-format off
static const struct sg_schema history_schema = SG_SCHEMA(1, sg_history,
    SG_MEMBER(sg_history, SG_NUMBER, restarts),
    SG_MEMBER(sg_history, SG_NUMBER, reloads),
    SG_MEMBER(sg_history, SG_NUMBER, tasks),
    SG_MEMBER(sg_history, SG_NUMBER, upgrades),
    SG_MEMBER(sg_history, SG_NUMBER, reboots),
    SG_MEMBER(sg_history, SG_NUMBER, failures),
    SG_MEMBER(sg_history, SG_NUMBER, time),
    SG_MEMBER(sg_history, SG_STRING, unit),
    SG_MEMBER(sg_history, SG_STRING, result),
    SG_MEMBER(sg_history, SG_STRING, detail));

static const struct sg_schema notes_schema = SG_SCHEMA(1, sg_unit_notes,
    SG_MEMBER(sg_unit_notes, SG_NUMBER, counted_since),
    SG_MEMBER(sg_unit_notes, SG_NUMBER, starts),
    SG_MEMBER(sg_unit_notes, SG_BOOL, left_stale),
    SG_MEMBER_AS("incurable", sg_unit_notes, SG_NUMBER, stale_files),
    SG_MEMBER_AS("incurable_start", sg_unit_notes, SG_NUMBER, stale_process_started_at));

static const struct sg_schema ending_schema = SG_SCHEMA(1, sg_ending,
    SG_MEMBER(sg_ending, SG_NUMBER, at),
    SG_MEMBER(sg_ending, SG_NUMBER, result),
    SG_MEMBER(sg_ending, SG_STRING, text));

static const struct sg_schema own_wait_schema = SG_SCHEMA(1, sg_own_wait,
    SG_MEMBER(sg_own_wait, SG_STRING, name),
    SG_MEMBER(sg_own_wait, SG_STRING, obstacle),
    SG_MEMBER(sg_own_wait, SG_STRING, detail));

static const struct sg_schema waiting_schema = SG_SCHEMA(1, sg_waiting,
    SG_MEMBER(sg_waiting, SG_NUMBER, pid),
    SG_MEMBER(sg_waiting, SG_STRING, obstacle),
    SG_MEMBER(sg_waiting, SG_STRING, detail),
    SG_MEMBER(sg_waiting, SG_STRING, overdue),
    SG_LIST_MEMBER(sg_waiting, own, &own_wait_schema),
    SG_MEMBER(sg_waiting, SG_BOOL, is_exiting),
    SG_MEMBER(sg_waiting, SG_NUMBER, looked_at));
// clang-format on

void sg_history_load(struct slurmguard *guard, struct sg_history *history)
{
    sg_load(guard, sg_state_path(guard, "history"), &history_schema, history);
}

bool sg_history_save(struct slurmguard *guard, const struct sg_history *history,
                     struct sg_error *error)
{
    return sg_save(guard, sg_state_path(guard, "history"), &history_schema, history, error);
}

void sg_unit_notes_load(struct slurmguard *guard, const char *unit, struct sg_unit_notes *notes)
{
    sg_load(guard, sg_run_path(guard, unit), &notes_schema, notes);
}

void sg_unit_notes_save(struct slurmguard *guard, const char *unit,
                        const struct sg_unit_notes *notes)
{
    /* Without them a restart may be repeated, but not while the folder cannot be written. */
    sg_save(guard, sg_run_path(guard, unit), &notes_schema, notes, NULL);
}

bool sg_ending_load(struct slurmguard *guard, const char *name, struct sg_ending *ending)
{
    return sg_load(guard, sg_run_path(guard, sg_text(guard, "%s.ended", name)), &ending_schema,
                   ending) == SG_SOUND &&
           ending->result <= SLURMGUARD_FAILED;
}

static int64_t written_at(const char *path)
{
    struct stat file;

    return lstat(path, &file) < 0 ? 0 : file.st_mtim.tv_sec * 1000000000 + file.st_mtim.tv_nsec;
}

static int compare_newest_first(const void *a, const void *b)
{
    int64_t first = written_at(*(char *const *)a), second = written_at(*(char *const *)b);

    return (first < second) - (first > second);
}

/* Tasks have any number of names. This leaves room for one more ending. */
static void remove_old_endings(struct slurmguard *guard)
{
    glob_t files;

    if (glob(sg_text(guard, "%s/*" SG_TASK_SUFFIX ".ended", guard->run_dir), 0, NULL, &files) != 0)
        return;
    qsort((void *)files.gl_pathv, files.gl_pathc, sizeof(char *), compare_newest_first);
    for (size_t i = SG_TASK_ENDINGS_MAX - 1; i < files.gl_pathc; i++)
        sg_file_remove(files.gl_pathv[i]);
    globfree(&files);
}

void sg_ending_save(struct slurmguard *guard, const char *name, enum slurmguard_result result,
                    const char *text)
{
    remove_old_endings(guard);
    sg_save(guard, sg_run_path(guard, sg_text(guard, "%s.ended", name)), &ending_schema,
            &(struct sg_ending){sg_now(), result, text}, NULL);
}

bool sg_waiting_load(struct slurmguard *guard, struct sg_waiting *waiting)
{
    struct sg_process runner;

    /* The second place is used only while the first cannot be written, and may hold an old one. */
    return (sg_load(guard, sg_state_path(guard, "waiting"), &waiting_schema, waiting) == SG_SOUND ||
            sg_load(guard, sg_run_path(guard, "waiting"), &waiting_schema, waiting) == SG_SOUND) &&
           sg_process_read((pid_t)waiting->pid, &runner) && !runner.zombie;
}

void sg_waiting_save(struct slurmguard *guard, const struct sg_waiting *waiting)
{
    bool saved = sg_save(guard, sg_run_path(guard, "waiting"), &waiting_schema, waiting, NULL);

    /* A full /run may be the very thing that it has to tell of. */
    if (!saved)
        sg_save(guard, sg_run_path(guard, "waiting"), &waiting_schema, NULL, NULL);
    if (saved || !sg_save(guard, sg_state_path(guard, "waiting"), &waiting_schema, waiting, NULL))
        sg_save(guard, sg_state_path(guard, "waiting"), &waiting_schema, NULL, NULL);
}
