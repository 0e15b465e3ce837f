#include "base/text.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <wchar.h>

SG_PRINTF(3, 0) static bool format_list(char *out, size_t size, const char *format, va_list list)
{
    int length = vsnprintf(out, size, format, list);

    return length >= 0 && (size_t)length < size;
}

bool sg_format(char *out, size_t size, const char *format, ...)
{
    va_list list;

    va_start(list, format);
    bool whole = format_list(out, size, format, list);
    va_end(list);
    return whole;
}

bool sg_append(char *out, size_t size, const char *format, ...)
{
    size_t used = strlen(out);
    va_list list;

    va_start(list, format);
    bool whole = format_list(out + used, size - used, format, list);
    va_end(list);
    return whole;
}

bool sg_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

bool sg_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool sg_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);

    return length >= tail && sg_equal(text + length - tail, suffix);
}

const char *sg_basename(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

char *sg_column(const char *line, unsigned index)
{
    for (; index > 0; index--) {
        line += strcspn(line, " ");
        line += strspn(line, " ");
    }
    return (char *)line;
}

bool sg_take_number(const char **cursor, uint64_t max, uint64_t *number)
{
    const char *at = *cursor;
    uint64_t value = 0;

    for (; *at >= '0' && *at <= '9'; at++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, (uint64_t)(*at - '0'), &value))
            return false;
    if (at == *cursor || value > max)
        return false;
    *cursor = at;
    *number = value;
    return true;
}

static void mask(char *text, bool controls_too)
{
    /* Most text is plain ASCII, and loading a locale costs more than `check` may. */
    while (*text >= ' ' && *text <= '~')
        text++;
    if (!*text)
        return;

    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t before = uselocale(utf8);

    for (char *end = text + strlen(text); text < end;) {
        wchar_t c = 0;
        size_t length = mbrtowc(&c, text, (size_t)(end - text), &(mbstate_t){0});
        bool valid = length <= 4 && c <= 0x10ffff;
        /* Unicode's line ends and bidirectional controls rearrange the text around them. */
        bool control = c < 0x20 || (c >= 0x7f && c < 0xa0) || c == 0x61c || c == 0x200e ||
                       c == 0x200f || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);

        if (!valid)
            length = 1;
        if (!valid || (controls_too && control))
            memset(text, '?', length);
        text += length;
    }
    uselocale(before);
    if (utf8)
        freelocale(utf8);
}

void sg_make_utf8(char *text)
{
    mask(text, false);
}

void sg_make_line(char *text)
{
    mask(text, true);
}

const char *sg_date(int64_t time, char text[SG_DATE_MAX])
{
    struct tm local;

    tzset();
    if (!localtime_r(&(time_t){time}, &local) ||
        !strftime(text, SG_DATE_MAX, "%Y-%m-%d %H:%M %Z", &local))
        text[0] = '\0';
    return text;
}
