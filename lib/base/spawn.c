#include "base/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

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

static bool reap(pid_t pid, sg_usec patience, int *status)
{
    struct pollfd ended = {.fd = sg_process_watch(pid), .events = POLLIN};
    sg_usec deadline = sg_now() + patience;
    pid_t reaped;

    while ((reaped = waitpid(pid, status, WNOHANG)) == 0 && sg_now() < deadline)
        poll(&ended, 1, ended.fd < 0 ? 2 : (int)(sg_until(deadline) / SG_MSEC) + 1);
    if (ended.fd >= 0)
        close(ended.fd);
    return reaped == pid;
}

static void read_back(int fd, char *text, size_t size)
{
    ssize_t length = pread(fd, text, size - 1, 0);

    text[length > 0 ? length : 0] = '\0';
}

/* The first line mostly has the cause, and the last the consequence. */
static bool quote_complaint(int err, struct sg_error *error)
{
    char text[8192], *rest = NULL;

    read_back(err, text, sizeof(text));

    const char *first = strtok_r(text, "\n", &rest), *last = first;

    if (!first)
        return false;
    for (const char *line; (line = strtok_r(NULL, "\n", &rest));)
        last = line;
    if (sg_equal(first, last))
        sg_explain(error, "%.600s", first);
    else
        sg_explain(error, "%.300s; %.300s", first, last);
    return true;
}

static int supervise(const struct sg_command *command, pid_t pid, int err, struct sg_error *error)
{
    const char *name = sg_basename(command->argv[0]);
    int status = 0;

    if (!reap(pid, command->patience, &status)) {
        kill(-pid, SIGKILL);
        /* A process stuck on a dead file system may not even die. */
        reap(pid, SG_SEC, &status);
        if (!quote_complaint(err, error))
            sg_explain(error, "%s", name);
        sg_explain(error, "%s: no answer within %d s", error->text,
                   (int)(command->patience / SG_SEC));
        return -1;
    }
    if (WIFSIGNALED(status)) {
        sg_explain(error, "%s was killed: %s", name, strsignal(WTERMSIG(status)));
        return -1;
    }
    if (WEXITSTATUS(status) != 0 && !quote_complaint(err, error))
        sg_explain(error, "%s ended with status %d", name, WEXITSTATUS(status));
    return WEXITSTATUS(status);
}

int sg_spawn(const struct sg_command *command, struct sg_error *error)
{
    /* Files, not pipes: neither a talkative program nor a daemon that it leaves can hold us up. */
    int out = memfd_create("stdout", MFD_CLOEXEC), err = memfd_create("stderr", MFD_CLOEXEC);
    pid_t parent = getpid();
    pid_t pid = out >= 0 && err >= 0 && access(command->argv[0], X_OK) == 0 ? fork() : -1;
    int status = -1;

    if (pid == 0)
        become(command, parent, out, err);
    if (pid < 0)
        sg_explain(error, "cannot run %s: %s", command->argv[0], strerror(errno));
    else
        status = supervise(command, pid, err, error);
    if (command->output)
        read_back(out, command->output, command->output_size);
    if (out >= 0)
        close(out);
    if (err >= 0)
        close(err);
    return status;
}
