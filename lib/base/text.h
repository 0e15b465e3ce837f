/* Small helpers for strings, and making other people's bytes safe to show. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SG_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SG_PRINTF(string, first) __attribute__((format(printf, string, first)))

#define SG_TEXT_MAX 1024 /* a message */

/* For text whose length has a known bound. These return false if it had to be cut. */
bool sg_format(char *out, size_t size, const char *format, ...) SG_PRINTF(3, 4);
bool sg_append(char *out, size_t size, const char *format, ...) SG_PRINTF(3, 4);
#define SG_FORMAT(array, ...) sg_format(array, sizeof(array), __VA_ARGS__)
#define SG_APPEND(array, ...) sg_append(array, sizeof(array), __VA_ARGS__)
#define SG_COPY(array, text) SG_FORMAT(array, "%s", text)

bool sg_equal(const char *a, const char *b);
bool sg_starts_with(const char *text, const char *prefix);
bool sg_ends_with(const char *text, const char *suffix);
const char *sg_basename(const char *path);
/* The line from that column on, counted from 0 and set apart by spaces; "" if it has fewer. */
char *sg_column(const char *line, unsigned index);

/* Reads decimal digits at `*cursor` and moves past them. False if there are none, or over `max`. */
bool sg_take_number(const char **cursor, uint64_t max, uint64_t *number);

/* Replaces with '?' each byte that is not valid UTF-8. */
void sg_make_utf8(char *text);
/* Likewise control characters, so that the text is one harmless line. */
void sg_make_line(char *text);

/* "2026-03-01 22:00 CET" */
#define SG_DATE_MAX 48
const char *sg_date(int64_t time, char text[SG_DATE_MAX]);
