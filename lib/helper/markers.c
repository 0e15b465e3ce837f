#include "helper/markers.h"

#include <stdlib.h>
#include <string.h>

#define AHEAD ((time_t)3650 * 24 * 3600)
#define SHORTEST 60
/* A longer life would take the reservation's end beyond 32 bits. */
#define LONGEST_LIFE ((time_t)5 * 365 * 24 * 3600)
/* Each change cuts a backfill cycle short. */
#define RENEWAL_SECONDS 3600

/* Some releases pass it to the accounting database unquoted. */
#define UNSAFE_IN_COMMENT "'\\"

static const char *prefix_of(enum sg_marker_kind kind)
{
    return kind == SG_SLOT_MARKER ? MAINTENANCE
                                  : sg_text(memory, "slurmguard.%s.", sg_marker_kinds[kind]);
}

static char *name_of(const struct sg_marker *marker)
{
    return safe_name(sg_text(memory, "%s%s", prefix_of(marker->kind), marker->key));
}

bool read_marker(const reserve_info_t *reservation, struct sg_marker *marker)
{
    time_t since = reservation->start_time - AHEAD;
    time_t rest = reservation->end_time - reservation->start_time - SHORTEST;
    enum sg_marker_kind kind = 0;

    /* A slot of release 1.1 is a fence, which has begun. */
    if (reservation->start_time < time(NULL) + GONE_SECONDS || rest < 0 || !reservation->node_list)
        return false;
    while (sg_marker_kinds[kind] && !sg_starts_with(reservation->name, prefix_of(kind)))
        kind++;
    if (!sg_marker_kinds[kind])
        return false;
    *marker = (struct sg_marker){
        .kind = kind,
        .key = sg_line(memory, reservation->name + strlen(prefix_of(kind))),
        .nodes =
            reservation->flags & RESERVE_FLAG_ALL_NODES ? SG_ALL_NODES : reservation->node_list,
        .since = since,
        .until = rest >= SG_MARKER_STATES ? since + rest / SG_MARKER_STATES : 0,
        .state = (uint64_t)rest % SG_MARKER_STATES,
        .comment = "",
    };
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0)
    marker->comment = sg_line(memory, reservation->comment ? reservation->comment : "");
    if (kind == SG_TRIAL_MARKER && *marker->comment)
        marker->nodes = marker->comment;
#endif
    return true;
}

bool has_expired(const struct sg_marker *marker, time_t now)
{
    return marker->until && marker->until <= now;
}

bool marker_covers(const struct sg_marker *marker, const char *node)
{
    return sg_equal(marker->nodes, SG_ALL_NODES) || has_host(marker->nodes, node);
}

struct sg_markers live_markers(const reserve_info_msg_t *all)
{
    struct sg_markers markers = {0};
    struct sg_marker marker;

    for (uint32_t i = 0; i < all->record_count; i++)
        if (read_marker(&all->reservation_array[i], &marker) &&
            !has_expired(&marker, all->last_update) && !SG_ADD(memory, &markers, &marker))
            exit(complain(SG_ANSWER_FAILED, "out of memory"));
    return markers;
}

const struct sg_marker *find_marker(const reserve_info_msg_t *all, enum sg_marker_kind kind,
                                    const char *node)
{
    struct sg_markers markers = live_markers(all);

    SG_EACH (marker, &markers)
        if (marker->kind == kind && marker_covers(marker, node))
            return marker;
    return NULL;
}

static void set_fields(resv_desc_msg_t *wanted, const struct sg_marker *marker)
{
    time_t life = marker->until > marker->since ? marker->until - marker->since : marker->until > 0;

    wanted->node_list = (char *)marker->nodes;
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0)
    /* A failed trial must not go when its node is deleted. The comment names that node. */
    if (marker->kind == SG_TRIAL_MARKER && *marker->comment)
        wanted->node_list = SG_ALL_NODES;
#endif
    wanted->start_time = marker->since + AHEAD;
    wanted->end_time = wanted->start_time + SHORTEST + (time_t)(marker->state % SG_MARKER_STATES) +
                       (life > LONGEST_LIFE ? 0 : life * SG_MARKER_STATES);
}

resv_desc_msg_t describe_marker(const struct sg_marker *marker)
{
    resv_desc_msg_t wanted = new_reservation(NULL, NO_VAL, true);

    set_fields(&wanted, marker);
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0)
    if (marker->comment && *marker->comment) {
        wanted.comment = (char *)sg_copy(memory, marker->comment);
        for (char *at = wanted.comment; (at = strpbrk(at, UNSAFE_IN_COMMENT));)
            *at = '?';
    }
#endif
    return wanted;
}

int make_marker(const struct sg_marker *marker)
{
    resv_desc_msg_t wanted = describe_marker(marker);

    return create(&wanted, name_of(marker));
}

int change_marker(const struct sg_marker *marker)
{
    resv_desc_msg_t change;

    slurm_init_resv_desc_msg(&change);
    change.name = name_of(marker);
    set_fields(&change, marker);
    return slurm_update_reservation(&change) == SLURM_SUCCESS ? SG_ANSWER_DONE : refusal();
}

int renew_marker(const struct sg_marker *marker, uint64_t state, time_t now)
{
    struct sg_marker renewed = *marker;

    if (marker->state == state && marker->until > now + GONE_SECONDS - RENEWAL_SECONDS)
        return SG_ANSWER_DONE;
    renewed.state = state;
    renewed.until = now + GONE_SECONDS;
    return change_marker(&renewed);
}

int remove_marker(const struct sg_marker *marker)
{
    return lift(&(reserve_info_t){.name = name_of(marker)});
}

int list_markers(char *node, char **arguments)
{
    const reserve_info_msg_t *all = list_reservations();
    struct sg_marker_list list = {all->last_update, live_markers(all)};

    (void)arguments;
    SG_EACH (marker, &list.markers)
        marker->covers_node = marker_covers(marker, node);
    return answer(&sg_marker_list_schema, &list);
}

int write_marker(char *node, char **arguments)
{
    uint32_t verb = number_argument(arguments[0]);
    struct sg_marker marker;

    object_argument(arguments[1], &sg_marker_schema, &marker);
    if (!*marker.nodes)
        marker.nodes = node;
    return verb == SG_MAKE_MARKER     ? make_marker(&marker)
           : verb == SG_CHANGE_MARKER ? change_marker(&marker)
                                      : remove_marker(&marker);
}
