/* request and cancel for many nodes, and poll. */
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli.h"

#define CLEAR_LINE "\r\033[K"

static bool names_no_more(const struct arguments *arguments)
{
    if (arguments->task)
        fputs("slurmguard: an order takes no task, since the controller must not carry commands; "
              "request the task on each node\n",
              stderr);
    else if (arguments->words[0])
        fputs("slurmguard: an order takes no names of packages or units, since the controller must "
              "not choose software; request those on each node\n",
              stderr);
    else if (arguments->flags & SLURMGUARD_IF_STALE)
        fputs("slurmguard: --if-stale does not go with an order\n", stderr);
    else
        return true;
    return false;
}

/* Each line takes the place of the last, so it must not wrap. */
static void show_progress(void *data, int priority, const char *text)
{
    struct winsize size = {0};

    (void)data;
    (void)priority;
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    printf(CLEAR_LINE "%.*s", size.ws_col ? size.ws_col - 1 : 79, text);
    fflush(stdout);
}

int give_order(struct slurmguard *guard, const struct arguments *arguments)
{
    if (!names_no_more(arguments))
        return SLURMGUARD_INVALID;

    enum slurmguard_result result =
        slurmguard_request_nodes(guard, arguments->nodes, arguments->partition, arguments->flags,
                                 find_administrator(), arguments->by, arguments->soak);
    bool is_terminal = isatty(STDOUT_FILENO);

    conclude(guard, (int)result);
    if (result != SLURMGUARD_OK || !arguments->waits)
        return (int)result;
    slurmguard_listen(guard, is_terminal ? show_progress : NULL, NULL);
    result = slurmguard_wait(guard, arguments->duration);
    if (is_terminal) {
        fputs(CLEAR_LINE, stdout);
        fflush(stdout);
    }
    return conclude(guard, (int)result);
}

int withdraw_order(struct slurmguard *guard, const struct arguments *arguments)
{
    if (!names_no_more(arguments))
        return SLURMGUARD_INVALID;
    return conclude(guard, (int)slurmguard_cancel_nodes(guard, arguments->nodes,
                                                        arguments->partition, arguments->flags));
}

int do_poll(struct slurmguard *guard, const struct arguments *arguments)
{
    (void)arguments;
    return conclude(guard, (int)slurmguard_poll(guard));
}
