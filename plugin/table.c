#include "table.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define TRIES_BEFORE_GROWING 8
#define TRIES_MAX 256

static uint32_t random_below(uint64_t *state, uint32_t limit)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*state >> 32) * limit >> 32);
}

/*
 * Returns the record's offset or a negative errno. For each try the kernel walks the file's list of
 * locks, so there must be few. Records are tried at random, and the table is doubled when several
 * in a row are taken: much of it stays free, and most steps need one or two tries.
 */
static off_t lock_free_record(int fd)
{
    struct timespec now = {0};
    struct stat table;
    uint32_t records = 1;

    if (fstat(fd, &table) < 0)
        return -errno;
    while (records < SG_TABLE_MAX_RECORDS && records * SG_RECORD_SIZE < table.st_size)
        records *= 2;
    /* The PID alone would not do: steps in namespaces of their own can have the same one. */
    clock_gettime(CLOCK_MONOTONIC, &now);

    uint64_t state = (uint64_t)now.tv_nsec << 22 ^ (uint64_t)getpid();

    for (unsigned tries = 1; tries <= TRIES_MAX; tries++) {
        struct flock lock = {.l_type = F_WRLCK,
                             .l_start = random_below(&state, records) * SG_RECORD_SIZE,
                             .l_len = SG_RECORD_SIZE};

        /* Not an OFD lock: a forked task would share that, and outlive a killed step with it. */
        if (fcntl(fd, F_SETLK, &lock) == 0)
            return lock.l_start;
        if (errno != EAGAIN && errno != EACCES)
            return -errno;
        if (tries % TRIES_BEFORE_GROWING == 0 && records < SG_TABLE_MAX_RECORDS)
            records *= 2;
    }
    return -ENOLCK;
}

int sg_table_enter(const char *path, struct sg_record *record)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);

    if (fd < 0)
        return -errno;

    off_t offset = lock_free_record(fd);

    if (offset < 0) {
        close(fd);
        return (int)offset;
    }

    record->magic = SG_RECORD_MAGIC;
    record->format = SG_RECORD_FORMAT;
    record->checksum = sg_record_checksum(record);

    /* The descriptor stays open on purpose: closing it would drop the lock. */
    ssize_t written = pwrite(fd, record, sizeof(*record), offset);

    if (written < 0)
        return -errno;
    return written == SG_RECORD_SIZE ? 0 : -ENOSPC;
}
