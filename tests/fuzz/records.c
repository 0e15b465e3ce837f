/* The step table: whatever it holds, it is busy exactly while a slot is locked. */
#include "fuzz.h"

#include "witness/witness.h"

#define SLOTS 8

/* Chance would never get a checksum right. */
static void seal(struct sg_record *record)
{
    record->magic = SG_RECORD_MAGIC;
    record->format = SG_RECORD_FORMAT;
    record->checksum = sg_record_checksum(record);
}

/* Each lock has a descriptor of its own, as a step has, so that neighbours do not merge. */
static int lock_slot(off_t slot)
{
    const off_t size = sizeof(struct sg_record);
    struct flock lock = {.l_type = F_WRLCK, .l_start = slot * size, .l_len = size};
    int fd = open(SG_TABLE_NAME, O_RDWR | O_CLOEXEC), locked = fcntl(fd, F_OFD_SETLK, &lock);

    assert(locked == 0);
    return fd;
}

/* The input is a bit for each slot to lock, a bit for each record to seal, and the table. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sg_record table[SLOTS] = {0};
    struct slurmguard guard = {.run_dir = "."};
    struct sg_inquiry inquiry = {.guard = &guard};
    struct sg_report report = {0};
    size_t holder_count = 0, readable = 0;
    int holders[SLOTS];

    if (size < 2 || size - 2 > sizeof(table))
        return 0;

    unsigned locked = data[0], sealed = data[1];

    size -= 2;
    memcpy(table, data + 2, size);
    for (size_t i = 0; i < SLOTS; i++)
        if (sealed & 1U << i)
            seal(&table[i]);
    write_file(SG_TABLE_NAME, table, size);
    for (size_t i = 0; i < SLOTS; i++) {
        if (locked & 1U << i) {
            holders[holder_count++] = lock_slot((off_t)i);
            readable += (i + 1) * sizeof(*table) <= size && sg_record_is_sound(&table[i]);
        }
    }

    sg_witness_records(&inquiry, &report);
    assert(report.verdict == (locked ? SLURMGUARD_BUSY : SLURMGUARD_IDLE));
    assert(inquiry.steps.count == readable);
    for (size_t i = 0; i < readable; i++) {
        assert(strlen(inquiry.steps.at[i].record.name) < sizeof(table->name));
        assert(i == 0 || sg_step_compare(&inquiry.steps.at[i - 1], &inquiry.steps.at[i]) <= 0);
    }

    free(inquiry.steps.at);
    sg_pool_rewind(&guard.pool, (struct sg_pool){0});
    while (holder_count)
        close(holders[--holder_count]);
    return 0;
}
