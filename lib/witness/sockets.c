/*
 * The steps that have no record. Each slurmstepd listens on SlurmdSpoolDir/NODE_JOB.STEP, and the
 * kernel lists what listens, so this needs neither Slurm's configuration nor a running slurmd.
 */
#include "witness/witness.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/listeners.h"
#include "base/proc.h"

#define SOCKET_LIST "/proc/1/net/unix"
#define READINGS 3
#define LISTENING "00010000 "

/* The columns: Num RefCount Protocol Flags Type St Inode Path. */
const char *sg_listening_path(const char *line)
{
    if (!sg_starts_with(sg_column(line, 3), LISTENING))
        return NULL;

    const char *path = sg_column(line, 7);

    return *path == '/' ? path : NULL;
}

static bool take_id(const char **cursor, char before, uint32_t *id)
{
    uint64_t number;

    if (**cursor != before)
        return false;
    ++*cursor;
    if (!sg_take_number(cursor, UINT32_MAX, &number))
        return false;
    *id = (uint32_t)number;
    return true;
}

bool sg_socket_name_parse(const char *path, uint32_t *job_id, uint32_t *step_id)
{
    const char *name = sg_basename(path), *at = strrchr(name, '_');
    uint32_t component;

    return at && at != name && take_id(&at, '_', job_id) && take_id(&at, '.', step_id) &&
           (!*at || (take_id(&at, '.', &component) && !*at));
}

/* Returns 1 if a slurmstepd of root's listens behind the descriptor, 0 if not, or -errno. */
static int connect_to_step(int file, pid_t *pid)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct ucred peer;
    struct sg_process process;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), found = 0;

    if (fd < 0)
        return -errno;
    SG_FORMAT(address.sun_path, "/proc/self/fd/%d", file);
    if (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0) {
        /* A full queue means that it listens, and is slow or stopped. */
        found = errno == EAGAIN ? 1 : errno == ECONNREFUSED || errno == EPROTOTYPE ? 0 : -errno;
    } else if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) < 0) {
        found = -errno;
    } else if (peer.pid == 0) {
        found = 1; /* in a PID namespace that we cannot see into */
    } else if (sg_process_read(peer.pid, &process) && sg_starts_with(process.name, "slurmstepd")) {
        found = 1;
        *pid = peer.pid;
    }
    close(fd);
    return found;
}

/*
 * Any user can put any path on the list. Only root can own the file, and going through one
 * descriptor keeps it from being swapped after we looked.
 */
static int examine(const char *path, struct sg_step *step, pid_t *pid)
{
    int file = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC), found = 0;
    struct stat info;

    if (file < 0)
        return errno == EMFILE || errno == ENFILE || errno == ENOMEM ? -errno : 0;
    if (fstat(file, &info) == 0 && S_ISSOCK(info.st_mode) && info.st_uid == 0) {
        step->record.started = info.st_mtime;
        found = connect_to_step(file, pid);
    }
    close(file);
    return found;
}

static bool is_known(const struct sg_steps *steps, size_t sorted, const struct sg_step *step)
{
    for (size_t i = sorted; i < steps->count; i++)
        if (sg_step_compare(&steps->at[i], step) == 0)
            return true;
    return sorted && bsearch(step, steps->at, sorted, sizeof(*step), sg_step_compare);
}

struct search {
    struct sg_inquiry *inquiry;
    struct sg_report *report;
    size_t recorded;
};

static bool has_seen_enough(const struct search *search)
{
    return search->inquiry->flags & SG_LOOK_BRIEFLY &&
           search->inquiry->steps.count > search->recorded;
}

static void add_if_step(const char *path, bool is_a_users, void *data)
{
    const struct search *search = data;
    struct sg_steps *steps = &search->inquiry->steps;
    struct sg_step step = {.record.uid = UINT32_MAX};

    /* Opening a user's path could hang us, on a dead network mount for one. */
    if (is_a_users || has_seen_enough(search) ||
        !sg_socket_name_parse(path, &step.record.job_id, &step.record.step_id) ||
        is_known(steps, search->recorded, &step))
        return;

    int found = examine(path, &step, &search->report->pid);

    if (found > 0 && !sg_steps_add(steps, &step))
        found = -ENOMEM;
    if (found < 0)
        sg_report_doubt(search->report, path, -found);
}

/* Looks up each socket of a slurmstepd's. Returns whether the search is over. */
static bool search_process(pid_t pid, const struct sg_process *process, const void *data)
{
    struct search search = *(const struct search *)data;
    char path[64];

    if (!sg_starts_with(process->name, "slurmstepd") || !sg_process_belongs_to(pid, process, 0))
        return false;
    SG_FORMAT(path, "/proc/%d/fd", pid);

    DIR *files = opendir(path);

    if (!files) {
        if (errno != ENOENT && errno != ESRCH)
            sg_report_doubt(search.report, path, errno);
        return false;
    }
    for (struct dirent *file; (file = readdir(files));) {
        char link[32] = "";
        const char *number = link + strlen("socket:[");
        uint64_t inode;

        if (readlinkat(dirfd(files), file->d_name, link, sizeof(link) - 1) > 0 &&
            sg_starts_with(link, "socket:[") && sg_take_number(&number, UINT32_MAX, &inode) &&
            !sg_listener_look_up((uint32_t)inode, add_if_step, &search))
            sg_report_doubt(search.report, "a socket of slurmstepd's", errno);
    }
    closedir(files);
    return has_seen_enough(&search);
}

static bool read_socket_list(struct search *search)
{
    FILE *list = fopen(SOCKET_LIST, "re");
    char line[512];

    if (!list)
        return false;
    while (fgets(line, sizeof(line), list)) {
        line[strcspn(line, "\n")] = '\0';

        const char *path = sg_listening_path(line);

        if (path)
            add_if_step(path, false, search);
    }

    bool was_read = !ferror(list);

    fclose(list);
    return was_read;
}

/* The kernel lists only the sockets of our own network, and rpm gives its scripts an empty one. */
static bool is_in_private_network(void)
{
    struct stat ours, hosts;

    return stat("/proc/self/ns/net", &ours) == 0 && stat("/proc/1/ns/net", &hosts) == 0 &&
           ours.st_ino != hosts.st_ino;
}

/*
 * A list that comes in parts can skip a socket. Reading it until it holds still would let any user
 * block restarts, so the slurmstepds' own descriptors settle it, at the cost of a walk of /proc.
 */
static void search_sockets(struct search *search)
{
    enum sg_listing listing =
        is_in_private_network() ? SG_LISTING_FAILED : sg_listeners_visit(add_if_step, search);

    if (listing == SG_LISTING_IN_PARTS && !has_seen_enough(search) &&
        sg_process_find(search_process, search) < 0)
        sg_report_doubt(search->report, "the list of processes", errno);
    /* This list always comes in parts, and nothing can check it; each reading skips at random. */
    for (int i = 0; listing == SG_LISTING_FAILED && i < READINGS; i++) {
        if (!read_socket_list(search)) {
            sg_report_doubt(search->report, SOCKET_LIST, errno);
            return;
        }
    }
}

void sg_witness_sockets(struct sg_inquiry *inquiry, struct sg_report *report)
{
    struct sg_steps *steps = &inquiry->steps;
    size_t recorded = steps->count;

    search_sockets(&(struct search){inquiry, report, recorded});
    if (steps->count == recorded)
        return;
    sg_steps_describe(steps, recorded, report);
    if (inquiry->flags & SG_LOOK_BRIEFLY)
        SG_COPY(report->reason, "a step is running");
    SG_APPEND(report->reason, " without a record");
    qsort(steps->at, steps->count, sizeof(*steps->at), sg_step_compare);
}
