/* Flat structures to JSON and back, from a table of their members. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/text.h"

/* Raised only by a change that an earlier release would misread; new members need none. */
#define SG_STORED_FORMAT 1
#define SG_JSON_MAX 32768

enum sg_type {
    SG_BOOL,
    SG_NUMBER, /* 64 bits, not negative */
    SG_STRING, /* an array of char */
    SG_NAMES,  /* struct sg_names */
};

struct sg_member {
    const char *key;
    enum sg_type type;
    size_t offset, size;
};

struct sg_schema {
    size_t size;
    const struct sg_member *members; /* ends with one that has no key */
};

// clang-format off
#define SG_MEMBER(owner, type, member) \
    {#member, type, offsetof(struct owner, member), sizeof(((struct owner *)0)->member)}
#define SG_SCHEMA(owner, ...) {sizeof(struct owner), (const struct sg_member[]){__VA_ARGS__, {0}}}
// clang-format on

/* One line of JSON. False, with errno, if it does not fit or memory ran out. */
bool sg_encode(const struct sg_schema *schema, const void *object, char *json, size_t size);

/*
 * Members that the text lacks are zero; keys that the schema lacks are ignored. False, with the
 * object all zero, if the text is damaged or of another format.
 */
bool sg_decode(const struct sg_schema *schema, const char *json, void *object);
