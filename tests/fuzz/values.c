/* Durations, windows, offers to yield, and the masking of other people's text. */
#include "fuzz.h"

#include <inttypes.h>

#include "base/text.h"
#include "config/duration.h"
#include "config/window.h"
#include "rollout/yielding/offer.h"

static void read_duration(const char *text)
{
    sg_usec first, second;
    char plain[32];

    if (!sg_duration_parse(text, &first))
        return;
    SG_FORMAT(plain, "%" PRIu64 "us", first);

    bool parsed = sg_duration_parse(plain, &second);

    assert(parsed && first == second && first <= 36525 * SG_DAY);
}

/* One that never opened would leave slurmd stale for good. */
static void read_window(const char *text)
{
    struct sg_window window;
    size_t shut = 0;

    if (!sg_window_parse(text, &window))
        return;
    while (shut < sizeof(window.closed) && window.closed[shut] == 0xff)
        shut++;
    assert(shut < sizeof(window.closed));
}

/* RFC 3629, less the control characters. */
static bool is_printable_utf8(const unsigned char *at)
{
    static const uint32_t least[] = {0x20, 0xa0, 0x800, 0x10000};

    while (*at) {
        unsigned more = *at < 0x80 ? 0 : *at < 0xe0 ? 1 : *at < 0xf0 ? 2 : 3;
        uint32_t code = *at & (more ? 0x3fU >> more : 0x7fU);

        if ((*at & 0xc0) == 0x80 || *at++ > 0xf4)
            return false;
        for (unsigned i = 0; i < more; i++, at++) {
            if ((*at & 0xc0) != 0x80)
                return false;
            code = code << 6 | (*at & 0x3fU);
        }
        if (code < least[more] || code == 0x7f || code > 0x10ffff || code >> 11 == 0xd800 >> 11)
            return false;
        if (code == 0x61c || code >> 1 == 0x200e >> 1 || code - 0x2028 < 7 || code - 0x2066 < 4)
            return false;
    }
    return true;
}

static void make_line(const char *text)
{
    char *line = as_text((const uint8_t *)text, strlen(text));

    sg_make_line(line);
    assert(is_printable_utf8((unsigned char *)line) && strlen(line) == strlen(text));
    assert(sg_equal(line, text) || !is_printable_utf8((const unsigned char *)text));
    free(line);
}

/* Any user writes the comment, and root reads it. */
static void read_offer(const char *text)
{
    struct slurmguard guard = {0};
    struct sg_offer offer =
        sg_offer_of(&guard, &(struct sg_job){.comment = text, .has_script = true});

    assert(offer.signal ? strstr(text, "slurmguard:signal=") && !*offer.error : !*offer.text);
    assert(is_printable_utf8((const unsigned char *)offer.error));
    sg_pool_rewind(&guard.pool, (struct sg_pool){0});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = as_text(data, size);

    read_duration(text);
    read_window(text);
    read_offer(text);
    make_line(text);
    free(text);
    return 0;
}
