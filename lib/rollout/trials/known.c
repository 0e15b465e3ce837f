#include "rollout/trials/known.h"

#include "state/requests.h"
#include "state/store.h"

/* Release 1.2 has stored a verdict in place of the record. */
struct stored_trial {
    const char *key, *record, *verdict;
    int64_t since, asked_at;
};

struct trials_file {
    struct SG_LIST_OF(struct stored_trial) trials;
    struct sg_known_trials known;
};

// clang-format off
static const struct sg_schema trial_schema = SG_SCHEMA(1, stored_trial,
    SG_MEMBER(stored_trial, SG_STRING, key),
    SG_MEMBER(stored_trial, SG_STRING, record),
    SG_MEMBER(stored_trial, SG_STRING, verdict),
    SG_MEMBER(stored_trial, SG_NUMBER, since),
    SG_MEMBER(stored_trial, SG_NUMBER, asked_at));

static const struct sg_schema need_schema = SG_SCHEMA(1, sg_trial_need,
    SG_MEMBER(sg_trial_need, SG_STRING, name),
    SG_MEMBER(sg_trial_need, SG_NUMBER, soak),
    SG_MEMBER(sg_trial_need, SG_STRING, key_of_1_2));

static const struct sg_schema file_schema = SG_SCHEMA(1, trials_file,
    SG_LIST_MEMBER(trials_file, trials, &trial_schema),
    SG_LIST_MEMBER(trials_file, known.needs, &need_schema),
    SG_MEMBER(trials_file, SG_STRING, known.node),
    SG_MEMBER(trials_file, SG_NAMES, known.down),
    SG_MEMBER(trials_file, SG_NAMES, known.gone),
    SG_MEMBER(trials_file, SG_BOOL, known.is_out_of_service),
    SG_MEMBER(trials_file, SG_BOOL, known.is_current),
    SG_MEMBER(trials_file, SG_NUMBER, known.answered_at),
    SG_MEMBER(trials_file, SG_NUMBER, known.changed_at),
    SG_MEMBER(trials_file, SG_NUMBER, known.look_at),
    SG_MEMBER(trials_file, SG_NUMBER, known.cluster_size));
// clang-format on

struct sg_known_trials sg_known_trials_load(struct slurmguard *guard)
{
    struct trials_file file = {0};

    sg_load(guard, sg_state_path(guard, "trials"), &file_schema, &file);
    SG_EACH (stored, &file.trials) {
        struct sg_marker marker = {.kind = SG_TRIAL_MARKER, .key = stored->key, .nodes = "unknown"};

        if (*stored->record) {
            sg_marker_parse(guard, stored->record, &marker);
        } else if (sg_equal(stored->verdict, "passed")) {
            marker.state = SG_MARKED_PASSED;
            marker.since = stored->since;
            marker.until = stored->asked_at;
        } else {
            continue;
        }
        SG_ADD(guard, &file.known.markers, &marker);
    }
    return file.known;
}

bool sg_known_trials_save(struct slurmguard *guard, const struct sg_known_trials *known,
                          struct sg_error *error)
{
    struct trials_file file = {.known = *known};

    SG_EACH (marker, &known->markers)
        SG_ADD(guard, &file.trials,
               (&(struct stored_trial){.key = marker->key,
                                       .record = sg_marker_format(guard, marker)}));
    return sg_save(guard, sg_state_path(guard, "trials"), &file_schema,
                   file.trials.count || known->needs.count ? &file : NULL, error);
}

struct sg_trial_need *sg_find_trial_need(const struct sg_known_trials *known, const char *name)
{
    SG_EACH (need, &known->needs)
        if (sg_equal(need->name, name))
            return need;
    return NULL;
}

static const char *as_text(struct slurmguard *guard, const struct sg_markers *markers)
{
    struct sg_names records = {0};

    SG_EACH (marker, markers)
        sg_names_add(guard, &records, sg_marker_format(guard, marker));
    return sg_join(guard, &records, "\n");
}

/* Those that count, one for each version. Of two that rank alike, that is the first. */
static struct sg_markers pick(struct slurmguard *guard, const struct sg_markers *all)
{
    struct sg_markers picked = {0};

    SG_EACH (marker, all)
        if (marker == sg_find_trial(all, sg_version_key(guard, marker->key)))
            SG_ADD(guard, &picked, marker);
    return picked;
}

/* True if the controller has it already, or has no use for it. */
static bool write_if_lacking(struct slurmguard *guard, const struct sg_reservations *list,
                             const struct sg_marker *marker)
{
    SG_EACH (listed, &list->markers) {
        if (listed->kind != SG_TRIAL_MARKER || !sg_equal(listed->key, marker->key))
            continue;
        if (sg_equal(sg_marker_format(guard, listed), sg_marker_format(guard, marker)))
            return true;
        sg_change_marker(guard, list->address, listed, marker, NULL);
        return false;
    }
    if (marker->until <= list->now || marker->state == SG_MARKED_WITHDRAWN)
        return true;
    sg_make_marker(guard, list->address, marker, NULL);
    return false;
}

/*
 * A node that is up puts back its own unfinished trial, unless slurmguard is disabled there. A
 * controller that has restarted shows no start of a slurmd that it has not heard from since.
 */
static bool is_left_to_its_node(struct slurmguard *guard, const struct sg_reservations *list,
                                const struct sg_marker *marker)
{
    struct sg_address holder = sg_address_of(list->address, marker->nodes);
    struct sg_node node;

    return (marker->state == SG_MARKED_BEGUN || marker->state == SG_MARKED_SOAKING) &&
           !sg_is_own(list, marker->nodes) &&
           sg_ask(guard, &holder, SG_PEEK_NODE, NULL, &node, NULL) == SG_ANSWER_DONE &&
           node.slurmd_started && !node.down && !node.pending;
}

static bool is_worth_remembering(struct slurmguard *guard, const struct sg_known_trials *known,
                                 const struct sg_reservations *list, const struct sg_marker *marker)
{
    bool is_listed = sg_find_trial(&list->markers, marker->key);

    /* A node with a long job must not depend on the marker of a pass. */
    if (marker->state == SG_MARKED_PASSED || marker->state == SG_MARKED_ACCEPTED)
        return marker->until > list->now ||
               (!is_listed && marker->until + SG_TRIAL_LIFE > list->now);
    /* After a longer absence, the marker that has ended this one may have come and gone. */
    return marker->until > list->now && known->answered_at + SG_PASSED_LIFE > list->now &&
           (is_listed ||
            (marker->state != SG_MARKED_WITHDRAWN && !is_left_to_its_node(guard, list, marker)));
}

static bool has_passed(struct slurmguard *guard, const struct sg_known_trials *known,
                       const struct sg_marker *trial)
{
    const struct sg_marker *latest =
        sg_find_trial(&known->markers, sg_version_key(guard, trial->key));

    return latest && latest->state == SG_MARKED_PASSED;
}

static void extend(struct slurmguard *guard, const struct sg_markers *all, struct sg_marker *marker,
                   int64_t now)
{
    /* A failure stays for as long as a node waits. */
    if (marker->state == SG_MARKED_FAILED && marker->until < now + SG_TRIAL_LIFE / 2 &&
        sg_load_request(guard, sg_name_in_key(guard, marker->key)) &&
        !sg_is_superseded(guard, all, marker))
        marker->until = now + SG_TRIAL_LIFE;
    /* An acceptance of 1.2 has no end. */
    if (marker->state == SG_MARKED_ACCEPTED && !marker->until)
        marker->until = now + SG_PASSED_LIFE;
    /* A pass stays for as long as a failure that it has superseded. */
    SG_EACH (other, all)
        if (other->state == SG_MARKED_FAILED && other->until > marker->until &&
            sg_is_superseded(guard, &(struct sg_markers){.count = 1, .at = marker}, other))
            marker->until = other->until;
}

bool sg_exchange_listed_trials(struct slurmguard *guard, struct sg_reservations list,
                               struct sg_known_trials *known, const struct sg_markers *own)
{
    const char *before = as_text(guard, &known->markers);
    struct sg_markers all = {0};
    bool lacked_none = true;

    known->is_current = true;
    SG_EACH (marker, own)
        SG_ADD(guard, &all, marker);
    SG_EACH (marker, &list.markers)
        SG_ADD(guard, &all, marker);
    SG_EACH (marker, &known->markers)
        if (is_worth_remembering(guard, known, &list, marker))
            SG_ADD(guard, &all, marker);
    known->markers = pick(guard, &all);
    SG_EACH (marker, &known->markers) {
        extend(guard, &known->markers, marker, list.now);
        if (marker->state != SG_MARKED_UNKNOWN)
            lacked_none &= write_if_lacking(guard, &list, marker);
    }
    /* The marker of a failure would outlast that of the pass which has followed it. */
    SG_EACH (marker, &list.markers)
        if (marker->kind == SG_TRIAL_MARKER && marker->state == SG_MARKED_FAILED &&
            has_passed(guard, known, marker))
            sg_remove_reservation(guard, list.address, marker->name, NULL);
    known->node = list.address->node;
    known->answered_at = list.now;
    if (!sg_equal(before, as_text(guard, &known->markers)))
        known->changed_at = sg_wall_seconds();
    return lacked_none;
}

bool sg_exchange_trials(struct slurmguard *guard, const struct sg_address *address,
                        struct sg_known_trials *known, const struct sg_markers *own)
{
    struct sg_reservations list;

    known->is_current = false;
    return !sg_list_reservations(guard, address, SG_PEEK_RESERVATIONS, &list, NULL) &&
           sg_exchange_listed_trials(guard, list, known, own);
}

bool sg_lists_new_failure(struct slurmguard *guard, const struct sg_reservations *list,
                          const struct sg_known_trials *known)
{
    SG_EACH (marker, &list->markers) {
        if (marker->kind != SG_TRIAL_MARKER || marker->state != SG_MARKED_FAILED)
            continue;

        const char *key = sg_version_key(guard, marker->key);
        const struct sg_marker *copy = sg_find_trial(&known->markers, key);

        if (marker == sg_find_trial(&list->markers, key) && (!copy || sg_outranks(marker, copy)))
            return true;
    }
    return false;
}
