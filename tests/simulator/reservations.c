/* The controller's reservations, behind libslurm's calls. */
#include "world.h"

#include <errno.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

/* A controller that crashes forgets the changes of this time. */
#define UNSAVED (5 * SG_SEC)
/* The name of one that has expired stays taken for up to so long. */
#define PURGE_SECONDS 15

/* A change replaces it, and never frees it. */
struct reservation {
    reserve_info_t info;
    struct node **nodes;
    size_t node_count;
    struct node *slot_holder; /* of a slot for maintenance */
    bool is_gap, is_deadline;
};

static struct reservation *all[10000];
static size_t count;

/* The latest first. */
static struct change {
    struct change *next;
    sg_usec time;
    struct reservation *before, *after;
} * changes;

static time_t seconds_now(void)
{
    return (time_t)(world.now / SG_SEC);
}

static struct span span_of(const struct reservation *one)
{
    return (struct span){(sg_usec)one->info.start_time * SG_SEC,
                         (sg_usec)one->info.end_time * SG_SEC};
}

static struct span next_of(const struct node *node, sg_usec time, bool only_gaps)
{
    struct span first = {SG_FOREVER, SG_FOREVER};

    for (size_t i = 0; i < node->record.reservation_count; i++) {
        struct span span = span_of(node->record.reservations[i]);

        if (span.until > time && span.from < first.from &&
            (!only_gaps || node->record.reservations[i]->is_gap))
            first = span;
    }
    return first;
}

struct span next_reservation(const struct node *node, sg_usec time)
{
    return next_of(node, time, false);
}

struct span next_gap(const struct node *node)
{
    return next_of(node, world.now, true);
}

static bool is_fence(const struct reservation *one)
{
    return !one->is_gap && !one->is_deadline;
}

sg_usec end_of_fence(const struct node *node)
{
    sg_usec end = 0;

    for (size_t i = 0; i < node->record.reservation_count; i++) {
        const struct reservation *one = node->record.reservations[i];

        if (is_fence(one) && span_of(one).from <= world.now)
            end = sg_max(end, span_of(one).until);
    }
    return end;
}

bool is_fenced(const struct node *node)
{
    return end_of_fence(node) > world.now;
}

static void remove_from(struct reservation **list, size_t *length, const struct reservation *one)
{
    size_t kept = 0;

    for (size_t i = 0; i < *length; i++)
        if (list[i] != one)
            list[kept++] = list[i];
    *length = kept;
}

/* Either may be NULL. */
static void replace(struct reservation *before, struct reservation *after)
{
    if (before && before->slot_holder)
        before->slot_holder->has_slot = false;
    if (after && after->slot_holder)
        after->slot_holder->has_slot = true;
    if (before)
        remove_from(all, &count, before);
    for (size_t i = 0; before && i < before->node_count; i++) {
        struct record *record = &before->nodes[i]->record;

        remove_from(record->reservations, &record->reservation_count, before);
    }
    promise(count < SG_COUNT(all), "made more reservations than Slurm allows");
    if (after)
        all[count++] = after;
    for (size_t i = 0; after && i < after->node_count; i++) {
        struct record *record = &after->nodes[i]->record;

        promise(record->reservation_count < SG_COUNT(record->reservations),
                "made very many reservations on one node");
        record->reservations[record->reservation_count++] = after;
    }
}

static void purge(void)
{
    for (size_t i = count; i-- > 0;)
        if (all[i]->info.end_time + PURGE_SECONDS < seconds_now())
            replace(all[i], NULL);
}

static struct reservation *find(const char *name)
{
    purge();
    for (size_t i = 0; i < count; i++)
        if (sg_equal(all[i]->info.name, name))
            return all[i];
    return NULL;
}

/* A node that has crashed knows nothing of it, and it expires in half an hour. */
static bool is_abandoned_yield(const struct reservation *one)
{
    const char *prefix = "slurmguard.yield.node-";

    return sg_starts_with(one->info.name, prefix) &&
           node_named(one->info.name + strlen(prefix))->has_crashed;
}

const char *find_leftover(void)
{
    for (size_t i = 0; i < count; i++)
        if (all[i]->info.end_time > seconds_now() && !strstr(all[i]->info.name, "trial") &&
            !is_abandoned_yield(all[i]))
            return all[i]->info.name;
    return NULL;
}

static bool is_closing(const struct node *node)
{
    const struct file *progress = find_file(node, STATE_DIR "/progress");

    return progress && memmem(progress->bytes, progress->size, "\"closing\"", 9);
}

/* What the promises go by, after the current process has changed a reservation of its node. */
static void note_fence(struct node *node, bool was_fenced)
{
    if (!is_fenced(node)) {
        if (was_fenced)
            check_opening(node);
        if (was_fenced || !(must_stay_closed(node) || find_file(node, STATE_DIR "/progress")))
            node->fenced_until = 0;
        return;
    }
    if (!node->fenced_until) {
        node->closed_at = world.now;
        node->closing_turn_at = current->turn_at;
        node->is_closed_by_runner = current->is_runner;
        node->is_closed_unplanned = !is_closing(node);
        node->was_closed_invalid = node->record.is_invalid;
        node->outage = IN_SERVICE;
    }
    node->may_lack_slot |= node->fenced_until && !was_fenced;
    if (!was_fenced)
        node->fence_made_at = world.now;
    if (end_of_fence(node) != node->fenced_until)
        node->fenced_at = world.now;
    node->fenced_until = end_of_fence(node);
}

static void commit(struct reservation *before, struct reservation *after)
{
    struct node *node = current->node;
    const struct reservation *one = after ? after : before;
    bool was_fenced = is_fenced(node);

    trace(node, "%s %s, from %+ld s for %ld s %s",
          !before ? "makes"
          : after ? "changes"
                  : "removes",
          one->info.name, (long)(one->info.start_time - seconds_now()),
          (long)(one->info.end_time - one->info.start_time),
          one->info.burst_buffer ? one->info.burst_buffer : "");
    if (after && after->info.burst_buffer)
        note_marker(node, after->info.burst_buffer);
    replace(before, after);
    world.reservation_changes++;
    if (world.controller_may_forget) {
        struct change *change = allocate(sizeof(*change));

        *change = (struct change){changes, world.now, before, after};
        changes = change;
    }
    if (was_fenced || is_fenced(node) || (!after && is_fence(one) && one->node_count == 1))
        note_fence(node, was_fenced);
    after_effect("a change of a reservation");
}

/* What the site does */

static void note_loss(struct node *node, bool was_fenced)
{
    if (count_if(was_fenced && !is_fenced(node), "lost", "a fence"))
        node->fence_lost_at = world.now;
    if (is_fenced(node) && !node->fenced_until) {
        note_fence(node, false);
        node->is_closed_by_runner = false;
    }
    /* One that it still has, or has again, is saved. */
    if (is_fenced(node))
        node->fence_made_at = sg_min(node->fence_made_at, world.now - UNSAVED - 2 * SG_SEC);
    hinder_renewal(node, 0);
    node->may_lack_slot = true;
    node->central_hold = (struct hold){0};
    world.reservations_lost_at = world.now;
}

void lose_reservations(void)
{
    trace(NULL, "the controller loses its reservations");
    EACH_NODE(one)
    if (count_if(is_fenced(one), "lost", "a fence"))
        one->fence_lost_at = world.now;
    while (count)
        replace(all[0], NULL);
    changes = NULL;
    /* It has restarted, and knows when a slurmd started only once that registers again. */
    EACH_NODE(one)
    if (!one->is_up)
        one->record.slurmd_started = 0;
    EACH_NODE(one)
    note_loss(one, false);
}

void forget_last_seconds(void)
{
    uint64_t were_fenced = 0;

    if (!count_if(changes && changes->time + UNSAVED > world.now, "lost", "the last seconds"))
        return;
    trace(NULL, "the controller crashes, and forgets its last seconds");
    EACH_NODE(node)
    were_fenced |= (uint64_t)is_fenced(node) << (node - world.nodes);
    for (; changes && changes->time + UNSAVED > world.now; changes = changes->next)
        replace(changes->after, changes->before);
    changes = NULL;
    EACH_NODE(node)
    note_loss(node, were_fenced >> (node - world.nodes) & 1);
}

/* libslurm */

static bool set_nodes(struct reservation *one, const char *list)
{
    bool is_all = sg_equal(list, "ALL");
    void *hosts = slurm_hostlist_create(is_all ? text_of("n[1-%u]", world.node_count) : list);
    size_t size = 16 * (size_t)slurm_hostlist_count(hosts) + 1;
    bool are_known = true;

    slurm_hostlist_uniq(hosts);
    one->info.node_list = allocate(size);
    slurm_hostlist_ranged_string(hosts, size, one->info.node_list);
    one->info.flags = (one->info.flags & ~(uint64_t)RESERVE_FLAG_ALL_NODES) |
                      (is_all ? RESERVE_FLAG_ALL_NODES : 0);
    one->nodes = (struct node **)allocate(size);
    one->node_count = 0;
    for (char *name; (name = slurm_hostlist_shift(hosts)); free(name))
        are_known &= (one->nodes[one->node_count++] = node_named(name)) != NULL;
    slurm_hostlist_destroy(hosts);
    one->info.node_cnt = (uint32_t)one->node_count;
    return are_known;
}

/* Without libslurm, whose host lists would take most of a benchmark's time. */
static char *name_nodes(const struct reservation *one)
{
    static char text[16384];

    SG_COPY(text, "n[");
    for (size_t first = 0, last = 0; first < one->node_count; first = ++last) {
        while (last + 1 < one->node_count && one->nodes[last + 1] == one->nodes[last] + 1)
            last++;
        SG_APPEND(text, "%s%s", first ? "," : "", one->nodes[first]->name + 1);
        if (last > first)
            SG_APPEND(text, "-%s", one->nodes[last]->name + 1);
    }
    return one->node_count == 1 ? one->nodes[0]->name : text_of("%s]", text);
}

/* "+n1" or "-n1,-n2". The nodes stay in their order. */
static void apply_signs(struct reservation *one, const char *change)
{
    struct node **nodes = (struct node **)allocate((one->node_count + 1) * sizeof(struct node *));

    memcpy((void *)nodes, (const void *)one->nodes, one->node_count * sizeof(struct node *));
    one->nodes = nodes;
    for (char *rest = text_of("%s", change), *word; (word = strtok_r(rest, ",", &rest));) {
        struct node *named = node_named(word + 1);
        size_t kept = 0;

        for (size_t i = 0; i < one->node_count; i++)
            if (nodes[i] != named)
                nodes[kept++] = nodes[i];
        one->node_count = kept + (*word == '+');
        for (; *word == '+' && kept && nodes[kept - 1] > named; kept--)
            nodes[kept] = nodes[kept - 1];
        if (*word == '+')
            nodes[kept] = named;
    }
    one->info.node_cnt = (uint32_t)one->node_count;
    one->info.node_list = name_nodes(one);
}

static bool meets_job(const struct reservation *one)
{
    for (size_t i = 0; i < one->node_count; i++)
        EACH (job, one->nodes[i]->jobs)
            if ((job->phase == ALLOCATED || job->phase == STEPPING) &&
                sg_max(job->must_end, world.now + SG_SEC) / SG_SEC * SG_SEC > span_of(one).from)
                return true;
    return false;
}

static int store(struct reservation *before, const resv_desc_msg_t *wanted)
{
    struct reservation *one = allocate(sizeof(*one));
    reserve_info_t *info = &one->info;

    *one = before
               ? *before
               : (struct reservation){
                     .info = {.name = text_of("%s", wanted->name), .start_time = seconds_now()},
                     .is_gap = strstr(wanted->name, "gap"),
                     .is_deadline = strstr(wanted->name, "-order-"),
                     .slot_holder = strstr(wanted->name, "-maintenance-") ? current->node : NULL};
    if (wanted->start_time != (time_t)NO_VAL)
        info->start_time = wanted->start_time;
    if (wanted->end_time != (time_t)NO_VAL)
        info->end_time = wanted->end_time;
    else if (wanted->duration != NO_VAL)
        info->end_time = info->start_time + (time_t)wanted->duration * 60;
    if (wanted->flags != NO_VAL64)
        info->flags |= wanted->flags;
    if (info->flags & RESERVE_FLAG_NO_IGN_JOB)
        info->flags &= ~(uint64_t)(RESERVE_FLAG_IGN_JOBS | RESERVE_FLAG_NO_IGN_JOB);
    if (wanted->burst_buffer)
        info->burst_buffer = text_of("%s", wanted->burst_buffer);
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0)
    if (wanted->comment)
        info->comment = text_of("%s", wanted->comment);
#endif
    const char *nodes = wanted->node_list ? wanted->node_list : "";

    if (*nodes == '+' || *nodes == '-') {
        if (world.has_old_slurm)
            return fail_with(ESLURM_INVALID_NODE_NAME);
        apply_signs(one, nodes);
        if (!one->node_count)
            return fail_with(ESLURM_RESERVATION_INVALID);
    } else if (*nodes && !set_nodes(one, nodes)) {
        return fail_with(ESLURM_INVALID_NODE_NAME);
    }
    if (info->end_time <= info->start_time)
        return fail_with(ESLURM_INVALID_TIME_VALUE);
    if (!(info->flags & RESERVE_FLAG_IGN_JOBS) && meets_job(one))
        return fail_with(ESLURM_NODES_BUSY);
    if (one->is_gap && (!before || (wanted->node_list && *wanted->node_list == '+')))
        check_new_gap(current->node, span_of(one));
    commit(before, one);
    return SLURM_SUCCESS;
}

static bool reaches_controller(void)
{
    before_effect("a change of a reservation");
    return travel(CONTROLLER_AWAY);
}

static int reply(int result)
{
    return travel(REPLIES_LOST) ? result : SLURM_ERROR;
}

FAKE(char *, slurm_create_reservation, resv_desc_msg_t *wanted)
{
    if (!reaches_controller())
        return NULL;
    bool is_taken = count_if(find(wanted->name), "controller", "refuses a name that is taken");

    return reply(is_taken ? fail_with(ESLURM_RESERVATION_NAME_DUP) : store(NULL, wanted)) ==
                   SLURM_SUCCESS
               ? wanted->name
               : NULL;
}

FAKE(int, slurm_update_reservation, resv_desc_msg_t *wanted)
{
    if (!reaches_controller())
        return SLURM_ERROR;
    struct reservation *one = find(wanted->name);

    if (!one)
        return reply(fail_with(ESLURM_RESERVATION_INVALID));
    if (wanted->start_time != (time_t)NO_VAL && one->info.start_time <= seconds_now())
        return reply(fail_with(ESLURM_RSV_ALREADY_STARTED));
    return reply(store(one, wanted));
}

FAKE(int, slurm_delete_reservation, reservation_name_msg_t *wanted)
{
    if (!reaches_controller())
        return SLURM_ERROR;
    struct reservation *one = find(wanted->name);

    if (one)
        commit(one, NULL);
    return reply(one ? SLURM_SUCCESS : fail_with(ESLURM_RESERVATION_INVALID));
}

/*
 * A benchmark hides what changes nothing for the node that asks: the far gaps of others and, unless
 * it looks for a slot, their fences and slots. No node fails there.
 */
static bool is_shown(const struct reservation *one, bool shows_slots)
{
    const struct record *record = &current->node->record;

    if (!world.hides_reservations)
        return true;
    if (one->slot_holder)
        return shows_slots || one->slot_holder == current->node;
    if (one->is_gap ? span_of(one).from <= world.now + SG_HOUR
                    : one->node_count != 1 || (shows_slots && one->nodes[0]->has_slot))
        return true;
    for (size_t i = 0; i < record->reservation_count; i++)
        if (record->reservations[i] == one)
            return true;
    return false;
}

FAKE(int, slurm_load_reservations, time_t since, reserve_info_msg_t **result)
{
    size_t shown = 0;

    if (!travel(CONTROLLER_AWAY))
        return SLURM_ERROR;
    bool shows_slots = world.hides_reservations && is_closing(current->node);

    purge();
    for (size_t i = 0; i < count; i++)
        shown += is_shown(all[i], shows_slots);
    reserve_info_msg_t *list = *result = calloc(1, sizeof(*list) + shown * sizeof(reserve_info_t));

    if (!list)
        abort();
    list->last_update = seconds_now();
    list->reservation_array = (reserve_info_t *)(list + 1);
    for (size_t i = 0; i < count; i++)
        if (is_shown(all[i], shows_slots))
            list->reservation_array[list->record_count++] = all[i]->info;
    return reply(SLURM_SUCCESS);
}
