/* The steps that the plugin recorded: each holds a lock on its record in the table. */
#include "witness/witness.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

bool sg_record_is_sound(const struct sg_record *record)
{
    return record->magic == SG_RECORD_MAGIC && record->format == SG_RECORD_FORMAT &&
           record->checksum == sg_record_checksum(record) &&
           memchr(record->name, '\0', sizeof(record->name));
}

static bool add_step(int fd, off_t offset, struct sg_steps *steps)
{
    struct sg_step step = {.recorded = true};

    return pread(fd, &step.record, sizeof(step.record), offset) == SG_RECORD_SIZE &&
           sg_record_is_sound(&step.record) && sg_steps_add(steps, &step);
}

/*
 * Lists the steps between two offsets, and returns how many locks there cover no record that this
 * release can read. The kernel names any one lock in a range, which splits the range in two; so the
 * free part of the table costs nothing. Only the smaller half is recursed into, which keeps the
 * stack shallow.
 */
static size_t list_steps(int fd, off_t from, off_t to, struct sg_steps *steps)
{
    size_t unreadable = 0;

    while (from < to) {
        struct flock lock = {.l_type = F_RDLCK, .l_start = from, .l_len = to - from};

        if (fcntl(fd, F_OFD_GETLK, &lock) < 0)
            return unreadable + 1;
        if (lock.l_type == F_UNLCK)
            break;

        off_t end = lock.l_len ? lock.l_start + lock.l_len : to;

        unreadable += !add_step(fd, lock.l_start, steps);
        if (lock.l_start - from < to - end) {
            unreadable += list_steps(fd, from, lock.l_start, steps);
            from = end;
        } else {
            unreadable += list_steps(fd, end, to, steps);
            to = lock.l_start;
        }
    }
    return unreadable;
}

void sg_witness_records(struct sg_inquiry *inquiry, struct sg_report *report)
{
    const char *path = sg_text(inquiry->guard, "%s/" SG_TABLE_NAME, inquiry->guard->run_dir);

    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

    if (fd < 0) {
        if (errno != ENOENT || !*path)
            sg_report_doubt(report, path, errno);
        return;
    }

    int locked = sg_file_writer(fd, 0, 0, &report->pid, NULL);

    if (locked < 0) {
        sg_report_doubt(report, path, errno);
    } else if (locked && inquiry->flags & SG_LOOK_BRIEFLY) {
        report->verdict = SLURMGUARD_BUSY;
        SG_COPY(report->reason, "a step is running");
    } else if (locked) {
        size_t unreadable = list_steps(fd, 0, INT64_MAX, &inquiry->steps);

        sg_steps_describe(&inquiry->steps, 0, report);
        if (unreadable) {
            report->verdict = SLURMGUARD_BUSY;
            SG_APPEND(report->reason, "%sa running step has a record that cannot be read",
                      inquiry->steps.count ? "; " : "");
        }
    }
    close(fd);
}
