#include "rollout/yielding/offer.h"

#include <ctype.h>
#include <signal.h>
#include <string.h>
#include <strings.h>

#define MARK "slurmguard:"
#define KEY "signal="
#define WORD_ENDS " \t\r\n,;.|\"')]}"

/* Of those that Slurm knows, the ones that can be caught and that mean nothing to job control. */
static const struct {
    const char *name;
    int number;
} signals[] = {{"USR1", SIGUSR1}, {"USR2", SIGUSR2}, {"TERM", SIGTERM}, {"INT", SIGINT},
               {"HUP", SIGHUP},   {"QUIT", SIGQUIT}, {"ABRT", SIGABRT}, {"ALRM", SIGALRM},
               {"URG", SIGURG},   {"XCPU", SIGXCPU}};

static struct sg_offer refuse(const char *error)
{
    return (struct sg_offer){.text = "", .error = error};
}

static struct sg_offer read_signal(struct slurmguard *guard, const char *word, bool is_for_batch)
{
    const char *name = strncasecmp(word, "SIG", strlen("SIG")) == 0 ? word + strlen("SIG") : word;
    struct sg_names known = {0};

    for (size_t i = 0; i < SG_COUNT(signals); i++) {
        if (strcasecmp(name, signals[i].name) == 0 ||
            sg_equal(word, sg_text(guard, "%d", signals[i].number)))
            return (struct sg_offer){
                signals[i].number, is_for_batch,
                sg_text(guard, "%s%s", is_for_batch ? "B:" : "", signals[i].name), ""};
        sg_names_add(guard, &known, signals[i].name);
    }
    if (strchr(word, '@'))
        return refuse("an offer takes no time after \"@\"");
    return refuse(sg_text(guard, "\"%s\" is none of the signals %s", sg_short_line(guard, word),
                          sg_enumerate(guard, &known)));
}

/* `text` follows the mark. */
static struct sg_offer read_one(struct slurmguard *guard, const char *text)
{
    const char *word = sg_text(guard, "%.*s", (int)strcspn(text, WORD_ENDS), text);

    if (!sg_starts_with(word, KEY))
        return refuse(sg_text(guard, "expected " MARK KEY "[B:]SIG, not \"" MARK "%s\"",
                              sg_short_line(guard, word)));
    word += strlen(KEY);

    bool is_for_batch = strncasecmp(word, "B:", strlen("B:")) == 0;

    return read_signal(guard, is_for_batch ? word + strlen("B:") : word, is_for_batch);
}

static struct sg_offer read_comment(struct slurmguard *guard, const char *comment)
{
    struct sg_offer offer = refuse("");

    for (const char *at = comment; (at = strstr(at, MARK)); at++) {
        if (at > comment && isalnum((unsigned char)at[-1]))
            continue;

        struct sg_offer next = read_one(guard, at + strlen(MARK));

        if (!next.signal)
            return next;
        if (offer.signal && !sg_equal(offer.text, next.text))
            return refuse("the comment has two offers that differ");
        offer = next;
    }
    return offer;
}

struct sg_offer sg_offer_of(struct slurmguard *guard, const struct sg_job *job)
{
    struct sg_offer offer = read_comment(guard, job->comment);

    if (!offer.signal)
        return offer;
    if (offer.is_for_batch && !job->has_script)
        return refuse("\"B:\" signals the batch script, and the job has none");
    if (job->is_heterogeneous)
        return refuse("a signal would reach every part of a heterogeneous job");
    return job->is_from_scrontab ? refuse("a signal would disable the job's entry in scrontab")
                                 : offer;
}
