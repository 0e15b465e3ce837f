/* status, for people. */
#include <inttypes.h>
#include <libsmartcols.h>
#include <locale.h>
#include <pwd.h>
#include <string.h>
#include <time.h>
#include <wchar.h>

#include "cli.h"

#define NAME_COLUMNS 40
#define NAME_BYTES 256
#define FILES_SHOWN 3

const char *user_name(uid_t uid)
{
    /* A lookup may cross the network, and a job's steps stand together. */
    static uid_t known = (uid_t)-1;
    static char name[256];

    if (uid == (uid_t)-1)
        return NULL;
    if (uid != known) {
        const struct passwd *user = getpwuid(uid);

        if (user)
            snprintf(name, sizeof(name), "%s", user->pw_name);
        else
            snprintf(name, sizeof(name), "%u", uid);
        known = uid;
    }
    return name;
}

static const char *age(int64_t since, char text[32])
{
    int64_t seconds = time(NULL) - since, minutes = seconds / 60, hours = minutes / 60;

    if (hours >= 24)
        snprintf(text, 32, "%" PRId64 "d %dh", hours / 24, (int)(hours % 24));
    else if (hours > 0)
        snprintf(text, 32, "%dh %dmin", (int)hours, (int)(minutes % 60));
    else if (minutes > 0)
        snprintf(text, 32, "%dmin %ds", (int)minutes, (int)(seconds % 60));
    else
        snprintf(text, 32, "%ds", seconds > 0 ? (int)seconds : 0);
    return text;
}

const char *date(int64_t when, char text[48])
{
    const struct tm *local = localtime(&(time_t){when});

    return local && strftime(text, 48, "%Y-%m-%d %H:%M:%S %Z", local) ? text : "?";
}

/* The C library calls these printable, yet they would reorder the rest of the row. */
static bool is_bidirectional_control(wchar_t c)
{
    return c == 0x61c || c == 0x200e || c == 0x200f || (c >= 0x202a && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

/* Cut to fit, since the widest name sets the width of every row. */
static const char *shown_name(const char *name, char text[NAME_BYTES])
{
    size_t used = 0, columns = 0, cut = 0;

    for (size_t length; *name; name += length) {
        wchar_t c = 0;

        length = mbrtowc(&c, name, strlen(name), &(mbstate_t){0});

        bool is_valid = length <= strlen(name), is_masked = is_bidirectional_control(c);
        int width = is_masked ? 1 : is_valid && strncmp(name, "\\x", 2) != 0 ? wcwidth(c) : -1;

        if (!is_valid)
            length = 1;
        /* libsmartcols writes what is not printable, and the backslash of a \x, as \xNN. */
        columns += width < 0 ? length * strlen("\\xNN") : (size_t)width;
        if (columns > NAME_COLUMNS || used + length + sizeof("...") > NAME_BYTES) {
            memcpy(text + cut, "...", sizeof("..."));
            return text;
        }
        memcpy(text + used, is_masked ? "?" : name, is_masked ? 1 : length);
        used += is_masked ? 1 : length;
        if (columns + strlen("...") <= NAME_COLUMNS)
            cut = used;
    }
    text[used] = '\0';
    return used ? text : "-";
}

static bool add_row(struct libscols_table *table, const struct slurmguard_step *step)
{
    struct libscols_line *line = scols_table_new_line(table, NULL);
    const char *user = user_name(step->uid);
    char job[16], name[NAME_BYTES], elapsed[32];
    const char *cells[] = {job, step->step, user ? user : "-", shown_name(step->name, name),
                           age(step->started, elapsed)};

    snprintf(job, sizeof(job), "%u", step->job_id);
    for (size_t i = 0; line && i < sizeof(cells) / sizeof(cells[0]); i++)
        if (scols_line_set_data(line, i, cells[i]) != 0)
            return false;
    return line != NULL;
}

static bool print_steps(const struct slurmguard_status *status)
{
    struct libscols_table *table = scols_new_table();
    bool done = table && scols_table_new_column(table, "JOB", 0, SCOLS_FL_RIGHT) &&
                scols_table_new_column(table, "STEP", 0, 0) &&
                scols_table_new_column(table, "USER", 0, 0) &&
                scols_table_new_column(table, "NAME", 0, SCOLS_FL_TRUNC) &&
                scols_table_new_column(table, "AGE", 0, SCOLS_FL_RIGHT) &&
                scols_table_set_column_separator(table, "  ") == 0;

    for (size_t i = 0; done && i < status->step_count; i++)
        done = add_row(table, status->steps[i]);
    putchar('\n');
    done = done && scols_print_table(table) == 0;
    scols_unref_table(table);
    return done;
}

static void print_stale(const struct slurmguard_stale *stale)
{
    char when[48], elapsed[32];

    printf("Stale:   %s", stale->unit);
    if (stale->since)
        printf(" since %s (%s)", date(stale->since, when), age(stale->since, elapsed));
    for (size_t i = 0; i < stale->file_count && i < FILES_SHOWN; i++)
        printf("%s%s", i ? ", " : "\n         because of: ", stale->files[i]);
    if (stale->file_count > FILES_SHOWN)
        printf(" and %zu more", stale->file_count - FILES_SHOWN);
    putchar('\n');
}

static void print_state(const struct slurmguard_status *status)
{
    const struct slurmguard_hold *hold = status->hold;
    char when[48], until[48], elapsed[32];

    printf("Verdict: %s (%s)\n", slurmguard_verdict_name(status->verdict), status->reason);
    if (status->config_error)
        printf("Config:  %s\n", status->config_error);
    if (status->storage_error)
        printf("Storage: %s\n", status->storage_error);
    if (hold)
        printf("Hold:    %sby %s since %s, until %s%s%s\n",
               hold->central ? "on the controller, " : "", hold->who, date(hold->since, when),
               hold->until ? date(hold->until, until) : "released", *hold->reason ? ": " : "",
               hold->reason);
    for (size_t i = 0; i < status->stale_count; i++)
        print_stale(status->stale[i]);
    if (status->stale_error)
        printf("Stale:   cannot tell: %s\n", status->stale_error);
    if (status->needed_reboot)
        printf("Reboot:  needed: %s\n", status->needed_reboot);
    for (size_t i = 0; i < status->trial_count; i++)
        printf("Trial:   %s\n", status->trials[i]->detail);
    if (status->pending_count == 0)
        puts("Pending: nothing");
    for (size_t i = 0; i < status->pending_count; i++) {
        const struct slurmguard_pending *pending = status->pending[i];

        printf("Pending: %s%s since %s (%s%s)\n         waiting: %s\n",
               pending->task                              ? "task "
               : strcmp(pending->action, "restart") == 0  ? "restart of "
               : strcmp(pending->action, "packages") == 0 ? "upgrade of "
                                                          : "",
               pending->task ? pending->task : pending->unit, date(pending->since, when),
               age(pending->since, elapsed), pending->overdue ? ", overdue" : "", pending->detail);
        if (pending->origin)
            printf("         from:    %s\n", pending->origin);
        if (pending->expected_by)
            printf("         expected: by %s, if no further job starts\n",
                   date(pending->expected_by, when));
    }
    if (status->last_restart)
        printf("Last:    %s, %s\n", date(status->last_restart->time, when),
               status->last_restart->detail);
}

int do_status(struct slurmguard *guard, const struct arguments *arguments)
{
    struct slurmguard_status *status = slurmguard_status(guard);

    if (!status)
        return conclude(guard, SLURMGUARD_CANNOT_TELL);

    /* Busy is an answer here, not a failure: `check` is the one for exit statuses. */
    int result = status->verdict == SLURMGUARD_UNKNOWN ? SLURMGUARD_CANNOT_TELL : SLURMGUARD_OK;

    if (arguments->json) {
        print_json(status_as_json(status));
    } else {
        setlocale(LC_CTYPE, "");
        print_state(status);
        if (status->step_count && !print_steps(status))
            result = SLURMGUARD_FAILED;
    }
    slurmguard_status_free(status);
    if (!slurmguard_is_node(guard))
        conclude(guard, SLURMGUARD_INVALID);
    return result;
}
