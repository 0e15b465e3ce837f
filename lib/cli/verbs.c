/* The verbs that are one library call and one line. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "cli.h"

void print_line(void *data, int priority, const char *text)
{
    FILE *stream = priority <= LOG_WARNING ? stderr : stdout;

    (void)data;
    fprintf(stream, "slurmguard: %s\n", text);
    fflush(stream);
}

int conclude(struct slurmguard *guard, int status)
{
    if (*slurmguard_message(guard))
        print_line(NULL, status <= SLURMGUARD_REFUSED ? LOG_INFO : LOG_ERR,
                   slurmguard_message(guard));
    return status;
}

int do_check(struct slurmguard *guard, const struct arguments *arguments)
{
    enum slurmguard_verdict verdict = slurmguard_check(guard);

    (void)arguments;
    if (verdict == SLURMGUARD_UNKNOWN)
        return conclude(guard, (int)verdict);
    printf("%s: %s\n", slurmguard_verdict_name(verdict), slurmguard_message(guard));
    return (int)verdict;
}

int do_restart(struct slurmguard *guard, const struct arguments *arguments)
{
    return conclude(guard, (int)slurmguard_restart(guard, arguments->words[0], arguments->flags));
}

int do_reload(struct slurmguard *guard, const struct arguments *arguments)
{
    return conclude(guard, (int)slurmguard_reload(guard, arguments->words[0], arguments->flags));
}

static enum slurmguard_result file_request(struct slurmguard *guard,
                                           const struct arguments *arguments)
{
    if (arguments->task)
        return slurmguard_request_task(guard, arguments->task,
                                       (const char *const *)arguments->words);
    if (arguments->subject == 'p')
        return slurmguard_request_packages(guard, (const char *const *)arguments->words);
    return arguments->subject == 'r'
               ? slurmguard_request_reboot(guard)
               : slurmguard_request(guard, arguments->words[0], arguments->flags);
}

int do_request(struct slurmguard *guard, const struct arguments *arguments)
{
    if (arguments->waits && !arguments->duration && !arguments->task && arguments->subject != 'p' &&
        arguments->words[0] && isdigit((unsigned char)*arguments->words[0]) &&
        !strchr(arguments->words[0], '.')) {
        fputs("slurmguard: write the time as in --wait=10m, or a unit with its .service\n", stderr);
        return SLURMGUARD_INVALID;
    }
    /* With nothing filed yet, this only checks the time. */
    if (arguments->waits && slurmguard_wait(guard, arguments->duration) == SLURMGUARD_INVALID)
        return conclude(guard, SLURMGUARD_INVALID);
    if (selects_nodes(arguments))
        return give_order(guard, arguments);

    int status = conclude(guard, (int)file_request(guard, arguments));

    if (status != SLURMGUARD_OK || !arguments->waits)
        return status;
    if (!isatty(STDOUT_FILENO))
        slurmguard_listen(guard, NULL, NULL);
    return conclude(guard, (int)slurmguard_wait(guard, arguments->duration));
}

int do_cancel(struct slurmguard *guard, const struct arguments *arguments)
{
    if (selects_nodes(arguments))
        return withdraw_order(guard, arguments);
    switch (arguments->subject) {
    case 't':
        return conclude(guard, (int)slurmguard_cancel_task(guard, arguments->task));
    case 'r':
        return conclude(guard, (int)slurmguard_cancel_reboot(guard));
    case 'p':
        return conclude(guard, (int)slurmguard_cancel_packages(guard));
    default:
        return conclude(guard, (int)slurmguard_cancel(guard, arguments->words[0]));
    }
}

const char *find_administrator(void)
{
    const char *who = getenv("SUDO_USER");

    return who ? who : getlogin();
}

int do_hold(struct slurmguard *guard, const struct arguments *arguments)
{
    const char *who = find_administrator();
    char reason[4096] = "";

    for (char **word = arguments->words; *word; word++) {
        size_t used = strlen(reason);

        snprintf(reason + used, sizeof(reason) - used, "%s%s", used ? " " : "", *word);
    }
    if (selects_nodes(arguments))
        return conclude(guard,
                        (int)slurmguard_hold_nodes(guard, arguments->nodes, arguments->partition,
                                                   who, reason, arguments->duration));
    return conclude(guard, (int)slurmguard_hold(guard, who, reason, arguments->duration));
}

int do_release(struct slurmguard *guard, const struct arguments *arguments)
{
    if (selects_nodes(arguments))
        return conclude(
            guard, (int)slurmguard_release_nodes(guard, arguments->nodes, arguments->partition));
    return conclude(guard, (int)slurmguard_release(guard));
}

int do_reject(struct slurmguard *guard, const struct arguments *arguments)
{
    return conclude(guard, (int)slurmguard_reject(guard, arguments->words[0]));
}

int do_accept(struct slurmguard *guard, const struct arguments *arguments)
{
    return conclude(guard, (int)slurmguard_accept(guard, arguments->words[0]));
}

int do_run(struct slurmguard *guard, const struct arguments *arguments)
{
    (void)arguments;
    /* Under systemd the journal has all of it already. */
    if (getenv("JOURNAL_STREAM") && !isatty(STDERR_FILENO))
        slurmguard_listen(guard, NULL, NULL);
    return conclude(guard, (int)slurmguard_run(guard));
}

static void print_plain_line(void *data, int priority, const char *text)
{
    (void)data;
    (void)priority;
    puts(text);
}

int do_scan(struct slurmguard *guard, const struct arguments *arguments)
{
    if (arguments->flags & SLURMGUARD_DRY_RUN) {
        slurmguard_listen(guard, print_plain_line, NULL);
        return conclude(guard, (int)slurmguard_scan_dry_run(guard, arguments->config));
    }
    if (arguments->config) {
        fputs("slurmguard: --config goes only with --dry-run\n", stderr);
        return SLURMGUARD_INVALID;
    }
    return conclude(guard, (int)slurmguard_scan(guard));
}

int do_enable(struct slurmguard *guard, const struct arguments *arguments)
{
    return conclude(guard, (int)slurmguard_enable(guard, arguments->flags));
}

int do_disable(struct slurmguard *guard, const struct arguments *arguments)
{
    (void)arguments;
    return conclude(guard, (int)slurmguard_disable(guard));
}

int do_boot(struct slurmguard *guard, const struct arguments *arguments)
{
    (void)arguments;
    return conclude(guard, (int)slurmguard_boot(guard));
}

int do_apply(struct slurmguard *guard, const struct arguments *arguments)
{
    (void)arguments;
    return conclude(guard, (int)slurmguard_apply(guard));
}

int do_intercept(struct slurmguard *guard, const struct arguments *arguments)
{
    return conclude(guard, (int)slurmguard_intercept(guard, arguments->words[0]));
}

int do_intercept_apt(struct slurmguard *guard, const struct arguments *arguments)
{
    enum {
        STOP_APT = 10
    }; /* a broken program can exit 1 too */
    char *input = NULL;
    bool is_read = getdelim(&input, &(size_t){0}, '\0', stdin) > 0;
    enum slurmguard_result result = slurmguard_intercept_apt(guard, is_read ? input : "");

    (void)arguments;
    free(input);
    return conclude(guard, result == SLURMGUARD_REFUSED ? STOP_APT : (int)result);
}

int do_metrics(struct slurmguard *guard, const struct arguments *arguments)
{
    char *text = slurmguard_metrics(guard);

    (void)arguments;
    if (!text)
        return conclude(guard, SLURMGUARD_CANNOT_TELL);
    fputs(text, stdout);
    free(text);
    return SLURMGUARD_OK;
}
