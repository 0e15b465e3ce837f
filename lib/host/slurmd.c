#include "host/slurmd.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"
#include "host/controller.h"
#include "host/units.h"

#define CONFIGLESS_CONF "/run/slurm/conf/slurm.conf"

struct words {
    const char *at, *end;
};

static const char *next_word(struct words *words)
{
    const char *word = words->at, *end = memchr(word, '\0', (size_t)(words->end - word));

    if (!end)
        return NULL;
    words->at = end + 1;
    return word;
}

static const char *option_value(const char *attached, struct words *words)
{
    const char *value = *attached ? attached : next_word(words);

    return value ? value : "";
}

/* getopt() keeps its place in globals, which a library must leave to its caller. */
static void parse_letters(const char *letter, struct words *words, struct sg_slurmd *slurmd)
{
    for (; *letter && !strchr("dfLnN", *letter); letter++) {
        slurmd->cleans |= *letter == 'c';
        slurmd->reports_reboot |= *letter == 'b';
        slurmd->dynamic |= *letter == 'Z' || *letter == 'F';
        if (*letter == 'F')
            return; /* the rest is a feature's name */
    }
    if (!*letter)
        return;

    const char *value = option_value(letter + 1, words);

    if (*letter == 'd')
        SG_COPY(slurmd->stepd, value);
    else if (*letter == 'f')
        SG_COPY(slurmd->address.conf, value);
    else if (*letter == 'N')
        SG_COPY(slurmd->address.node, value);
}

void sg_slurmd_parse(const char *arguments, size_t arguments_size, const char *environment,
                     size_t environment_size, struct sg_slurmd *slurmd)
{
    struct words words = {environment, environment + environment_size};
    bool configless = false;

    for (const char *word; (word = next_word(&words));) {
        if (sg_starts_with(word, "SLURM_CONF="))
            SG_COPY(slurmd->address.conf, strchr(word, '=') + 1);
        else if (sg_starts_with(word, "LD_LIBRARY_PATH="))
            SG_COPY(slurmd->address.library_path, strchr(word, '=') + 1);
    }
    words = (struct words){arguments, arguments + arguments_size};
    next_word(&words);
    for (const char *word; (word = next_word(&words));) {
        configless |= sg_starts_with(word, "--conf-server");
        slurmd->notifies_systemd |= sg_equal(word, "--systemd");
        if (word[0] == '-' && word[1] != '-')
            parse_letters(word + 1, &words, slurmd);
    }
    if (configless)
        SG_COPY(slurmd->address.conf, CONFIGLESS_CONF);
}

static bool read_process(struct sg_slurmd *slurmd, struct sg_error *error)
{
    char arguments[16384], environment[65536];
    ssize_t arguments_size = sg_process_file(slurmd->pid, "cmdline", arguments, sizeof(arguments));
    ssize_t environment_size =
        sg_process_file(slurmd->pid, "environ", environment, sizeof(environment));

    if (arguments_size < 0 || environment_size < 0)
        return sg_fail(error, "cannot read /proc/%d: %s", slurmd->pid, strerror(errno));
    sg_slurmd_parse(arguments, (size_t)arguments_size, environment, (size_t)environment_size,
                    slurmd);
    return true;
}

bool sg_slurmd_describe(struct slurmguard *guard, const char *unit, struct sg_slurmd *slurmd,
                        struct sg_site *site, struct sg_error *error)
{
    struct sg_daemons running;

    *slurmd = (struct sg_slurmd){0};
    if (!sg_running_slurmds(guard, &running, error) && unit)
        return false;
    for (size_t i = 0; i < running.units.count; i++)
        if (!unit || sg_equal(unit, running.units.at[i]))
            slurmd->pid = running.pid[i];
    if (unit && !slurmd->pid)
        return sg_fail(error, "%s runs no slurmd", unit);
    if ((slurmd->pid && !read_process(slurmd, error)) ||
        !sg_ask_site(guard, &slurmd->address, site, error))
        return false;

    /* A dynamic node that no line names goes by its whole host name. */
    if (!*site->node && slurmd->dynamic)
        gethostname(site->node, sizeof(site->node) - 1);
    SG_COPY(slurmd->address.node, site->node);
    /* Without a file libslurm fetched a copy, which went with that process. */
    if (!sg_starts_with(site->conf, "/proc/"))
        SG_COPY(slurmd->address.conf, site->conf);
    return true;
}

unsigned sg_slurm_release(const char *version)
{
    uint64_t year, month;

    version += strcspn(version, "0123456789");
    if (!sg_take_number(&version, 99, &year) || *version++ != '.' ||
        !sg_take_number(&version, 99, &month))
        return 0;
    return (unsigned)(year * 100 + month);
}
