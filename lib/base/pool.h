/*
 * Memory for one call or one step, freed all at once. Strings and lists in it have no fixed size,
 * and the structures that point to them stay small.
 *
 * If memory runs out, the functions here return nothing and the pool remembers it. Whoever is about
 * to store, act or answer asks sg_pool_is_whole() first.
 */
#pragma once

#include "base/error.h"

struct slurmguard;

struct sg_pool {
    struct sg_block *newest;
    bool is_exhausted;
};

/* Zeroed memory, or NULL. */
void *sg_allocate(struct slurmguard *guard, size_t size);
/* Never NULL. */
const char *sg_text(struct slurmguard *guard, const char *format, ...) SG_PRINTF(2, 3);
const char *sg_text_list(struct slurmguard *guard, const char *format, va_list list)
    SG_PRINTF(2, 0);
#define sg_copy(guard, text) sg_text(guard, "%s", text)
/* A copy of other people's text, as one harmless line. */
const char *sg_line(struct slurmguard *guard, const char *text);

bool sg_pool_is_whole(const struct slurmguard *guard, struct sg_error *error);
/* Frees what was allocated since the pool was as `earlier`; with an empty one, everything. */
void sg_pool_rewind(struct sg_pool *pool, struct sg_pool earlier);

/*
 * Returns a copy of `result`, which points into the pool and from now on owns all of it. NULL, with
 * a message for the guard, if memory ran out.
 */
void *sg_hand_over(struct slurmguard *guard, const void *result, size_t size);
void sg_free_handed_over(void *result);

/*
 * A list is any structure of these members. Adding to it may move its items. One that points to
 * memory of its maker's leaves `room` at 0, and is then copied first.
 */
// NOLINTBEGIN(bugprone-macro-parentheses): its argument is a type.
#define SG_LIST_OF(type)                                                                           \
    {                                                                                              \
        size_t count;                                                                              \
        type *at;                                                                                  \
        size_t room;                                                                               \
    }
// NOLINTEND(bugprone-macro-parentheses)

/* Copies `item` to the end of the array that `at` points to. False if memory ran out. */
bool sg_append_item(struct slurmguard *guard, void *at, size_t *count, size_t *room,
                    const void *item, size_t size);
#define SG_ADD(guard, list, item)                                                                  \
    sg_append_item(guard, (void *)&(list)->at, &(list)->count, &(list)->room,                      \
                   (const void *)(item), sizeof(__typeof__(*(list)->at)))

// NOLINTBEGIN(bugprone-macro-parentheses): it declares the item.
#define SG_EACH(item, list)                                                                        \
    for (__typeof__(*(list)->at) *item = (list)->at,                                               \
                                 *item##_end = item ? item + (list)->count : item;                 \
         item != item##_end; item++)
// NOLINTEND(bugprone-macro-parentheses)
