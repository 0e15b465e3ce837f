#include "runner/updates.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#define WORD_MAX 200

static bool is_word(const char *text, size_t length, const char *signs)
{
    for (size_t i = 0; i < length; i++)
        if (!isascii(text[i]) || (!isalnum(text[i]) && (i == 0 || !strchr(signs, text[i]))))
            return false;
    return length && length <= WORD_MAX;
}

bool sg_is_update(const char *word)
{
    const char *version = strchr(word, '=');

    return is_word(word, strcspn(word, "="), "+._-") &&
           (!version || is_word(version + 1, strlen(version + 1), "+._-:~^"));
}

bool sg_is_kernel_release(const char *word)
{
    size_t digits = strspn(word, "0123456789");

    return digits && word[digits] == '.' && isdigit((unsigned char)word[digits + 1]) &&
           !strchr(word, '=');
}

bool sg_is_reboot_cause(const char *word)
{
    return sg_starts_with(word, SG_NEED_PREFIX) || sg_starts_with(word, "order-");
}

/* FNV-1a. The NUL of each word counts, so that "a b" is not "ab". */
const char *sg_hash_words(struct slurmguard *guard, const struct sg_names *words)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    SG_EACH (word, words)
        for (size_t i = 0, length = strlen(*word); i <= length; i++)
            hash = (hash ^ (unsigned char)(*word)[i]) * UINT64_C(0x100000001b3);
    return sg_text(guard, "%010" PRIx64, (hash ^ hash << 40) >> 24);
}

bool sg_is_kernel_package(const char *name)
{
    return sg_starts_with(name, "linux-image-") || sg_starts_with(name, "kernel");
}

bool sg_is_own_package(const char *name)
{
    return sg_starts_with(name, "slurmguard") || sg_starts_with(name, "libslurmguard");
}

bool sg_is_guarded_package(struct slurmguard *guard, const struct sg_names *globs, const char *name)
{
    if (sg_is_own_package(name))
        return false;
    SG_EACH (glob, globs)
        if (fnmatch(sg_text(guard, "%.*s", (int)strcspn(*glob, ":"), *glob), name, 0) == 0)
            return true;
    return false;
}

bool sg_means(struct slurmguard *guard, const char *given, const char *update)
{
    const char *epoch = strchr(update, ':');
    const char *shorter =
        epoch ? sg_text(guard, "%.*s=%s", (int)strcspn(update, "="), update, epoch + 1) : update;
    const char *start = sg_text(guard, "%s%c", given, strchr(given, '=') ? '-' : '=');

    return sg_equal(given, update) || sg_equal(given, shorter) || sg_starts_with(update, start) ||
           sg_starts_with(shorter, start);
}

static struct sg_names replace(struct slurmguard *guard, const struct sg_names *words,
                               const char *from, const char *to)
{
    struct sg_names replaced = {0};

    SG_EACH (word, words) {
        struct sg_names parts = sg_split(guard, *word, from);

        sg_names_add(guard, &replaced, sg_join(guard, &parts, to));
    }
    return replaced;
}

struct sg_names sg_updates_in(struct slurmguard *guard, const struct sg_marker *marker)
{
    return replace(guard, &marker->updates, " ", "=");
}

struct sg_names sg_for_marker(struct slurmguard *guard, const struct sg_names *updates)
{
    return replace(guard, updates, "=", " ");
}

/* A rejection may name a version more briefly than its trial does. */
static bool has_longer_form(struct slurmguard *guard, const struct sg_names *all, const char *one)
{
    SG_EACH (other, all)
        if (strchr(one, '=') && !sg_equal(one, *other) && sg_means(guard, one, *other))
            return true;
    return false;
}

struct sg_names sg_find_meant(struct slurmguard *guard, const struct sg_markers *markers,
                              const char *given, bool has_passed)
{
    struct sg_names all = {0}, meant = {0};

    SG_EACH (marker, markers) {
        struct sg_names updates = sg_updates_in(guard, marker);

        if ((marker->kind != SG_TRIAL_MARKER && marker->state != SG_MARKED_REJECTED) ||
            marker->state == SG_UNMARKED ||
            has_passed !=
                (marker->state == SG_MARKED_PASSED || marker->state == SG_MARKED_ACCEPTED))
            continue;
        SG_EACH (update, &updates)
            if (sg_means(guard, given, *update))
                sg_names_add(guard, &all, *update);
    }
    SG_EACH (update, &all)
        if (!has_longer_form(guard, &all, *update))
            sg_names_add(guard, &meant, *update);
    return meant;
}
