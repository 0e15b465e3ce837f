/* The steps that the plugin recorded: each holds a lock on its slot of the table. */
#include "witness/witness.h"

#include <errno.h>
#include <fcntl.h>

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

#define SLOT_SIZE ((off_t)sizeof(struct sg_record))

bool sg_record_is_sound(const struct sg_record *record)
{
    return record->magic == SG_RECORD_MAGIC && record->format == SG_RECORD_FORMAT &&
           record->checksum == sg_record_checksum(record) &&
           memchr(record->name, '\0', sizeof(record->name));
}

/* Returns how many locks cover no record that this release can read. */
static size_t list_steps(int fd, struct sg_steps *steps)
{
    struct stat table;
    off_t size = fstat(fd, &table) == 0 ? table.st_size : 0, next;
    size_t unreadable = 0;
    pid_t holder;

    if (size > SG_TABLE_MAX_SLOTS * SLOT_SIZE)
        size = SG_TABLE_MAX_SLOTS * SLOT_SIZE;
    for (off_t at = 0;; at = next) {
        struct sg_step step = {.recorded = true};

        /* Past the end are the steps that found the file system full. */
        if (at >= size)
            return unreadable + (sg_file_writer(fd, at, 0, &holder, NULL) > 0);
        next = at + SLOT_SIZE;
        if (sg_file_writer(fd, at, SLOT_SIZE, &holder, &next) > 0 &&
            (pread(fd, &step.record, sizeof(step.record), at) != SLOT_SIZE ||
             !sg_record_is_sound(&step.record) || !sg_steps_add(steps, &step)))
            unreadable++;
    }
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
        size_t unreadable = list_steps(fd, &inquiry->steps);

        sg_steps_describe(&inquiry->steps, 0, report);
        if (unreadable) {
            report->verdict = SLURMGUARD_BUSY;
            SG_APPEND(report->reason, "%sa running step has a record that cannot be read",
                      inquiry->steps.count ? "; " : "");
        }
    }
    close(fd);
}
