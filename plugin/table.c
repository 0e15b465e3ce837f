#include "table.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define SLOT_SIZE ((off_t)sizeof(struct sg_record))

/*
 * Returns the slot's offset or a negative errno. The table grows only when every slot is taken.
 * Steps start their search at different slots, so that they seldom try the same ones.
 */
static off_t lock_free_slot(int fd)
{
    struct stat table;

    if (fstat(fd, &table) < 0)
        return -errno;

    off_t slots = table.st_size / SLOT_SIZE;
    off_t first = getpid();

    for (off_t tried = 0; tried < SG_TABLE_MAX_SLOTS; tried++) {
        off_t slot = tried < slots ? (first + tried) % slots : tried;
        struct flock lock = {.l_type = F_WRLCK, .l_start = slot * SLOT_SIZE, .l_len = SLOT_SIZE};

        /* Not an OFD lock: a forked task would share that, and outlive a killed step with it. */
        if (fcntl(fd, F_SETLK, &lock) == 0)
            return lock.l_start;
        if (errno != EAGAIN && errno != EACCES)
            return -errno;
    }
    return -ENOLCK;
}

int sg_table_enter(const char *path, struct sg_record *record)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);

    if (fd < 0)
        return -errno;

    off_t offset = lock_free_slot(fd);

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
    return written == SLOT_SIZE ? 0 : -ENOSPC;
}
