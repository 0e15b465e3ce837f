#include "slurm/slurmd.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "slurm/controller.h"
#include "systemd/daemons.h"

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
        slurmd->is_dynamic |= *letter == 'Z';
        slurmd->is_assigned |= *letter == 'F';
        if (*letter == 'F')
            return; /* the rest is a feature's name */
    }
    if (!*letter)
        return;

    const char *value = option_value(letter + 1, words);

    if (*letter == 'd')
        slurmd->stepd = value;
    else if (*letter == 'f')
        slurmd->address.conf = value;
    else if (*letter == 'N')
        slurmd->address.node = value;
}

void sg_slurmd_parse(const char *arguments, size_t arguments_size, const char *environment,
                     size_t environment_size, struct sg_slurmd *slurmd)
{
    struct words words = {environment, environment + environment_size};
    bool configless = false;

    for (const char *word; (word = next_word(&words));) {
        if (sg_starts_with(word, "SLURM_CONF="))
            slurmd->address.conf = strchr(word, '=') + 1;
        else if (sg_starts_with(word, "LD_LIBRARY_PATH="))
            slurmd->address.library_path = strchr(word, '=') + 1;
    }
    words = (struct words){arguments, arguments + arguments_size};
    next_word(&words);
    for (const char *word; (word = next_word(&words));) {
        configless |= sg_starts_with(word, "--conf-server");
        slurmd->notifies_systemd |= sg_equal(word, "--systemd");
        if (sg_equal(word, "--conf") || sg_starts_with(word, "--conf="))
            slurmd->dynamic_conf = option_value(word[6] ? word + 7 : "", &words);
        else if (word[0] == '-' && word[1] != '-')
            parse_letters(word + 1, &words, slurmd);
    }
    if (configless)
        slurmd->address.conf = CONFIGLESS_CONF;
}

bool sg_slurmd_read_process(struct slurmguard *guard, struct sg_slurmd *slurmd,
                            struct sg_error *error)
{
    size_t arguments_size, environment_size;
    const char *arguments =
        sg_file_load(guard, sg_text(guard, "/proc/%d/cmdline", slurmd->pid), &arguments_size);
    const char *environment =
        sg_file_load(guard, sg_text(guard, "/proc/%d/environ", slurmd->pid), &environment_size);

    if (!arguments || !environment)
        return sg_fail(error, "cannot read /proc/%d: %s", slurmd->pid, strerror(errno));
    sg_slurmd_parse(arguments, arguments_size, environment, environment_size, slurmd);
    return true;
}

void sg_slurmd_clear(struct slurmguard *guard, struct sg_slurmd *slurmd)
{
    *slurmd =
        (struct sg_slurmd){.unit = "", .address = SG_NO_ADDRESS, .stepd = "", .dynamic_conf = ""};
    sg_decode(guard, &sg_site_schema, NULL, &slurmd->site);
    sg_decode(guard, &sg_node_schema, NULL, &slurmd->node);
}

static bool describe(struct slurmguard *guard, const char *unit, struct sg_slurmd *slurmd,
                     struct sg_error *error)
{
    struct sg_site *site = &slurmd->site;
    char host[HOST_NAME_MAX + 1] = "";
    struct sg_daemons running;

    sg_slurmd_clear(guard, slurmd);
    if (!sg_running_slurmds(guard, &running, error) && unit)
        return false;
    SG_EACH (one, &running) {
        if (!unit || sg_equal(unit, one->unit)) {
            slurmd->unit = one->unit;
            slurmd->pid = one->pid;
        }
    }
    if (unit && !slurmd->pid)
        return sg_fail(error, "no slurmd process runs in the unit %s", unit);
    if ((slurmd->pid && !sg_slurmd_read_process(guard, slurmd, error)) ||
        sg_ask(guard, &slurmd->address, SG_READ_SITE, NULL, site, error) != SG_ANSWER_DONE)
        return false;

    /* A dynamic node that no line names goes by its whole host name. */
    if (!*site->node && (slurmd->is_dynamic || slurmd->is_assigned) &&
        gethostname(host, sizeof(host) - 1) == 0)
        site->node = sg_copy(guard, host);
    slurmd->address.node = site->node;
    /* Without a file libslurm fetched a copy, which went with that process. */
    if (!sg_starts_with(site->conf, "/proc/"))
        slurmd->address.conf = site->conf;
    return true;
}

struct sg_description {
    struct sg_slurmd slurmd;
    struct sg_error fault;
    bool is_whole;
};

bool sg_slurmd_describe(struct slurmguard *guard, const char *unit, struct sg_slurmd *slurmd,
                        struct sg_error *error)
{
    const struct sg_description *known = guard->view.slurmd;

    if (!known || (unit && !sg_equal(unit, known->slurmd.unit))) {
        struct sg_description *fresh = sg_allocate(guard, sizeof(*fresh));

        if (!fresh) {
            sg_slurmd_clear(guard, slurmd);
            return sg_pool_is_whole(guard, error);
        }
        fresh->is_whole = describe(guard, unit, &fresh->slurmd, &fresh->fault);
        known = fresh;
        if (!unit || fresh->slurmd.pid)
            guard->view.slurmd = fresh;
    }
    *slurmd = known->slurmd;
    return known->is_whole || sg_fail(error, "%s", known->fault.text);
}

bool sg_slurmd_locate(struct slurmguard *guard, struct sg_slurmd *slurmd, struct sg_error *error)
{
    if (!*slurmd->address.node)
        return sg_fail(error, "%s defines no node for this host", slurmd->site.conf);
    if (!sg_ask_node(guard, &slurmd->address, &slurmd->node, error))
        return false;
    slurmd->address.node = slurmd->node.name;
    slurmd->address.host = slurmd->node.host;
    slurmd->address.port = slurmd->node.port;
    return true;
}

bool sg_find_own_node(struct slurmguard *guard, struct sg_slurmd *slurmd)
{
    return sg_slurmd_describe(guard, NULL, slurmd, NULL) && *slurmd->address.node &&
           (!slurmd->is_assigned || sg_slurmd_locate(guard, slurmd, NULL));
}

const struct sg_address *sg_address_for_commands(struct slurmguard *guard)
{
    struct sg_slurmd *slurmd = sg_allocate(guard, sizeof(*slurmd));
    struct sg_daemons running;

    if (!slurmd || secure_getenv("SLURM_CONF") || secure_getenv("SLURM_CONF_SERVER") ||
        geteuid() != 0 || !sg_running_slurmds(guard, &running, NULL) || running.count == 0)
        return NULL;
    sg_slurmd_clear(guard, slurmd);
    slurmd->pid = running.at[0].pid;
    return sg_slurmd_read_process(guard, slurmd, NULL) && *slurmd->address.conf ? &slurmd->address
                                                                                : NULL;
}

/* If we cannot hear this slurmd we could not verify the next, and the fence would stay. */
bool sg_slurmd_reach(struct slurmguard *guard, struct sg_slurmd *slurmd, struct sg_error *error)
{
    struct sg_slurmd_reply reply;
    struct sg_error cause;

    if (!sg_slurmd_locate(guard, slurmd, error))
        return false;
    if (sg_ask(guard, &slurmd->address, SG_PING_SLURMD, &slurmd->address, &reply, &cause) !=
        SG_ANSWER_DONE)
        return sg_fail(error, "%s; check PID %d, and if it hangs, run: slurmguard restart --force",
                       cause.text, slurmd->pid);
    if (reply.pid != (uint64_t)slurmd->pid)
        return sg_fail(error, "another slurmd than PID %d answers for node %s", slurmd->pid,
                       slurmd->address.node);
    slurmd->release = sg_slurm_release(reply.version);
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
