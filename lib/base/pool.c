#include "base/pool.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/context.h"

struct sg_block {
    struct sg_block *older;
    max_align_t content[];
};

void *sg_allocate(struct slurmguard *guard, size_t size)
{
    struct sg_block *block = size < SIZE_MAX / 2 ? calloc(1, sizeof(*block) + size) : NULL;

    if (!block) {
        guard->pool.is_exhausted = true;
        return NULL;
    }
    block->older = guard->pool.newest;
    guard->pool.newest = block;
    return block->content;
}

const char *sg_text_list(struct slurmguard *guard, const char *format, va_list list)
{
    char *made = NULL;
    size_t size = (size_t)vasprintf(&made, format, list);

    if (size == SIZE_MAX) {
        guard->pool.is_exhausted = true;
        return "";
    }

    char *text = sg_allocate(guard, size + 1);

    if (text)
        memcpy(text, made, size + 1);
    free(made);
    return text ? text : "";
}

const char *sg_text(struct slurmguard *guard, const char *format, ...)
{
    va_list list;

    va_start(list, format);
    const char *text = sg_text_list(guard, format, list);
    va_end(list);
    return text;
}

const char *sg_line(struct slurmguard *guard, const char *text)
{
    size_t size = strlen(text) + 1;
    char *line = sg_allocate(guard, size);

    if (!line)
        return "";
    sg_make_line(memcpy(line, text, size));
    return line;
}

bool sg_pool_is_whole(const struct slurmguard *guard, struct sg_error *error)
{
    return !guard->pool.is_exhausted || sg_fail(error, "out of memory");
}

void sg_pool_rewind(struct sg_pool *pool, struct sg_pool earlier)
{
    while (pool->newest && pool->newest != earlier.newest) {
        struct sg_block *block = pool->newest;

        pool->newest = block->older;
        free(block);
    }
    pool->is_exhausted = earlier.is_exhausted;
}

/* The copy is the newest block, so it leads to all the others. */
void *sg_hand_over(struct slurmguard *guard, const void *result, size_t size)
{
    void *copy = sg_allocate(guard, size);

    sg_disconnect(guard);
    if (!sg_pool_is_whole(guard, &guard->message) || !copy)
        return NULL;
    guard->pool = (struct sg_pool){0};
    guard->view = (struct sg_view){0};
    return memcpy(copy, result, size);
}

void sg_free_handed_over(void *result)
{
    struct sg_pool pool = {0};

    if (result)
        pool.newest = (struct sg_block *)((char *)result - offsetof(struct sg_block, content));
    sg_pool_rewind(&pool, (struct sg_pool){0});
}

bool sg_append_item(struct slurmguard *guard, void *at, size_t *count, size_t *room,
                    const void *item, size_t size)
{
    char *items;

    memcpy((void *)&items, at, sizeof(items));
    if (*count >= *room) {
        size_t more = 2 * *count + 1;
        char *larger = sg_allocate(guard, more * size);

        if (!larger)
            return false;
        if (*count)
            memcpy(larger, items, *count * size);
        items = larger;
        *room = more;
        memcpy(at, (const void *)&items, sizeof(items));
    }
    memcpy(items + (*count)++ * size, item, size);
    return true;
}
