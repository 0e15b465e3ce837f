/* Structures as one line of JSON: the stored files, and the helper's answers. */
#pragma once

#include "base/names.h"

enum sg_type {
    SG_BOOL,
    SG_NUMBER, /* 64 bits, not negative */
    SG_STRING, /* const char *; NULL is written as "" */
    SG_WORD,   /* an enumeration, as one of `words` */
    SG_NAMES,  /* struct sg_names */
    SG_LIST,   /* a list of structures of `items` */
    /*
     * Likewise, for many thousands: one string with a line for each, and tabs between the members.
     * These must be flags, numbers or strings. A string arrives as one harmless line.
     */
    SG_ROWS,
};

struct sg_member {
    const char *key;
    enum sg_type type;
    size_t offset;
    const char *const *words; /* ends with NULL */
    const struct sg_schema *items;
};

struct sg_schema {
    int format;
    size_t size;
    const struct sg_member *members; /* ends with one that has no key */
};

// clang-format off
#define SG_MEMBER_AS(key, owner, type, member) {key, type, offsetof(struct owner, member), NULL, NULL}
#define SG_MEMBER(owner, type, member) SG_MEMBER_AS(#member, owner, type, member)
#define SG_WORD_MEMBER(owner, member, words) {#member, SG_WORD, offsetof(struct owner, member), words, NULL}
#define SG_LIST_MEMBER(owner, member, items) {#member, SG_LIST, offsetof(struct owner, member), NULL, items}
#define SG_ROWS_MEMBER(owner, member, items) {#member, SG_ROWS, offsetof(struct owner, member), NULL, items}
#define SG_SCHEMA(format, owner, ...) \
    {format, sizeof(struct owner), (const struct sg_member[]){__VA_ARGS__, {0}}}
// clang-format on

/* "" if memory ran out. */
const char *sg_encode(struct slurmguard *guard, const struct sg_schema *schema, const void *object);

/*
 * Members that the text lacks are zero or ""; keys that the schema lacks are ignored. False, with
 * every member so, if the text is NULL, damaged or of another format.
 */
bool sg_decode(struct slurmguard *guard, const struct sg_schema *schema, const char *json,
               void *object);
