#include "slurm/reservations.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

/* A controller has no more. */
#define MOST_RESERVATIONS 9999
#define NUMBERS_TRIED 3
#define DEADLINE_PREFIX "slurmguard-order-"
/* Each change cuts a backfill cycle short. */
#define RENEWAL_SECONDS 3600

#define FENCE_PREFIX "slurmguard-node-"
#define NUMBERED_FENCE_PREFIX "slurmguard-slot-"
#define GAP_PREFIX "slurmguard-gap-"
#define NODE_GAP_PREFIX GAP_PREFIX "node-"

static const char *const marker_prefixes[SG_MARKER_KINDS] = {
    [SG_HOLD_MARKER] = "slurmguard.hold.",     [SG_RELEASE_MARKER] = "slurmguard.release.",
    [SG_TRIAL_MARKER] = "slurmguard.trial.",   [SG_SLOT_MARKER] = "slurmguard-maintenance-",
    [SG_POWER_MARKER] = "slurmguard.power.",   [SG_ORDER_MARKER] = "slurmguard.order.",
    [SG_REPORT_MARKER] = "slurmguard.report.", [SG_REBOOT_MARKER] = "slurmguard.reboot.",
    [SG_YIELD_MARKER] = "slurmguard.yield.",   [SG_REJECTION_MARKER] = "slurmguard.rejection.",
};

struct numbers SG_LIST_OF(uint64_t);

/* 0 unless all of `text` is one. */
static uint64_t number_in(const char *text)
{
    uint64_t number;

    return sg_take_number(&text, UINT32_MAX, &number) && !*text ? number : 0;
}

static bool read_fence_name(struct sg_reservation *one)
{
    if (sg_starts_with(one->name, NUMBERED_FENCE_PREFIX))
        one->number = number_in(one->name + strlen(NUMBERED_FENCE_PREFIX));
    return one->number || sg_starts_with(one->name, FENCE_PREFIX);
}

static bool read_marker_name(struct slurmguard *guard, const char *name, struct sg_marker *marker)
{
    enum sg_marker_kind kind = 0;

    while (kind < SG_MARKER_KINDS && !sg_starts_with(name, marker_prefixes[kind]))
        kind++;
    if (kind == SG_MARKER_KINDS)
        return false;

    const char *key = sg_safe_key(guard, name + strlen(marker_prefixes[kind]));
    const char *dot = strrchr(key, '.');

    *marker = (struct sg_marker){name, kind, key, .nodes = "", .who = "", .reason = ""};
    if (kind == SG_SLOT_MARKER) {
        marker->number = number_in(dot ? dot + 1 : key);
        marker->key = sg_text(guard, "%.*s", dot ? (int)(dot - key) : 0, key);
    }
    return true;
}

static void sort_one(struct slurmguard *guard, struct sg_reservation one,
                     struct sg_reservations *list)
{
    struct sg_marker marker;

    if (sg_starts_with(one.name, DEADLINE_PREFIX)) {
        SG_ADD(guard, &list->deadlines, &one);
        return;
    }
    if (!read_marker_name(guard, one.name, &marker)) {
        struct sg_some_reservations *kind = read_fence_name(&one)                  ? &list->fences
                                            : sg_starts_with(one.name, GAP_PREFIX) ? &list->gaps
                                                                                   : &list->of_site;

        SG_ADD(guard, kind, &one);
        return;
    }
    if (!*one.nodes) {
        sg_marker_parse(guard, one.burst_buffer, &marker);
    } else if (one.start > list->now + SG_GONE_SECONDS) {
        sg_marker_from_1_2(guard, &one, &marker);
    } else {
        /* Release 1.1 closed a node for maintenance under this name. */
        SG_ADD(guard, marker.kind == SG_SLOT_MARKER ? &list->fences : &list->of_site, &one);
        return;
    }

    struct sg_markers *markers =
        marker.until && marker.until <= list->now ? &list->expired : &list->markers;

    SG_ADD(guard, markers, &marker);
}

struct sg_reservations sg_sort_reservations(struct slurmguard *guard,
                                            const struct sg_reservation_list *listed)
{
    struct sg_reservations list = {.now = listed->now, .count = listed->all.count};

    SG_EACH (one, &listed->all)
        sort_one(guard, *one, &list);
    return list;
}

enum sg_answer sg_list_reservations(struct slurmguard *guard, const struct sg_address *address,
                                    enum sg_operation operation, struct sg_reservations *list,
                                    struct sg_error *error)
{
    struct sg_reservation_list listed = {0};
    enum sg_answer answer = sg_ask(guard, address, operation, NULL, &listed, error);

    *list = sg_sort_reservations(guard, &listed);
    list->address = address;
    return sg_pool_is_whole(guard, error) ? answer : SG_ANSWER_FAILED;
}

bool sg_is_own(const struct sg_reservations *list, const char *nodes)
{
    return *nodes && sg_equal(nodes, list->address->node);
}

const char *sg_safe_key(struct slurmguard *guard, const char *text)
{
    char *key = (char *)sg_copy(guard, text);

    for (char *at = key; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("_.-", *at))
            *at = '_';
    return key;
}

static enum sg_answer all_taken(const char *prefix, const struct numbers *taken, uint64_t limit,
                                struct sg_error *error)
{
    uint64_t highest = limit;

    SG_EACH (number, taken)
        highest = sg_max(highest, *number);
    if (highest == 1 || (limit == 1 && taken->count == 1))
        sg_explain(error, "another node holds %s%" PRIu64, prefix, highest);
    else if (highest == limit)
        sg_explain(error, "other nodes hold %s1 to %" PRIu64, prefix, limit);
    else
        sg_explain(error, "other nodes hold as many of %s* as the limit of %" PRIu64 " allows",
                   prefix, limit);
    return SG_ANSWER_TAKEN;
}

/*
 * Numbers above a limit that was lowered count too. Only as many of the lowest free numbers are
 * tried as there is room for, so that nodes that look at the same moment cannot exceed it.
 */
static enum sg_answer make_numbered(struct slurmguard *guard, const struct sg_address *address,
                                    const char *prefix, const struct numbers *taken, uint64_t limit,
                                    struct sg_reservation_change wanted, struct sg_error *error)
{
    bool is_taken[MOST_RESERVATIONS + 1] = {0};
    uint64_t most = sg_min(limit, MOST_RESERVATIONS);
    struct numbers usable = {0};

    SG_EACH (number, taken)
        if (*number <= most)
            is_taken[*number] = true;
    for (uint64_t number = 1; number <= most && taken->count + usable.count < most; number++)
        if (!is_taken[number])
            SG_ADD(guard, &usable, &number);

    /* Those nodes should not all try the same one. */
    uint64_t first = sg_random(usable.count);

    for (size_t i = 0; i < usable.count && i < NUMBERS_TRIED; i++) {
        wanted.name = sg_text(guard, "%s%" PRIu64, prefix, usable.at[(first + i) % usable.count]);

        enum sg_answer answer = sg_ask(guard, address, SG_MAKE_RESERVATION, &wanted, NULL, error);

        if (answer != SG_ANSWER_TAKEN)
            return answer;
    }
    return all_taken(prefix, taken, limit, error);
}

enum sg_answer sg_reserve_node(struct slurmguard *guard, const struct sg_reservations *list,
                               uint64_t limit, struct sg_reservation_change wanted,
                               struct sg_error *error)
{
    struct numbers taken = {0};

    SG_EACH (fence, &list->fences)
        if (fence->number)
            SG_ADD(guard, &taken, &fence->number);
    wanted.nodes = list->address->node;
    if (limit)
        return make_numbered(guard, list->address, NUMBERED_FENCE_PREFIX, &taken, limit, wanted,
                             error);
    wanted.name = sg_text(guard, FENCE_PREFIX "%s", sg_safe_key(guard, wanted.nodes));

    enum sg_answer answer = sg_ask(guard, list->address, SG_MAKE_RESERVATION, &wanted, NULL, error);

    if (answer != SG_ANSWER_TAKEN)
        return answer;
    sg_explain(error, "the reservation %s exists and is not this node's", wanted.name);
    return SG_ANSWER_DENIED;
}

static struct sg_reservation_change describe_marker(struct slurmguard *guard, const char *name,
                                                    const struct sg_marker *marker)
{
    return (struct sg_reservation_change){.name = name,
                                          .burst_buffer = sg_marker_format(guard, marker),
                                          .start = sg_wall_seconds() + SG_MARKER_AHEAD,
                                          .minutes = 1};
}

static const char *name_of(struct slurmguard *guard, const struct sg_marker *marker)
{
    return sg_text(guard, "%s%s", marker_prefixes[marker->kind], sg_safe_key(guard, marker->key));
}

enum sg_answer sg_make_slot(struct slurmguard *guard, const struct sg_reservations *list,
                            const struct sg_marker *slot, uint64_t limit, struct sg_error *error)
{
    const char *prefix = sg_text(guard, "%s%s", name_of(guard, slot), *slot->key ? "." : "");
    struct numbers taken = {0};

    SG_EACH (other, &list->markers)
        if (other->kind == SG_SLOT_MARKER && sg_equal(other->key, slot->key))
            SG_ADD(guard, &taken, &other->number);
    return make_numbered(guard, list->address, prefix, &taken, limit,
                         describe_marker(guard, NULL, slot), error);
}

enum sg_answer sg_make_marker(struct slurmguard *guard, const struct sg_address *address,
                              const struct sg_marker *marker, struct sg_error *error)
{
    struct sg_reservation_change wanted = describe_marker(guard, name_of(guard, marker), marker);

    return sg_ask(guard, address, SG_MAKE_RESERVATION, &wanted, NULL, error);
}

enum sg_answer sg_change_marker(struct slurmguard *guard, const struct sg_address *address,
                                const struct sg_marker *listed, const struct sg_marker *wanted,
                                struct sg_error *error)
{
    struct sg_reservation_change anew = describe_marker(guard, listed->name, wanted);
    struct sg_reservation_change change = {.name = anew.name, .burst_buffer = anew.burst_buffer};

    if (!listed->is_old)
        return sg_ask(guard, address, SG_CHANGE_RESERVATION, &change, NULL, error);

    /* It must lose its nodes. */
    enum sg_answer answer = sg_remove_reservation(guard, address, listed->name, error);

    return answer ? answer : sg_ask(guard, address, SG_MAKE_RESERVATION, &anew, NULL, error);
}

enum sg_answer sg_renew_marker(struct slurmguard *guard, const struct sg_reservations *list,
                               const struct sg_marker *listed, enum sg_marker_state state,
                               struct sg_error *error)
{
    struct sg_marker renewed = *listed;

    renewed.state = state;
    renewed.until = list->now + SG_GONE_SECONDS;
    if (listed->state == state && listed->until > renewed.until - RENEWAL_SECONDS)
        return SG_ANSWER_DONE;
    return sg_change_marker(guard, list->address, listed, &renewed, error);
}

enum sg_answer sg_remove_reservation(struct slurmguard *guard, const struct sg_address *address,
                                     const char *name, struct sg_error *error)
{
    return sg_ask(guard, address, SG_REMOVE_RESERVATION, (const void *)&name, NULL, error);
}

enum sg_answer sg_join_reservation(struct slurmguard *guard, const struct sg_address *address,
                                   const char *name, bool over_jobs, struct sg_error *error)
{
    struct sg_reservation_change change = {
        .name = name, .nodes = sg_text(guard, "+%s", address->node), .over_jobs = over_jobs};

    return sg_ask(guard, address, SG_CHANGE_RESERVATION, &change, NULL, error);
}

static enum sg_answer leave_reservation(struct slurmguard *guard, const struct sg_address *address,
                                        const char *name, const char *nodes, struct sg_error *error)
{
    struct sg_names each = sg_split(guard, nodes, ",");
    struct sg_reservation_change change = {.name = name,
                                           .nodes =
                                               sg_text(guard, "-%s", sg_join(guard, &each, ",-")),
                                           .over_jobs = true};
    enum sg_answer answer = sg_ask(guard, address, SG_CHANGE_RESERVATION, &change, NULL, error);

    /* Slurm answers for one that would be left empty as for one that is gone. */
    return answer == SG_ANSWER_INVALID ? sg_remove_reservation(guard, address, name, error)
                                       : answer;
}

/* In UTC, so that all nodes agree. */
static const char *as_key(struct slurmguard *guard, int64_t time)
{
    char key[sizeof("20260301T1400Z")] = "";
    struct tm parts;

    if (gmtime_r(&(time_t){time}, &parts))
        strftime(key, sizeof(key), "%Y%m%dT%H%MZ", &parts);
    return sg_copy(guard, key);
}

const char *sg_gap_name(struct slurmguard *guard, int64_t start, int64_t end, const char *node)
{
    const char *prefix =
        *node ? sg_text(guard, NODE_GAP_PREFIX "%s-", sg_safe_key(guard, node)) : GAP_PREFIX;

    return sg_text(guard, "%s%s-%s", prefix, start ? as_key(guard, start) : "now",
                   as_key(guard, end));
}

enum sg_answer sg_list_gap_members(struct slurmguard *guard, const struct sg_reservations *list,
                                   const char *within, struct sg_names *members,
                                   struct sg_error *error)
{
    struct sg_host_filters filters = {0};

    *members = (struct sg_names){0};
    SG_EACH (gap, &list->gaps)
        SG_ADD(guard, &filters, (&(struct sg_host_filter){gap->nodes, within, "", true}));
    return filters.count ? sg_ask(guard, list->address, SG_FILTER_HOSTS, &filters, members, error)
                         : SG_ANSWER_DONE;
}

enum sg_answer sg_leave_gap(struct slurmguard *guard, const struct sg_address *address,
                            const struct sg_reservation *gap, const char *nodes,
                            struct sg_error *error)
{
    bool is_shared =
        !sg_starts_with(gap->name, NODE_GAP_PREFIX) && !number_in(gap->name + strlen(GAP_PREFIX));

    /* One that has ended is of no use to the others either. */
    return is_shared && gap->end > sg_wall_seconds()
               ? leave_reservation(guard, address, gap->name, nodes, error)
               : sg_remove_reservation(guard, address, gap->name, error);
}

const struct sg_reservation *sg_find_deadline(const struct sg_reservations *list, const char *key)
{
    SG_EACH (deadline, &list->deadlines)
        if (sg_equal(deadline->name + strlen(DEADLINE_PREFIX), key))
            return deadline;
    return NULL;
}

enum sg_answer sg_make_deadline(struct slurmguard *guard, const struct sg_address *address,
                                const struct sg_marker *order, int64_t start, int64_t end,
                                struct sg_error *error)
{
    struct sg_reservation_change wanted = {
        .name = sg_text(guard, DEADLINE_PREFIX "%s", sg_safe_key(guard, order->key)),
        .nodes = order->nodes,
        .start = start,
        .end = end,
        .over_jobs = true};

    return sg_ask(guard, address, SG_MAKE_RESERVATION, &wanted, NULL, error);
}

enum sg_answer sg_shrink_deadline(struct slurmguard *guard, const struct sg_reservations *list,
                                  const struct sg_reservation *deadline, const char *kept,
                                  struct sg_error *error)
{
    struct sg_reservation_change change = {
        .name = deadline->name, .nodes = kept, .over_jobs = true};

    return sg_ask(guard, list->address, SG_CHANGE_RESERVATION, &change, NULL, error);
}

/* Asks to change a reservation that cannot exist: the controller checks the caller first. */
bool sg_check_right(struct slurmguard *guard, const struct sg_address *address,
                    struct sg_error *error)
{
    struct sg_reservation_change change = {.name = "slurmguard-none"};
    enum sg_answer answer = sg_ask(guard, address, SG_CHANGE_RESERVATION, &change, NULL, error);

    return answer == SG_ANSWER_DONE || answer == SG_ANSWER_INVALID;
}
