#include "base/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/names.h"
#include "base/proc.h"

#define CANNOT_EXECUTE 126

_Noreturn static void become(const struct sg_command *command, pid_t parent, int out, int err)
{
    int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

    /* An orphan could make a reservation after our successor has cleared them away. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == parent && setpgid(0, 0) == 0 && dup2(null, STDIN_FILENO) >= 0 &&
        dup2(out, STDOUT_FILENO) >= 0 && dup2(err, STDERR_FILENO) >= 0)
        execve(command->argv[0], (char *const *)command->argv, (char *const *)command->environment);
    _exit(CANNOT_EXECUTE);
}

static bool reap(pid_t pid, sg_usec timeout, int *status)
{
    struct pollfd ended = {.fd = sg_process_watch(pid), .events = POLLIN};
    sg_usec deadline = sg_now() + timeout;
    pid_t reaped;

    while ((reaped = waitpid(pid, status, WNOHANG)) == 0 && sg_now() < deadline)
        poll(&ended, 1, ended.fd < 0 ? 2 : (int)(sg_until(deadline) / SG_MSEC) + 1);
    if (ended.fd >= 0)
        close(ended.fd);
    return reaped == pid;
}

static const char *read_back(struct slurmguard *guard, int fd, size_t most)
{
    size_t size = (size_t)sg_min((uint64_t)lseek(fd, 0, SEEK_END), most);
    char *text = sg_allocate(guard, size + 1);

    return text && pread(fd, text, size, 0) >= 0 ? text : "";
}

/* The first line mostly has the cause, and the last the consequence. */
static const char *quote(struct slurmguard *guard, int complaints)
{
    struct sg_names lines = sg_split(guard, read_back(guard, complaints, SG_FILE_MAX), "\n"),
                    errors = {0};

    /* Slurm's programs log more than what went wrong. */
    SG_EACH (line, &lines)
        if (strstr(*line, "error: ") || strstr(*line, "fatal: "))
            SG_ADD(guard, &errors, line);
    if (errors.count)
        lines = errors;
    if (lines.count == 0)
        return "";

    const char *first = lines.at[0], *last = lines.at[lines.count - 1];

    return sg_equal(first, last) ? sg_text(guard, "%.600s", first)
                                 : sg_text(guard, "%.300s; %.300s", first, last);
}

void sg_explain_status(struct slurmguard *guard, const struct sg_command *command, int status,
                       int complaints, struct sg_error *error)
{
    const char *name = sg_basename(command->argv[0]), *complaint = quote(guard, complaints);

    if (status == SG_TIMED_OUT)
        sg_explain(error, "%s: no answer within %d s", *complaint ? complaint : name,
                   (int)(command->timeout / SG_SEC));
    else if (status == SG_NOT_RUN)
        sg_explain(error, "%s was killed%s%s", name, *complaint ? ": " : "", complaint);
    else if (*complaint)
        sg_explain(error, "%s", complaint);
    else
        sg_explain(error, "%s ended with status %d", name, status);
}

static int supervise(pid_t pid, sg_usec timeout)
{
    int status = 0;

    if (reap(pid, timeout, &status))
        return WIFEXITED(status) ? WEXITSTATUS(status) : SG_NOT_RUN;
    kill(-pid, SIGKILL);
    /* A process stuck on a dead file system may not even die. */
    reap(pid, SG_SEC, &status);
    return SG_TIMED_OUT;
}

int sg_spawn(struct slurmguard *guard, const struct sg_command *command, const char **output,
             struct sg_error *error)
{
    if (!sg_pool_is_whole(guard, error))
        return SG_NOT_RUN;

    /* Files, not pipes: neither a talkative program nor a daemon that it leaves can hold us up. */
    int out = memfd_create("stdout", MFD_CLOEXEC), err = memfd_create("stderr", MFD_CLOEXEC);
    pid_t parent = getpid();
    pid_t pid = out >= 0 && err >= 0 && access(command->argv[0], X_OK) == 0 ? fork() : -1;
    int status = SG_NOT_RUN;

    if (pid == 0)
        become(command, parent, out, err);
    if (pid < 0)
        sg_explain(error, "cannot run %s: %s", command->argv[0], strerror(errno));
    else if ((status = supervise(pid, command->timeout)) != 0)
        sg_explain_status(guard, command, status, err, error);
    if (output)
        *output = pid < 0 ? "" : read_back(guard, out, SG_OUTPUT_MAX);
    if (out >= 0)
        close(out);
    if (err >= 0)
        close(err);
    return status;
}

bool sg_is_program(const char *path, struct sg_error *error)
{
    struct stat file;

    if (stat(path, &file) < 0)
        return sg_fail(error, "cannot find %s: %s", path, strerror(errno));
    return (S_ISREG(file.st_mode) && file.st_mode & 0111) ||
           sg_fail(error, "%s is not executable", path);
}
