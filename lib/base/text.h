/* Bounded strings, lists of unit names, and making other people's bytes safe to show. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SG_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SG_PRINTF(string, first) __attribute__((format(printf, string, first)))

#define SG_NAME_MAX 256  /* a unit's or a node's name; systemd's own limit */
#define SG_TEXT_MAX 1024 /* a message */
#define SG_NAMES_MAX 32

/* These return false if the text had to be cut. */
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

struct sg_names {
    size_t count;
    char at[SG_NAMES_MAX][SG_NAME_MAX];
};

bool sg_names_has(const struct sg_names *names, const char *name);
/* Adds a name unless it is there. False if it does not fit. */
bool sg_names_add(struct sg_names *names, const char *name);

/* Turns "munge" or "munge.service" into the latter. False if it cannot be a service's name. */
bool sg_service_name(const char *given, char name[SG_NAME_MAX]);
/* slurmd.service, slurmd-*.service and slurmd@*.service. */
bool sg_is_slurmd_name(const char *unit);

/* A unit as messages name it: printf(SG_UNIT_FORMAT, SG_UNIT_LABEL(unit)). */
#define SG_UNIT_FORMAT "%.*s"
#define SG_UNIT_LABEL(unit) sg_label_length(unit), (unit)
int sg_label_length(const char *unit);

/* "2026-03-01 22:00 CET" */
#define SG_DATE_MAX 48
const char *sg_date(int64_t time, char text[SG_DATE_MAX]);
