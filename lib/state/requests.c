#include "state/requests.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/schema.h"
#include "state/store.h"

/* Padded to one size, a request is rewritten in one call that needs no new space. */
#define REQUEST_SIZE 512
#define ORIGIN_MAX 300

static const struct sg_schema schema =
    SG_SCHEMA(1, sg_request, SG_MEMBER(sg_request, SG_BOOL, if_stale),
              SG_MEMBER(sg_request, SG_NUMBER, first_at), SG_MEMBER(sg_request, SG_NUMBER, last_at),
              SG_MEMBER(sg_request, SG_STRING, origin));

static const struct sg_schema task_schema = SG_SCHEMA(
    1, sg_request, SG_MEMBER(sg_request, SG_NUMBER, id), SG_MEMBER(sg_request, SG_NAMES, command));

static const struct sg_schema upgrade_schema =
    SG_SCHEMA(1, sg_upgrade, SG_MEMBER(sg_upgrade, SG_NAMES, versions),
              SG_MEMBER(sg_upgrade, SG_NUMBER, all_since));

const char *sg_task_encode(struct slurmguard *guard, const struct sg_names *command,
                           uint64_t latest_id)
{
    return sg_encode(
        guard, &task_schema,
        &(struct sg_request){.id = sg_max(sg_wall_clock(), latest_id + 1), .command = *command});
}

void sg_task_parse(struct slurmguard *guard, const char *text, struct sg_request *request)
{
    sg_usec wall = sg_wall_clock();

    sg_decode(guard, &task_schema, text, request);
    request->origin = "";
    /* For one from before the boot this wraps around, and its differences from other times hold. */
    request->first_at = sg_now() - (request->id && request->id < wall ? wall - request->id : 0);
}

const struct sg_request *sg_find_request(const struct sg_requests *requests, const char *name)
{
    SG_EACH (request, requests)
        if (sg_equal(request->name, name))
            return request;
    return NULL;
}

void sg_request_parse(struct slurmguard *guard, const char *text, sg_usec written,
                      struct sg_request *request)
{
    if (!sg_decode(guard, &schema, text, request) || request->first_at > request->last_at ||
        request->last_at > sg_now())
        *request = (struct sg_request){.origin = "", .first_at = written, .last_at = written};
}

static const char *folder_of(struct slurmguard *guard, bool is_task)
{
    return is_task ? sg_text(guard, "%s/" SG_TASKS_FOLDER, guard->state_dir)
                   : sg_text(guard, "%s/" SG_REQUESTS_FOLDER, guard->run_dir);
}

static const char *locate(struct slurmguard *guard, const char *name)
{
    return sg_text(guard, "%s/%s", folder_of(guard, sg_kind_of(name) == SG_TASK), name);
}

/* Held for microseconds. The hook waits for it, so the wait is short. */
static int lock(struct slurmguard *guard, struct sg_error *error)
{
    return sg_lock(guard, "requests.lock", 2 * SG_SEC, error);
}

/* When the file was written, on the monotonic clock; 0 if the wall clock has been stepped. */
static sg_usec written_at(const struct stat *file)
{
    sg_usec now = sg_now();
    int64_t age =
        (int64_t)sg_wall_clock() - file->st_mtim.tv_sec * 1000000 - file->st_mtim.tv_nsec / 1000;

    return age >= 0 && (sg_usec)age < now ? now - (sg_usec)age : 0;
}

/* A file that lets the request outlive a boot. Its date is that of the first request. */
static const char *lasting_mark(struct slurmguard *guard, const char *name)
{
    return sg_kind_of(name) == SG_PACKAGES ? sg_text(guard, "%s/%s", guard->state_dir, name) : NULL;
}

/* As for a task, a time from before the boot wraps around. */
static bool load_mark(struct slurmguard *guard, const char *name, sg_usec *first_at)
{
    const char *path = lasting_mark(guard, name);
    int64_t now = sg_wall_seconds();
    struct stat mark;

    if (!path || lstat(path, &mark) < 0)
        return false;
    *first_at = sg_now() - (mark.st_mtime < now ? (sg_usec)(now - mark.st_mtime) * SG_SEC : 0);
    return true;
}

struct sg_upgrade sg_requested_upgrade(struct slurmguard *guard)
{
    struct sg_upgrade upgrade;

    sg_load(guard, lasting_mark(guard, SG_PACKAGES_NAME), &upgrade_schema, &upgrade);
    return upgrade;
}

static bool has_package(struct slurmguard *guard, const struct sg_names *versions,
                        const char *version)
{
    SG_EACH (other, versions)
        if (sg_starts_with(*other, sg_text(guard, "%.*s=", (int)strcspn(version, "="), version)))
            return true;
    return false;
}

static bool add_to_mark(struct slurmguard *guard, const struct sg_upgrade *more,
                        struct sg_error *error)
{
    const char *path = lasting_mark(guard, SG_PACKAGES_NAME);
    struct sg_upgrade earlier = sg_requested_upgrade(guard),
                      merged = {.all_since = more->all_since ? more->all_since : earlier.all_since};
    struct stat mark;
    bool has_date = lstat(path, &mark) == 0;

    SG_EACH (version, &earlier.versions)
        if (!has_package(guard, &more->versions, *version))
            sg_names_add(guard, &merged.versions, *version);
    sg_names_add_all(guard, &merged.versions, &more->versions);
    if (!sg_save(guard, path, &upgrade_schema, &merged, error))
        return false;
    if (has_date)
        utimensat(AT_FDCWD, path, (struct timespec[]){mark.st_atim, mark.st_mtim}, 0);
    return true;
}

/* An empty file, which can be made on a full /run too. */
static const char *warning_mark(struct slurmguard *guard, const char *name)
{
    return sg_run_path(guard, sg_text(guard, "%s.overdue", name));
}

static bool load(struct slurmguard *guard, const char *unit, struct sg_request *request)
{
    const char *path = locate(guard, unit);
    struct stat file;

    if (lstat(path, &file) < 0) {
        struct sg_upgrade upgrade =
            lasting_mark(guard, unit) ? sg_requested_upgrade(guard) : (struct sg_upgrade){0};
        bool if_stale = !sg_asks_for_more(&upgrade);

        *request = (struct sg_request){sg_copy(guard, unit),
                                       if_stale ? "the scan, before the last boot" : "",
                                       .if_stale = if_stale, .is_from_earlier_boot = true};
        request->was_warned = access(warning_mark(guard, unit), F_OK) == 0;
        return load_mark(guard, unit, &request->first_at);
    }
    if (sg_kind_of(unit) == SG_TASK)
        sg_task_parse(guard, sg_file_load(guard, path, NULL), request);
    else
        sg_request_parse(guard, sg_file_load(guard, path, NULL), written_at(&file), request);
    if (request->first_at == 0)
        load_mark(guard, unit, &request->first_at);
    /* Up to release 1.2, the mark was in the mode of the file. */
    request->was_warned = access(warning_mark(guard, unit), F_OK) == 0 || file.st_mode & S_IXUSR;
    request->name = sg_copy(guard, unit);
    return true;
}

static bool save(struct slurmguard *guard, const struct sg_request *request, bool is_news,
                 struct sg_error *error)
{
    const char *path = locate(guard, request->name);
    const char *padded =
        sg_text(guard, "%-*s\n", REQUEST_SIZE - 1, sg_encode(guard, &schema, request));
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);

    if (fd < 0)
        return sg_fail(error, "cannot write %s: %s", path, strerror(errno));

    struct stat before;
    bool keeps_date = !is_news && fstat(fd, &before) == 0;

    /* With no room for the text the empty file must do, and its date, which "overdue" goes by. */
    if (write(fd, padded, strlen(padded)) < 0)
        futimens(fd, keeps_date ? (struct timespec[]){before.st_atim, before.st_mtim} : NULL);
    close(fd);
    return true;
}

static bool belongs_there(struct slurmguard *guard, const char *name, bool is_among_tasks)
{
    enum sg_action_kind kind = sg_kind_of(name);
    const char *proper = kind == SG_TASK      ? sg_task_name(guard, sg_task_label(guard, name))
                         : kind == SG_RESTART ? sg_service_name(guard, name)
                                              : name;

    return proper && sg_equal(proper, name) && (kind == SG_TASK) == is_among_tasks;
}

static bool list_folder(struct slurmguard *guard, bool has_tasks, struct sg_requests *requests,
                        struct sg_error *error)
{
    const char *folder = folder_of(guard, has_tasks);
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort);

    if (count < 0)
        return errno == ENOENT || (has_tasks && errno == ENOTDIR) ||
               sg_fail(error, "cannot read %s: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        struct sg_request request;

        if (belongs_there(guard, name, has_tasks) && load(guard, name, &request))
            SG_ADD(guard, requests, &request);
        free(entries[i]);
    }
    free(entries);
    return sg_pool_is_whole(guard, error);
}

static int compare_ids(const void *a, const void *b)
{
    const struct sg_request *first = a, *second = b;

    return (first->id > second->id) - (first->id < second->id);
}

static bool list_tasks(struct slurmguard *guard, struct sg_requests *tasks, struct sg_error *error)
{
    *tasks = (struct sg_requests){0};
    if (!list_folder(guard, true, tasks, error))
        return false;
    if (tasks->count)
        qsort(tasks->at, tasks->count, sizeof(*tasks->at), compare_ids);
    return true;
}

bool sg_requests_list(struct slurmguard *guard, struct sg_requests *requests,
                      struct sg_error *error)
{
    /* Where no lock can be made, nobody writes a request either. */
    int held = lock(guard, error);

    *requests = (struct sg_requests){0};

    bool is_listed = held != SG_LOCK_IS_HELD && list_tasks(guard, requests, error) &&
                     list_folder(guard, false, requests, error);
    struct sg_request lasting;

    if (is_listed && !sg_find_request(requests, SG_PACKAGES_NAME) &&
        load(guard, SG_PACKAGES_NAME, &lasting))
        SG_ADD(guard, requests, &lasting);
    if (held >= 0)
        close(held);
    return is_listed;
}

static void remove_strays(struct slurmguard *guard, bool has_tasks)
{
    const char *folder = folder_of(guard, has_tasks);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);

    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;

        if (name[0] != '.' && !belongs_there(guard, name, has_tasks) &&
            sg_pool_is_whole(guard, NULL))
            unlink(sg_text(guard, "%s/%s", folder, name));
        free(entries[i]);
    }
    free(entries);
}

void sg_requests_remove_strays(struct slurmguard *guard)
{
    int held = lock(guard, NULL);

    if (held < 0)
        return;
    remove_strays(guard, true);
    remove_strays(guard, false);
    close(held);
}

static bool is_same_command(const struct sg_names *a, const struct sg_names *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++)
        if (!sg_equal(a->at[i], b->at[i]))
            return false;
    return a->count == b->count;
}

static enum slurmguard_result store_task(struct slurmguard *guard, const char *name,
                                         const struct sg_names *command, struct sg_error *error)
{
    struct sg_requests tasks;

    if (!list_tasks(guard, &tasks, error))
        return SLURMGUARD_FAILED;

    const struct sg_request *known = sg_find_request(&tasks, name);
    const char *path = locate(guard, name),
               *text =
                   sg_task_encode(guard, command, tasks.count ? tasks.at[tasks.count - 1].id : 0);

    if (known && is_same_command(&known->command, command))
        return SLURMGUARD_OK;
    if (!known && tasks.count >= SG_TASKS_MAX) {
        sg_explain(error, "%d tasks are pending already, which is the limit", SG_TASKS_MAX);
        return SLURMGUARD_REFUSED;
    }
    unlink(warning_mark(guard, name));
    return sg_pool_is_whole(guard, error) &&
                   (sg_file_store(path, text, 0600) ||
                    sg_fail(error, "cannot write %s: %s", path, strerror(errno)))
               ? SLURMGUARD_OK
               : SLURMGUARD_FAILED;
}

enum slurmguard_result sg_task_file(struct slurmguard *guard, const char *name,
                                    const struct sg_names *command, struct sg_error *error)
{
    int held = sg_folders_make(guard, error) ? lock(guard, error) : -1;

    if (held < 0)
        return SLURMGUARD_FAILED;

    enum slurmguard_result result = store_task(guard, name, command, error);

    close(held);
    return result;
}

static bool file_request(struct slurmguard *guard, const char *unit, bool if_stale,
                         const struct sg_upgrade *upgrade, const char *origin,
                         struct sg_error *error)
{
    struct sg_request request;
    int held = sg_folders_make(guard, error) ? lock(guard, error) : -1;

    if (held < 0)
        return false;
    if (!load(guard, unit, &request)) {
        request =
            (struct sg_request){.name = unit, .origin = "", .if_stale = true, .first_at = sg_now()};
        unlink(warning_mark(guard, unit));
    }
    if (!if_stale || (*origin && request.if_stale))
        request.origin = sg_text(guard, "%.*s", ORIGIN_MAX, origin);
    request.if_stale = request.if_stale && if_stale;
    request.last_at = sg_now();
    if (request.first_at > request.last_at)
        request.first_at = 0;

    bool saved = (!sg_asks_for_more(upgrade) || add_to_mark(guard, upgrade, error)) &&
                 save(guard, &request, !if_stale, error);

    /* If this fails, the first scan after the boot files the request again. */
    if (saved && lasting_mark(guard, unit))
        mknod(lasting_mark(guard, unit), S_IFREG | 0600, 0);
    close(held);
    return saved;
}

bool sg_request_file(struct slurmguard *guard, const char *unit, bool if_stale, const char *origin,
                     struct sg_error *error)
{
    bool takes_all = !if_stale && sg_kind_of(unit) == SG_PACKAGES;
    struct sg_upgrade upgrade = {.all_since = takes_all ? sg_wall_clock() : 0};

    return file_request(guard, unit, if_stale, &upgrade, origin, error);
}

bool sg_upgrade_file(struct slurmguard *guard, const struct sg_upgrade *upgrade, const char *origin,
                     struct sg_error *error)
{
    return file_request(guard, SG_PACKAGES_NAME, !sg_asks_for_more(upgrade), upgrade, origin,
                        error);
}

bool sg_request_mark_warned(struct slurmguard *guard, const char *unit)
{
    return load(guard, unit, &(struct sg_request){0}) &&
           mknod(warning_mark(guard, unit), S_IFREG | 0600, 0) == 0;
}

static bool remove_file(const char *path, struct sg_error *error)
{
    return !path || sg_file_remove(path) ||
           sg_fail(error, "cannot remove %s: %s", path, strerror(errno));
}

/* Ends the request of that name if it asks for no more than `met`. */
static bool end(struct slurmguard *guard, const struct sg_request *met, struct sg_error *error)
{
    struct sg_request request;
    int held = lock(guard, error);

    if (held < 0)
        return false;

    bool stays = !load(guard, met->name, &request) || request.last_at > met->last_at ||
                 request.id > met->id || (met->if_stale && !request.if_stale);
    bool is_done = stays || (remove_file(lasting_mark(guard, met->name), error) &&
                             remove_file(locate(guard, met->name), error));

    if (!stays && is_done)
        unlink(warning_mark(guard, met->name));
    close(held);
    return is_done;
}

bool sg_request_end(struct slurmguard *guard, const char *unit, sg_usec until, bool if_stale,
                    struct sg_error *error)
{
    return end(guard,
               &(struct sg_request){
                   .name = unit, .if_stale = if_stale, .last_at = until, .id = UINT64_MAX},
               error);
}

bool sg_task_end(struct slurmguard *guard, const char *name, uint64_t id, struct sg_error *error)
{
    return end(guard, &(struct sg_request){.name = name, .id = id}, error);
}

void sg_requests_poke(struct slurmguard *guard)
{
    utimensat(AT_FDCWD, folder_of(guard, false), NULL, 0);
}

const struct sg_request *sg_load_request(struct slurmguard *guard, const char *name)
{
    struct sg_request *request = sg_allocate(guard, sizeof(*request));
    /* Without the lock, one that is just being made may read as unconditional. */
    int held = lock(guard, NULL);
    bool stands = request && belongs_there(guard, name, sg_kind_of(name) == SG_TASK) &&
                  load(guard, name, request);

    if (held >= 0)
        close(held);
    return stands ? request : NULL;
}

bool sg_is_requested_by_hand(struct slurmguard *guard, const char *name)
{
    const struct sg_request *request = sg_load_request(guard, name);

    return request && !request->if_stale;
}
