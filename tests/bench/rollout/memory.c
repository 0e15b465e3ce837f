/*
 * Replaces libc's allocator for small blocks. A thousand runners that take turns on one heap made
 * that one use half of the benchmark's time.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifndef __SANITIZE_ADDRESS__

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those of libc are reserved.

#define STEP 16
#define LARGEST 1024

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void __libc_free(void *memory);

static struct block {
    size_t steps;
    struct block *next_spare;
} arena[(1 << 29) / STEP], *unused = arena, *spare[LARGEST / STEP + 1];

static struct block *block_of(void *memory)
{
    return (uintptr_t)memory - (uintptr_t)arena < sizeof(arena) ? (struct block *)memory - 1 : NULL;
}

static void *take_block(size_t size)
{
    size_t steps = size ? (size + STEP - 1) / STEP : 1;
    struct block *block = spare[steps];

    if (block) {
        spare[steps] = block->next_spare;
        return block + 1;
    }
    if ((uintptr_t)(unused + 1 + steps) - (uintptr_t)arena > sizeof(arena))
        return __libc_malloc(size);
    block = unused;
    block->steps = steps;
    unused += 1 + steps;
    return block + 1;
}

void *malloc(size_t size)
{
    return size > LARGEST ? __libc_malloc(size) : take_block(size);
}

void *calloc(size_t count, size_t size)
{
    if (count > LARGEST || size > LARGEST || count * size > LARGEST)
        return __libc_calloc(count, size);

    void *memory = take_block(count * size);

    return memory ? memset(memory, 0, count * size) : NULL;
}

void free(void *memory)
{
    struct block *block = block_of(memory);

    if (!block) {
        __libc_free(memory);
        return;
    }
    block->next_spare = spare[block->steps];
    spare[block->steps] = block;
}

void *realloc(void *memory, size_t size)
{
    const struct block *block = block_of(memory);

    if (!block)
        return memory ? __libc_realloc(memory, size) : malloc(size);
    if (size <= block->steps * STEP)
        return memory;

    void *larger = malloc(size);

    if (larger) {
        memcpy(larger, memory, block->steps * STEP);
        free(memory);
    }
    return larger;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#endif
