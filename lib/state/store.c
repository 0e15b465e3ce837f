#include "state/store.h"

#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/schema.h"

/*
 * An empty file that a reboot removes. The kernel's boot id would not do: in a container, our
 * sandboxed units see another than the command does.
 */
#define THIS_BOOT "this-boot"

// clang-format off
static const struct sg_schema progress_schema = SG_SCHEMA(sg_progress,
    SG_MEMBER(sg_progress, SG_STRING, slurmd),
    SG_MEMBER(sg_progress, SG_STRING, address.node),
    SG_MEMBER(sg_progress, SG_STRING, address.conf),
    SG_MEMBER(sg_progress, SG_STRING, address.library_path),
    SG_MEMBER(sg_progress, SG_NUMBER, address.port),
    SG_MEMBER(sg_progress, SG_BOOL, address.is_assigned),
    SG_MEMBER(sg_progress, SG_BOOL, fenced),
    SG_MEMBER(sg_progress, SG_NUMBER, fence_length),
    SG_MEMBER(sg_progress, SG_NUMBER, renew_at),
    SG_MEMBER(sg_progress, SG_NUMBER, slot_until),
    SG_MEMBER(sg_progress, SG_BOOL, gap),
    SG_MEMBER(sg_progress, SG_NAMES, units),
    SG_MEMBER(sg_progress, SG_NUMBER, reloaded_pid),
    SG_MEMBER(sg_progress, SG_NUMBER, began_at),
    SG_MEMBER(sg_progress, SG_NUMBER, tried_at),
    SG_MEMBER(sg_progress, SG_NUMBER, failures),
    SG_MEMBER(sg_progress, SG_NUMBER, retry_at),
    SG_MEMBER(sg_progress, SG_NAMES, down),
    SG_MEMBER(sg_progress, SG_NUMBER, down_at));

static const struct sg_schema history_schema = SG_SCHEMA(sg_history,
    SG_MEMBER(sg_history, SG_NUMBER, restarts),
    SG_MEMBER(sg_history, SG_NUMBER, reloads),
    SG_MEMBER(sg_history, SG_NUMBER, failures),
    SG_MEMBER(sg_history, SG_NUMBER, time),
    SG_MEMBER(sg_history, SG_STRING, unit),
    SG_MEMBER(sg_history, SG_STRING, result),
    SG_MEMBER(sg_history, SG_STRING, detail));

static const struct sg_schema hold_schema = SG_SCHEMA(sg_hold,
    SG_MEMBER(sg_hold, SG_STRING, who),
    SG_MEMBER(sg_hold, SG_STRING, reason),
    SG_MEMBER(sg_hold, SG_NUMBER, since),
    SG_MEMBER(sg_hold, SG_NUMBER, until));

static const struct sg_schema notes_schema = SG_SCHEMA(sg_unit_notes,
    SG_MEMBER(sg_unit_notes, SG_NUMBER, counted_since),
    SG_MEMBER(sg_unit_notes, SG_NUMBER, starts),
    SG_MEMBER(sg_unit_notes, SG_BOOL, left_stale),
    SG_MEMBER(sg_unit_notes, SG_NUMBER, incurable),
    SG_MEMBER(sg_unit_notes, SG_NUMBER, incurable_start));

static const struct sg_schema waiting_schema = SG_SCHEMA(sg_waiting,
    SG_MEMBER(sg_waiting, SG_NUMBER, pid),
    SG_MEMBER(sg_waiting, SG_STRING, obstacle),
    SG_MEMBER(sg_waiting, SG_STRING, detail),
    SG_MEMBER(sg_waiting, SG_STRING, overdue));
// clang-format on

enum content {
    ABSENT,
    UNREADABLE,
    SOUND,
};

/* Leaves the object all zero unless the file is sound. */
static enum content load(const char *folder, const char *name, const struct sg_schema *schema,
                         void *object)
{
    char path[PATH_MAX], json[SG_JSON_MAX];

    SG_FORMAT(path, "%s/%s", folder, name);
    memset(object, 0, schema->size);
    if (sg_file_read(path, json, sizeof(json)) < 0)
        return errno == ENOENT ? ABSENT : UNREADABLE;
    return sg_decode(schema, json, object) ? SOUND : UNREADABLE;
}

static bool save(const char *folder, const char *name, const struct sg_schema *schema,
                 const void *object, struct sg_error *error)
{
    char path[PATH_MAX], json[SG_JSON_MAX];

    SG_FORMAT(path, "%s/%s", folder, name);
    if (!object)
        return sg_file_remove(path) ||
               sg_fail(error, "cannot remove %s: %s", path, strerror(errno));
    return (sg_encode(schema, object, json, sizeof(json)) && sg_file_replace(path, json, 0600)) ||
           sg_fail(error, "cannot write %s: %s", path, strerror(errno));
}

void sg_progress_load(struct slurmguard *guard, struct sg_progress *progress)
{
    char mark[PATH_MAX], nothing[1];

    load(guard->state_dir, "progress", &progress_schema, progress);
    SG_FORMAT(mark, "%s/" THIS_BOOT, guard->run_dir);
    if (sg_file_read(mark, nothing, sizeof(nothing)) < 0 && errno == ENOENT)
        progress->units.count = 0;
}

bool sg_progress_save(struct slurmguard *guard, const struct sg_progress *progress,
                      struct sg_error *error)
{
    bool needed = progress->fenced || progress->gap || progress->units.count;
    char mark[PATH_MAX];

    SG_FORMAT(mark, "%s/" THIS_BOOT, guard->run_dir);
    return save(guard->state_dir, "progress", &progress_schema, needed ? progress : NULL, error) &&
           (!progress->units.count || sg_file_replace(mark, "", 0600) ||
            sg_fail(error, "cannot write %s: %s", mark, strerror(errno)));
}

void sg_history_load(struct slurmguard *guard, struct sg_history *history)
{
    load(guard->state_dir, "history", &history_schema, history);
}

bool sg_history_save(struct slurmguard *guard, const struct sg_history *history,
                     struct sg_error *error)
{
    return save(guard->state_dir, "history", &history_schema, history, error);
}

bool sg_hold_load(struct slurmguard *guard, struct sg_hold *hold)
{
    enum content content = load(guard->state_dir, "hold", &hold_schema, hold);

    if (content == UNREADABLE) {
        SG_COPY(hold->who, "someone");
        SG_FORMAT(hold->reason, "%s/hold cannot be read", guard->state_dir);
    }
    return content != ABSENT && (hold->until == 0 || hold->until > sg_wall_seconds());
}

bool sg_hold_save(struct slurmguard *guard, const struct sg_hold *hold, struct sg_error *error)
{
    return save(guard->state_dir, "hold", &hold_schema, hold, error);
}

const char *sg_hold_describe(const struct sg_hold *hold, char text[SG_TEXT_MAX])
{
    char date[SG_DATE_MAX];

    sg_format(text, SG_TEXT_MAX, "restarts are held by %s until %s%s%s", hold->who,
              hold->until ? sg_date(hold->until, date) : "released", *hold->reason ? ": " : "",
              hold->reason);
    sg_make_line(text);
    return text;
}

void sg_unit_notes_load(struct slurmguard *guard, const char *unit, struct sg_unit_notes *notes)
{
    load(guard->run_dir, unit, &notes_schema, notes);
}

bool sg_unit_notes_save(struct slurmguard *guard, const char *unit,
                        const struct sg_unit_notes *notes, struct sg_error *error)
{
    return save(guard->run_dir, unit, &notes_schema, notes, error);
}

bool sg_waiting_load(struct slurmguard *guard, struct sg_waiting *waiting)
{
    struct sg_process runner;

    return (load(guard->run_dir, "waiting", &waiting_schema, waiting) == SOUND ||
            load(guard->state_dir, "waiting", &waiting_schema, waiting) == SOUND) &&
           sg_process_read((pid_t)waiting->pid, &runner) && !runner.zombie;
}

bool sg_waiting_save(struct slurmguard *guard, const struct sg_waiting *waiting)
{
    bool saved = save(guard->run_dir, "waiting", &waiting_schema, waiting, NULL);

    /* A full /run may be the very thing that it has to tell of. */
    if (!saved)
        save(guard->run_dir, "waiting", &waiting_schema, NULL, NULL);
    return save(guard->state_dir, "waiting", &waiting_schema, saved ? NULL : waiting, NULL) ||
           saved;
}
