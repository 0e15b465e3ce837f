/* What the libFuzzer targets share. Each states with assert() what must hold for any input. */
#pragma once

#include <assert.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Up to the first NUL, and allocated to fit, so that a read past the end is caught. */
static inline char *as_text(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);

    assert(text);
    return text;
}

/* In the current folder, which tests/fuzz/run makes for this target alone. */
static inline void write_file(const char *name, const void *data, size_t size)
{
    int fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    ssize_t written = write(fd, data, size);
    int cut = ftruncate(fd, written);

    assert(written == (ssize_t)size && cut == 0);
    close(fd);
}
