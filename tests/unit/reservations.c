/* Sorting the controller's reservations, and the records of markers. */
#include "slurm/reservations.h"

#include <string.h>

#include "harness.h"

#define NOON 1772366400
#define AHEAD (NOON + SG_MARKER_AHEAD)
#define DAY INT64_C(86400)

static struct sg_reservations sort(struct sg_reservation one)
{
    one.burst_buffer = one.burst_buffer ? one.burst_buffer : "";
    one.comment = one.comment ? one.comment : "";
    return sg_sort_reservations(guard,
                                &(struct sg_reservation_list){NOON, {.count = 1, .at = &one}});
}

static struct sg_reservations with_record(const char *name, const char *record)
{
    return sort((struct sg_reservation){name, "", AHEAD, AHEAD + 60, .burst_buffer = record});
}

TEST(each_name_has_its_kind)
{
    static const struct {
        const char *name;
        size_t fences, gaps;
        uint64_t number;
    } rows[] = {
        {"slurmguard-node-n1", 1, 0, 0},   {"slurmguard-slot-12", 1, 0, 12},
        {"slurmguard-gap-3", 0, 1, 0},     {"slurmguard-gap-node-7", 0, 1, 0},
        {"slurmguard-slot-x", 0, 0, 0},    {"theirs", 0, 0, 0},
        {"slurmguard.hold.mine", 0, 0, 0}, {"slurmguard-maintenance-1", 1, 0, 0},
    };

    EACH (row, rows) {
        struct sg_reservations list = sort((struct sg_reservation){row->name, "n1", .start = NOON});
        const struct sg_reservation *one = row->fences ? list.fences.at
                                           : row->gaps ? list.gaps.at
                                                       : list.of_site.at;

        ck_assert_msg(one && one->number == row->number && !list.markers.count, "%s", row->name);
    }

    struct sg_marker slot = with_record("slurmguard-maintenance-a.b.7", "").markers.at[0];

    ck_assert(slot.kind == SG_SLOT_MARKER && slot.number == 7 && sg_equal(slot.key, "a.b"));
}

TEST(a_record_is_read_as_it_was_written_and_has_no_comma_or_equals_sign)
{
    struct sg_marker written = {
        .state = SG_MARKED_SOAKING,
        .nodes = "n[1,3]",
        .since = NOON,
        .until = NOON + DAY,
        .reason = "a=b; c|d: %2C",
        .updates = {.count = 2, .at = (const char *[]){"munge 1:0.5+b1", "slurmd 2"}}};
    const char *record = sg_marker_format(guard, &written);
    struct sg_marker read = with_record("slurmguard.trial.k", record).markers.at[0];

    ck_assert_str_eq(record,
                     "slurmguard:v1; state: soaking; nodes: n[1|3]; "
                     "since: 2026-03-01T12:00:00Z; until: 2026-03-02T12:00:00Z; "
                     "reason: a%3Db%3B c%7Cd: %252C; update: munge 1:0.5+b1; update: slurmd 2");
    ck_assert_str_eq(sg_marker_format(guard, &read), record);
    ck_assert(sg_equal(read.reason, written.reason) && sg_equal(read.nodes, written.nodes));
}

TEST(a_record_may_have_new_fields_and_one_that_cannot_be_read_does_not_expire)
{
#define ENDED "; nodes: n1; until: 2026-03-01T11:00:00Z"
    static const char *const unread[] = {"",
                                         "slurmguard:v1",
                                         "slurmguard:v2" ENDED,
                                         "slurmguard:v10" ENDED,
                                         "slurmguard:v1" ENDED "; since: soon",
                                         "slurmguard:v1" ENDED ";: ",
                                         "slurmguard:v1" ENDED "; word"};

    EACH (record, unread) {
        struct sg_markers markers = with_record("slurmguard.hold.k", *record).markers;

        ck_assert_msg(markers.count == 1 && markers.at[0].state == SG_MARKED_UNKNOWN, "%s",
                      *record);
    }
    ck_assert_uint_eq(with_record("slurmguard.hold.k", "slurmguard:v1; new: x" ENDED).expired.count,
                      1);
    ck_assert_str_eq(
        with_record("slurmguard.hold.k", "slurmguard:v1; nodes: n1; by: %1B[2J%").markers.at[0].who,
        "?[2J%");
}

TEST(a_marker_of_release_1_2_has_its_state_in_its_length)
{
    struct sg_reservation stored = {"slurmguard.trial.packages.bc92e73348",
                                    "n[1-9]",
                                    AHEAD,
                                    AHEAD + 60 + 31 * DAY * 8 + 2,
                                    .has_all_nodes = true,
                                    .comment = "n7"};
    struct sg_marker trial = sort(stored).markers.at[0];

    ck_assert(trial.state == SG_MARKED_SOAKING && trial.since == NOON && trial.due == NOON + DAY);
    ck_assert_str_eq(trial.nodes, "n7");
    stored.end = AHEAD + 60;
    ck_assert_int_eq(sort(stored).markers.at[0].state, SG_MARKED_ACCEPTED);
}
