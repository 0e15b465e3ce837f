/* Each node's files, in memory, behind libc's calls. A crash empties /run and keeps the rest. */
#include "world.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <mntent.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/listeners.h"
#include "record.h"

#define FIRST_FD 1000
#define DESCRIPTORS 16
#define LARGEST_FILE 8192
/* Every release locks the file of this name while it makes steps. */
#define TURN_LOCK RUN_DIR "/turn.lock"

int fail_with(int cause)
{
    errno = cause;
    return -1;
}

struct file *find_file(const struct node *node, const char *path)
{
    size_t length = strlen(path);

    EACH_LINKED(file, node->files)
    if (file->path_length == length && memcmp(file->path, path, length) == 0)
        return file;
    return NULL;
}

/* The name of `path` in that folder, or NULL. */
static const char *name_in(const char *folder, size_t length, const char *path)
{
    return strncmp(path, folder, length) == 0 && path[length] == '/' &&
                   !strchr(path + length + 1, '/')
               ? path + length + 1
               : NULL;
}

bool has_files_in(const struct node *node, const char *folder)
{
    size_t length = strlen(folder);

    EACH_LINKED(file, node->files)
    if (file->path_length > length && name_in(folder, length, file->path))
        return true;
    return false;
}

static void tell_watchers(struct node *node, const char *path, uint32_t event)
{
    EACH_LINKED(process, node->processes)
    {
        for (size_t fd = 0; process->descriptors && fd < DESCRIPTORS; fd++) {
            struct descriptor *one = &process->descriptors[fd];

            for (size_t i = 0; i < one->watch_count; i++) {
                const struct watch *watch = &one->watches[i];

                if (watch->mask & event && (sg_equal(watch->path, path) ||
                                            name_in(watch->path, strlen(watch->path), path))) {
                    one->has_events = true;
                    note_change(node);
                }
            }
        }
    }
}

static struct file *new_file(mode_t mode)
{
    struct file *file = allocate(sizeof(*file));

    *file = (struct file){.mode = mode, .changed_at = world.now};
    return file;
}

static void release(struct file *file)
{
    if (--file->users)
        return;
    free(file->path);
    free(file->bytes);
    free(file);
}

static void give_name(struct node *node, struct file *file, const char *path)
{
    free(file->path);
    file->path = strdup(path);
    file->path_length = strlen(path);
    file->next = node->files;
    file->users++;
    node->files = file;
}

static void take_name(struct node *node, struct file *file)
{
    struct file **link = &node->files;

    while (*link != file)
        link = &(*link)->next;
    *link = file->next;
    release(file);
}

void write_at(struct file *file, size_t offset, const void *bytes, size_t size)
{
    if (!file->bytes || offset + size > file->size) {
        char *larger = allocate(offset + size + 1);

        if (file->bytes)
            memcpy(larger, file->bytes, file->size);
        free(file->bytes);
        file->bytes = larger;
        file->size = offset + size;
    }
    memcpy(file->bytes + offset, bytes, size);
    file->changed_at = world.now;
}

void remove_file(struct node *node, const char *path)
{
    struct file *file = find_file(node, path);

    if (file)
        take_name(node, file);
}

struct file *put_file(struct node *node, const char *path, mode_t mode, const char *text)
{
    struct file *file = new_file(mode);

    remove_file(node, path);
    give_name(node, file, path);
    write_at(file, 0, text, strlen(text));
    return file;
}

void empty_run_folder(struct node *node)
{
    for (struct file *file = node->files, *next; file; file = next) {
        next = file->next;
        if (sg_starts_with(file->path, RUN_DIR) || sg_starts_with(file->path, "/run/") ||
            S_ISSOCK(file->mode))
            take_name(node, file);
    }
}

/* Descriptors */

int new_descriptor(struct descriptor descriptor)
{
    if (!current->descriptors)
        current->descriptors = allocate(DESCRIPTORS * sizeof(descriptor));
    for (int fd = 0; fd < DESCRIPTORS; fd++) {
        if (current->descriptors[fd].kind == CLOSED) {
            current->descriptors[fd] = descriptor;
            if (descriptor.file)
                descriptor.file->users++;
            return FIRST_FD + fd;
        }
    }
    break_promise("left many descriptors open");
}

struct descriptor *descriptor_of(const struct process *process, int fd)
{
    if (!process || !process->descriptors || fd < FIRST_FD || fd >= FIRST_FD + DESCRIPTORS)
        return NULL;
    struct descriptor *descriptor = &process->descriptors[fd - FIRST_FD];

    return descriptor->kind == CLOSED ? NULL : descriptor;
}

static struct descriptor *opened(int fd)
{
    struct descriptor *descriptor = descriptor_of(current, fd);

    promise(descriptor, "used a descriptor that is not open");
    return descriptor;
}

static void close_descriptor(struct process *process, struct descriptor *descriptor)
{
    struct file *file = descriptor->file;

    if (file && file->flock == descriptor) {
        file->flock = NULL;
        process->has_turn &= !sg_equal(file->path, TURN_LOCK);
        note_change(process->node);
    }
    if (file && file->path && descriptor->is_for_writing)
        tell_watchers(process->node, file->path, IN_CLOSE_WRITE);
    if (file)
        release(file);
    for (size_t i = 0; i < descriptor->watch_count; i++)
        free(descriptor->watches[i].path);
    free(descriptor->watches);
    *descriptor = (struct descriptor){0};
}

void close_descriptors(struct process *process)
{
    for (size_t fd = 0; process->descriptors && fd < DESCRIPTORS; fd++)
        close_descriptor(process, &process->descriptors[fd]);
    free(process->descriptors);
    process->descriptors = NULL;
}

/* The file behind "/proc/PID/fd/N" or "/proc/self/fd/N", or NULL. */
static struct file *follow_descriptor(const struct node *node, const char *path)
{
    const char *number = strstr(path, "/fd/");
    pid_t pid = (pid_t)strtol(path + strlen("/proc/"), NULL, 10);
    const struct descriptor *descriptor =
        number ? descriptor_of(pid ? find_process(node, pid) : current,
                               (int)strtol(number + strlen("/fd/"), NULL, 10))
               : NULL;

    return descriptor ? descriptor->file : NULL;
}

void append_to(struct node *node, const char *path, const char *text)
{
    bool is_descriptor = sg_starts_with(path, "/proc/");
    struct file *file = is_descriptor ? follow_descriptor(node, path) : find_file(node, path);

    if (file)
        write_at(file, file->size, text, strlen(text));
    else if (!is_descriptor)
        put_file(node, path, S_IFREG | 0600, text);
}

/* Faults */

static enum folder folder_of(const char *path)
{
    return sg_starts_with(path, RUN_DIR)     ? RUN_FOLDER
           : sg_starts_with(path, STATE_DIR) ? STATE_FOLDER
                                             : OTHER_FOLDER;
}

static bool strikes_path(enum fault fault, const char *path)
{
    return current->node->faults[fault] && path && folder_of(path) != OTHER_FOLDER &&
           strikes(current->node, fault, folder_of(path));
}

/* A full disk still has room for an empty file. */
static int create(const char *path, mode_t mode)
{
    if (find_file(current->node, path))
        return fail_with(EEXIST);
    if (strikes_path(READ_ONLY, path)) {
        if (S_ISDIR(mode) || sg_equal(path, TURN_LOCK))
            hinder_renewal(current->node, 0);
        return fail_with(EROFS);
    }
    give_name(current->node, new_file(mode), path);
    watch_paths(current->node);
    return 0;
}

/* Programs, plugins and Slurm's configuration are all there, and only their names count. */
static bool is_installed(const char *path)
{
    static const char *const places[] = {
        (LIBEXEC_DIR "/"),       "/usr/sbin/",
        "/usr/lib/slurm/",       "/site/",
        "/etc/slurm/slurm.conf", "/etc/systemd/system/multi-user.target.wants/"};

    if (sg_equal(path, "/usr/sbin/reboot") && strikes(current->node, PREFLIGHT_FAILS, EVERYTHING))
        return false;
    EACH (place, places)
        if (sg_starts_with(path, *place))
            return true;
    return false;
}

/* A file that is made up as it is opened, or NULL. */
static struct file *make_up(const char *path)
{
    struct file *file = new_file(S_IFREG | 0444);

    if (sg_equal(path, CONFIG_FILE)) {
        write_at(file, 0, world.config, strlen(world.config));
        if (strikes(current->node, BAD_CONFIG, EVERYTHING))
            write_at(file, file->size, "typo", strlen("typo"));
    } else if (!read_proc(path, file)) {
        free(file);
        return NULL;
    }
    return file;
}

static struct file *look_up(const char *path)
{
    struct file *file;

    if (!sg_starts_with(path, "/proc/") && !sg_equal(path, CONFIG_FILE))
        return find_file(current->node, path);
    return (file = follow_descriptor(current->node, path)) ? file : make_up(path);
}

/* libc */

FAKE(int, open, const char *path, int flags, ...)
{
    bool is_for_writing = (flags & O_ACCMODE) != O_RDONLY;

    if (is_for_writing && strikes_path(READ_ONLY, path))
        return fail_with(EROFS);
    if (flags & O_CREAT && create(path, S_IFREG | 0600) < 0 && (errno != EEXIST || flags & O_EXCL))
        return -1;
    if (current->node->faults[WITNESS_FAILS] && sg_equal(path, RUN_DIR "/" SG_TABLE_NAME) &&
        strikes(current->node, WITNESS_FAILS, EVERYTHING))
        return fail_with(EIO);
    struct file *file = look_up(path);

    if (!file)
        return fail_with(ENOENT);
    if (is_for_writing && strstr(path, "/requests/"))
        note_request(current->node, sg_basename(path));
    if (flags & O_TRUNC)
        file->size = 0;
    return new_descriptor((struct descriptor){OPEN_FILE, file, .is_for_writing = is_for_writing});
}

FAKE(int, mkostemp, char *pattern, int flags)
{
    static unsigned number;

    snprintf(pattern + strlen(pattern) - strlen("XXXXXX"), sizeof("XXXXXX"), "%06u",
             ++number % 1000000);
    return __wrap_open(pattern, O_RDWR | O_CREAT);
}

FAKE(int, memfd_create, const char *name, unsigned flags)
{
    return new_descriptor((struct descriptor){.kind = OPEN_FILE, .file = new_file(S_IFREG)});
}

FAKE(int, close, int fd)
{
    close_descriptor(current, opened(fd));
    return 0;
}

FAKE(ssize_t, pread, int fd, void *buffer, size_t size, off_t offset)
{
    const struct file *file = opened(fd)->file;

    if ((size_t)offset >= file->size)
        return 0;
    size = sg_min(size, file->size - (size_t)offset);
    memcpy(buffer, file->bytes + offset, size);
    return (ssize_t)size;
}

FAKE(ssize_t, read, int fd, void *buffer, size_t size)
{
    struct descriptor *descriptor = descriptor_of(current, fd);

    if (!descriptor)
        return fail_with(EBADF);
    if (descriptor->kind == INOTIFY) {
        descriptor->has_events = false;
        return fail_with(EAGAIN);
    }
    ssize_t got = __wrap_pread(fd, buffer, size, (off_t)descriptor->offset);

    descriptor->offset += (size_t)got;
    return got;
}

FAKE(ssize_t, write, int fd, const void *bytes, size_t size)
{
    struct descriptor *descriptor = opened(fd);
    struct file *file = descriptor->file;

    before_effect("writing a file");
    if (descriptor->offset + size > file->size && strikes_path(DISK_FULL, file->path))
        return fail_with(ENOSPC);
    write_at(file, descriptor->offset, bytes, size);
    descriptor->offset += size;
    return (ssize_t)size;
}

SG_PRINTF(2, 0) static int print_to(int fd, const char *format, va_list list)
{
    char *text;
    int length = vasprintf(&text, format, list);

    if (length < 0)
        abort();
    length = (int)__wrap_write(fd, text, (size_t)length);
    free(text);
    return length;
}

FAKE(int, dprintf, int fd, const char *format, ...)
{
    va_list list;

    va_start(list, format);
    int length = print_to(fd, format, list);

    va_end(list);
    return length;
}

FAKE(off_t, lseek, int fd, off_t offset, int from)
{
    struct descriptor *descriptor = opened(fd);

    descriptor->offset = (size_t)offset + (from == SEEK_END   ? descriptor->file->size
                                           : from == SEEK_CUR ? descriptor->offset
                                                              : 0);
    return (off_t)descriptor->offset;
}

FAKE(int, fsync, int fd)
{
    const struct file *file = opened(fd)->file;

    take_time(100);
    return S_ISDIR(file->mode) && strikes_path(SYNC_FAILS, file->path) ? fail_with(EIO) : 0;
}

static void trace_progress(const struct file *file)
{
    const char *phase = strstr(file->bytes, "\"phase\"");

    if (phase)
        trace(current->node, "stores %.*s", (int)strcspn(phase, ","), phase);
}

FAKE(int, rename, const char *from, const char *to)
{
    struct node *node = current->node;

    before_effect("storing a file");
    struct file *file = find_file(node, from);

    if (!file || strikes_path(READ_ONLY, to))
        return fail_with(file ? EROFS : ENOENT);
    promise(file->size < LARGEST_FILE, "let a stored file grow without end");
    const struct file *old = find_file(node, to);

    if (sg_equal(to, STATE_DIR "/progress") && file->size)
        note_plan(node, text_of("%.*s", (int)file->size, file->bytes));
    if (findings.is_traced && file->size &&
        !(old && old->size && sg_equal(old->bytes, file->bytes)))
        trace_progress(file);
    file->users++;
    take_name(node, file);
    remove_file(node, to);
    give_name(node, file, to);
    file->users--;
    tell_watchers(node, to, IN_MOVED_TO);
    watch_paths(node);
    after_effect("storing a file");
    return 0;
}

FAKE(int, unlink, const char *path)
{
    struct node *node = current->node;

    if (strikes_path(READ_ONLY, path))
        return fail_with(EROFS);
    if (!find_file(node, path))
        return fail_with(ENOENT);
    before_effect("removing a file");
    if (strstr(path, "/requests/") || strstr(path, "/tasks/") || sg_ends_with(path, "/progress"))
        trace(node, "removes %s", path);
    remove_file(node, path);
    tell_watchers(node, path, IN_DELETE);
    after_effect("removing a file");
    return 0;
}

FAKE(int, rmdir, const char *path)
{
    return __wrap_unlink(path);
}

FAKE(int, mkdir, const char *path, mode_t mode)
{
    return create(path, S_IFDIR | mode);
}

FAKE(int, mknod, const char *path, mode_t mode, dev_t device)
{
    return create(path, mode);
}

static int change_attributes(struct file *file, mode_t mode, sg_usec changed_at)
{
    if (strikes_path(READ_ONLY, file->path))
        return fail_with(EROFS);
    file->mode = (file->mode & S_IFMT) | mode;
    file->changed_at = changed_at;
    tell_watchers(current->node, file->path, IN_ATTRIB);
    return 0;
}

FAKE(int, fchmod, int fd, mode_t mode)
{
    return change_attributes(opened(fd)->file, mode, opened(fd)->file->changed_at);
}

FAKE(int, chmod, const char *path, mode_t mode)
{
    before_effect("marking a file");
    struct file *file = find_file(current->node, path);

    return file ? change_attributes(file, mode, file->changed_at) : fail_with(ENOENT);
}

static int set_time(struct file *file, const struct timespec *times)
{
    return change_attributes(
        file, file->mode,
        times ? (sg_usec)times[1].tv_sec * SG_SEC + (sg_usec)times[1].tv_nsec / 1000 : world.now);
}

FAKE(int, futimens, int fd, const struct timespec times[2])
{
    return set_time(opened(fd)->file, times);
}

FAKE(int, utimensat, int folder, const char *path, const struct timespec times[2], int flags)
{
    struct file *file = find_file(current->node, path);

    return file ? set_time(file, times) : fail_with(ENOENT);
}

static int describe(const struct file *file, struct stat *info)
{
    struct timespec time = {(time_t)(file->changed_at / SG_SEC),
                            (long)(file->changed_at % SG_SEC * 1000)};

    *info = (struct stat){
        .st_mode = file->mode, .st_size = (off_t)file->size, .st_mtim = time, .st_ctim = time};
    return 0;
}

FAKE(int, fstat, int fd, struct stat *info)
{
    return describe(opened(fd)->file, info);
}

FAKE(int, stat, const char *path, struct stat *info)
{
    const struct file *file = find_file(current->node, path);

    if (file)
        return describe(file, info);
    return is_installed(path) || sg_equal(path, CONFIG_FILE)
               ? describe(&(struct file){.mode = S_IFREG | 0755}, info)
               : fail_with(ENOENT);
}

FAKE(int, lstat, const char *path, struct stat *info)
{
    return __wrap_stat(path, info);
}

FAKE(int, access, const char *path, int mode)
{
    return __wrap_stat(path, &(struct stat){0});
}

FAKE(int, faccessat, int folder, const char *path, int mode, int flags)
{
    return __wrap_access(path, mode);
}

FAKE(int, statx, int folder, const char *path, int flags, unsigned mask, struct statx *info)
{
    return fail_with(ENOSYS);
}

FAKE(char *, realpath, const char *path, char *real)
{
    return real ? memcpy(real, path, strlen(path) + 1) : strdup(path);
}

FAKE(int, statvfs, const char *path, struct statvfs *info)
{
    if (sg_starts_with(path, "/proc/1/root"))
        path += strlen("/proc/1/root");
    *info = (struct statvfs){.f_blocks = 1,
                             .f_bfree = !strikes_path(DISK_FULL, path),
                             .f_flag = strikes_path(READ_ONLY, path) ? ST_RDONLY : 0};
    return 0;
}

FAKE(int, statfs, const char *path, struct statfs *info)
{
    *info = (struct statfs){0};
    return 0;
}

/* To save time, one who must wait does so here for a while, and not in many short sleeps. */
FAKE(int, flock, int fd, int operation)
{
    struct descriptor *descriptor = opened(fd);
    struct file *file = descriptor->file;

    for (sg_usec until = world.now + 200 * SG_MSEC; file->flock && world.now < until;)
        await_change(until);
    if (file->flock)
        return fail_with(EWOULDBLOCK);
    file->flock = descriptor;
    if (sg_equal(file->path, TURN_LOCK)) {
        current->has_turn = current->took_turn = true;
        current->found_progress = find_file(current->node, STATE_DIR "/progress");
        note_turn(current->node);
        current->turn_at = ++world.now;
    }
    return 0;
}

/* Of the locks in the range it names the one whose job may run longest, as the kernel may. */
FAKE(int, fcntl, int fd, int command, ...)
{
    const struct file *file = opened(fd)->file;
    const struct job *jobs = current->node->jobs;
    int found = -1;
    va_list list;

    if (command != F_OFD_GETLK)
        not_simulated("this command of fcntl()");
    va_start(list, command);
    struct flock *lock = va_arg(list, struct flock *);

    va_end(list);
    take_time(100);
    for (int i = 0; i < JOB_PLACES; i++) {
        off_t start = i * SG_RECORD_SIZE;

        if (file->writers[i] && start >= lock->l_start &&
            (!lock->l_len || start - lock->l_start < lock->l_len) &&
            find_process(current->node, file->writers[i]) &&
            (found < 0 || jobs[i].must_end > jobs[found].must_end))
            found = i;
    }
    *lock = found < 0 ? (struct flock){.l_type = F_UNLCK}
                      : (struct flock){.l_type = F_WRLCK,
                                       .l_start = found * SG_RECORD_SIZE,
                                       .l_len = SG_RECORD_SIZE,
                                       .l_pid = file->writers[found]};
    return 0;
}

FAKE(FILE *, fopen, const char *path, const char *mode)
{
    int fd = *mode == 'r' ? __wrap_open(path, O_RDONLY) : fail_with(EROFS);

    if (fd < 0)
        return NULL;
    const struct file *file = opened(fd)->file;
    FILE *stream = fmemopen(NULL, file->size + 1, "w+");

    if (!stream || (file->size && fwrite(file->bytes, file->size, 1, stream) != 1))
        abort();
    rewind(stream);
    __wrap_close(fd);
    return stream;
}

FAKE(FILE *, setmntent, const char *path, const char *mode)
{
    return __wrap_fopen(path, mode);
}

/* slurmd's program cannot be searched for its version, so it never seems to be another. */
FAKE(void *, mmap, void *address, size_t size, int access, int flags, int fd, off_t offset)
{
    errno = ENODEV;
    return MAP_FAILED;
}

/* Folders */

struct listing {
    struct dirent **entries;
    size_t count, next;
};

static void add_entry(void *list, const char *name)
{
    struct listing *listing = list;
    struct dirent **larger = (struct dirent **)reallocarray((void *)listing->entries,
                                                            listing->count + 1, sizeof(void *));

    if (!larger)
        abort();
    listing->entries = larger;
    larger[listing->count] = allocate(sizeof(struct dirent));
    memcpy(larger[listing->count++]->d_name, name, strlen(name) + 1);
}

static bool list_folder(const char *path, struct listing *listing)
{
    size_t length = strlen(path);
    const char *name;

    *listing = (struct listing){0};
    errno = ENOENT;
    if (sg_starts_with(path, "/proc"))
        return list_proc(path, add_entry, listing);
    EACH_LINKED(file, current->node->files)
    if (file->path_length > length && (name = name_in(path, length, file->path)))
        add_entry(listing, name);
    return listing->count || find_file(current->node, path);
}

FAKE(DIR *, opendir, const char *path)
{
    struct listing listing;

    return list_folder(path, &listing)
               ? memcpy(allocate(sizeof(listing)), &listing, sizeof(listing))
               : NULL;
}

FAKE(struct dirent *, readdir, DIR *folder)
{
    struct listing *listing = (struct listing *)folder;

    return listing->next < listing->count ? listing->entries[listing->next++] : NULL;
}

FAKE(int, closedir, DIR *folder)
{
    struct listing *listing = (struct listing *)folder;

    while (listing->count)
        free(listing->entries[--listing->count]);
    free((void *)listing->entries);
    free(listing);
    return 0;
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(struct dirent *const *)a)->d_name, (*(struct dirent *const *)b)->d_name);
}

FAKE(int, scandir, const char *path, struct dirent ***entries,
     int (*is_wanted)(const struct dirent *),
     int (*compare)(const struct dirent **, const struct dirent **))
{
    struct listing listing;
    size_t kept = 0;

    if (!list_folder(path, &listing))
        return -1;
    for (size_t i = 0; i < listing.count; i++) {
        if (!is_wanted || is_wanted(listing.entries[i]))
            listing.entries[kept++] = listing.entries[i];
        else
            free(listing.entries[i]);
    }
    if (kept)
        qsort((void *)listing.entries, kept, sizeof(void *), by_name);
    *entries = listing.entries;
    return (int)kept;
}

FAKE(int, glob, const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found)
{
    size_t count = 0, fixed = strcspn(pattern, "*?[");

    EACH_LINKED(file, current->node->files)
    count++;
    *found = (glob_t){0};
    EACH_LINKED(file, current->node->files)
    {
        if (strncmp(pattern, file->path, fixed) != 0 || fnmatch(pattern, file->path, FNM_PATHNAME))
            continue;
        if (!found->gl_pathv)
            found->gl_pathv = (char **)allocate((count + 1) * sizeof(char *));
        found->gl_pathv[found->gl_pathc++] = strdup(file->path);
    }
    return found->gl_pathc ? 0 : GLOB_NOMATCH;
}

FAKE(int, inotify_init1, int flags)
{
    return world.lacks_inotify ? fail_with(EMFILE)
                               : new_descriptor((struct descriptor){.kind = INOTIFY});
}

FAKE(int, inotify_add_watch, int fd, const char *path, uint32_t mask)
{
    enum {
        WATCHES = 8
    };
    struct descriptor *descriptor = descriptor_of(current, fd);

    if (!descriptor)
        return fail_with(EBADF);
    for (size_t i = 0; i < descriptor->watch_count; i++)
        if (sg_equal(descriptor->watches[i].path, path))
            return (int)i;
    if (!descriptor->watches)
        descriptor->watches = allocate(WATCHES * sizeof(struct watch));
    promise(descriptor->watch_count < WATCHES, "watched many files");
    descriptor->watches[descriptor->watch_count] = (struct watch){strdup(path), mask};
    return (int)descriptor->watch_count++;
}

/* The steps' sockets */

FAKE(enum sg_listing, sg_listeners_visit, sg_listener_visit *visit, void *data)
{
    EACH_LINKED(file, current->node->files)
    if (S_ISSOCK(file->mode))
        visit(file->path, false, data);
    return SG_LISTING_WHOLE;
}

FAKE(int, socket, int domain, int type, int protocol)
{
    return new_descriptor((struct descriptor){.kind = SOCKET});
}

int __wrap_connect(int fd, const struct sockaddr_un *address, socklen_t size);
int __wrap_connect(int fd, const struct sockaddr_un *address, socklen_t size)
{
    const struct file *file = follow_descriptor(current->node, address->sun_path);

    opened(fd)->pid = file ? file->writers[0] : 0;
    return find_process(current->node, opened(fd)->pid) ? 0 : fail_with(ECONNREFUSED);
}

FAKE(int, getsockopt, int fd, int level, int option, void *value, socklen_t *size)
{
    *(struct ucred *)value = (struct ucred){.pid = opened(fd)->pid};
    return 0;
}

FAKE(int, symlink, const char *target, const char *path)
{
    return create(path, S_IFLNK);
}

/* The names that some of these have with _FORTIFY_SOURCE, or before glibc 2.33. */

#define ALIAS(type, name, call, ...)                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)                                                                \
    {                                                                                              \
        return call;                                                                               \
    }

ALIAS(int, __open_2, __wrap_open(path, flags), const char *path, int flags)
ALIAS(ssize_t, __read_chk, __wrap_read(fd, to, size), int fd, void *to, size_t size)
ALIAS(ssize_t, __pread_chk, __wrap_pread(fd, to, size, at), int fd, void *to, size_t size, off_t at)
ALIAS(char *, __realpath_chk, __wrap_realpath(path, real), const char *path, char *real)
ALIAS(int, __xstat, __wrap_stat(path, info), int version, const char *path, struct stat *info)
ALIAS(int, __lxstat, __wrap_stat(path, info), int version, const char *path, struct stat *info)
ALIAS(int, __fxstat, __wrap_fstat(fd, info), int version, int fd, struct stat *info)
ALIAS(int, __xmknod, create(path, mode), int version, const char *path, mode_t mode)

SG_PRINTF(3, 4) int __wrap___dprintf_chk(int fd, int flag, const char *format, ...);
int __wrap___dprintf_chk(int fd, int flag, const char *format, ...)
{
    va_list list;

    va_start(list, format);
    int length = print_to(fd, format, list);

    va_end(list);
    return length;
}
