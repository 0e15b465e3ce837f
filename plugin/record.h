/*
 * The step table, as the plugin writes it and the library reads it.
 *
 * The table is an array of records. A record is live while a process holds a write lock on its
 * bytes; what it contains only describes the step. Every later format keeps that rule, so any
 * release can tell that a step is running, whichever plugin recorded it.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define SG_TABLE_NAME "steps"
#define SG_TABLE_MAX_RECORDS 65536

#define SG_RECORD_MAGIC 0x52534753U /* "SGSR" */
#define SG_RECORD_FORMAT 1U

struct sg_record {
    uint32_t magic;
    uint32_t format;
    uint32_t checksum; /* of all that follows it */
    uint32_t job_id;
    uint32_t step_id;
    uint32_t uid;
    int64_t started; /* seconds since the epoch */
    char name[224];  /* the user's bytes, cut to fit, ending in NUL */
};

#define SG_RECORD_SIZE ((off_t)sizeof(struct sg_record))

_Static_assert(sizeof(struct sg_record) == 256, "the record's layout is a stored format");

/* FNV-1a. It catches damage and a record read while it was being written. */
static inline uint32_t sg_record_checksum(const struct sg_record *record)
{
    const unsigned char *bytes = (const unsigned char *)record;
    uint32_t hash = 2166136261U;

    for (size_t i = offsetof(struct sg_record, job_id); i < sizeof(*record); i++)
        hash = (hash ^ bytes[i]) * 16777619U;
    return hash;
}
