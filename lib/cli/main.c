/* The command line. */
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <signal.h>
#include <string.h>

#include "cli.h"

static const struct option options[] = {
    {"json", no_argument, NULL, 'j'},         {"dry-run", no_argument, NULL, 'n'},
    {"force", no_argument, NULL, 'F'},        {"if-stale", no_argument, NULL, 's'},
    {"for", required_argument, NULL, 'f'},    {"wait", optional_argument, NULL, 'w'},
    {"task", required_argument, NULL, 't'},   {"reboot", no_argument, NULL, 'r'},
    {"packages", no_argument, NULL, 'p'},     {"since", required_argument, NULL, 'T'},
    {"no-scan", no_argument, NULL, 'S'},      {"hooks-only", no_argument, NULL, 'H'},
    {"config", required_argument, NULL, 'c'}, {"by", required_argument, NULL, 'B'},
    {"soak", required_argument, NULL, 'K'},   {"nodes", required_argument, NULL, 'N'},
    {"all", no_argument, NULL, 'A'},          {"partition", required_argument, NULL, 'P'},
    {"help", no_argument, NULL, 'h'},         {0},
};

static const struct command {
    const char *name;
    verb *run;
    const char *options; /* the letters, from the table above, of those that it takes */
    int max_words;
    unsigned needs;
    const char *usage, *summary;
} commands[] = {
    {"status", do_status, "j", 0, 0, "[--json]", "show the work and what is pending"},
    {"fleet", do_fleet, "jTBP", 1, 0,
     "[--json] [--since TIME] [--by TIME] [--partition NAME] [NODELIST]",
     "show all nodes of the cluster"},
    {"history", do_history, "jT", 0, 0, "[--json] [--since TIME]",
     "show what was done to this node"},
    {"check", do_check, "", 0, 0, "", "exit 0 if idle, 1 if busy, 3 if unknown"},
    {"restart", do_restart, "nF", 1, WRITES_ANYWHERE | TRIES_SLURMD, "[--dry-run] [--force] [UNIT]",
     "restart now, or refuse if that is unsafe"},
    {"reload", do_reload, "n", 1, WRITES_ANYWHERE | TRIES_SLURMD, "[--dry-run] [UNIT]",
     "patch slurmd now, under its jobs"},
    {"request", do_request, "swtrpNPABK", 1, 0,
     "[--wait[=TIME]] [[--if-stale] UNIT | --reboot | --packages [NAME[=VERSION]...] |\n"
     "          --task NAME -- COMMAND...]\n"
     "          [--nodes LIST | --partition NAME | --all] [--by TIME] [--soak TIME]",
     "restart, reboot, upgrade or run a command as soon as that is safe, here or on those nodes"},
    {"cancel", do_cancel, "trpNPA", 1, 0,
     "[UNIT | --reboot | --packages | --task NAME] [--nodes LIST | --partition NAME | --all]",
     "withdraw a request or an order, or accept a failure"},
    {"hold", do_hold, "fNPA", INT_MAX, 0,
     "[--nodes LIST | --partition NAME | --all] [--for TIME] [REASON]",
     "pause automatic restarts and maintenance"},
    {"release", do_release, "NPA", 0, 0, "[--nodes LIST | --partition NAME | --all]",
     "resume them"},
    {"accept", do_accept, "", 1, 0, "UPDATE",
     "let all nodes take an update that is on trial, has failed or is rejected"},
    {"reject", do_reject, "", 1, 0, "UPDATE",
     "keep an update off all nodes, and undo it where it is installed"},
    {"enable", do_enable, "SH", 0, WRITES_ANYWHERE, "[--no-scan] [--hooks-only]",
     "protect this node"},
    {"disable", do_disable, "", 0, WRITES_ANYWHERE, "", "undo that"},
    {"doctor", do_doctor, "j", 0, TRIES_SLURMD, "[--json]", "check that this node is protected"},
    {"config", do_config, "j", 1, 0, "[--json] [FILE]",
     "check and print the settings in force, or those of FILE"},
    {"metrics", do_metrics, "", 0, 0, "", "print Prometheus text"},
    {"scan", do_scan, "nc", 0, WRITES_ANYWHERE, "[--dry-run [--config FILE]]",
     "request the restarts, packages and reboot that are needed, or list them"},
    {"poll", do_poll, "", 0, WRITES_ANYWHERE, "", "look for orders now"},
    {0},
};

/* Only slurmguard's own units and hooks call these. */
static const struct command own_commands[] = {
    {"run", do_run, "", 0, WRITES_ANYWHERE | TRIES_SLURMD, "", "serve requests"},
    {"apply", do_apply, "", 0, WRITES_ANYWHERE, "", "follow a change of the settings"},
    {"boot", do_boot, "", 0, 0, "", "let maintenance go before the first job"},
    {"intercept", do_intercept, "", 1, TRIES_SLURMD, "[UNIT]", "decide on a restart"},
    {"intercept-apt", do_intercept_apt, "", 0, 0, "", "decide on an apt command"},
    {0},
};

static const struct command *find_command(const struct command *command, const char *name)
{
    while (command->name && strcmp(command->name, name) != 0)
        command++;
    return command->name ? command : NULL;
}

static void print_commands(FILE *stream, const struct command *command)
{
    for (; command->name; command++)
        fprintf(stream, "  %s%s%s\n        %s\n", command->name, *command->usage ? " " : "",
                command->usage, command->summary);
}

static int print_help(FILE *stream, int status)
{
    fputs("Usage: slurmguard COMMAND [OPTION...]\n"
          "Restart slurmd without losing jobs.\n\n",
          stream);
    print_commands(stream, commands);
    fputs("  --help, --version\n\n"
          "UNIT defaults to the slurmd unit that is running.\n"
          "Exit status: 0 idle, done or sound; 1 busy, refused or a problem; 2 bad usage or\n"
          "configuration; 3 cannot tell; 4 the action failed. See slurmguard(8).\n\n"
          "Only slurmguard's own units and hooks call these:\n",
          stream);
    print_commands(stream, own_commands);
    return status;
}

static int misuse(const struct command *command, const char *what, const char *word)
{
    fprintf(stderr, "slurmguard: %s: %s\n", what, word);
    if (command)
        fprintf(stderr, "Usage: slurmguard %s %s\n", command->name, command->usage);
    else
        fputs("Try: slurmguard --help\n", stderr);
    return SLURMGUARD_INVALID;
}

static unsigned flag_of(int letter)
{
    switch (letter) {
    case 'n':
        return SLURMGUARD_DRY_RUN;
    case 'F':
        return SLURMGUARD_FORCE;
    case 's':
        return SLURMGUARD_IF_STALE;
    case 'p':
        return SLURMGUARD_PACKAGES;
    case 'r':
        return SLURMGUARD_REBOOT;
    case 'S':
        return SLURMGUARD_NO_SCAN;
    case 'H':
        return SLURMGUARD_HOOKS_ONLY;
    default:
        return 0;
    }
}

static int carry_out(const struct command *command, const struct arguments *arguments)
{
    struct slurmguard *guard = drop_privileges(command->needs) ? slurmguard_new() : NULL;

    if (!guard) {
        fprintf(stderr, "slurmguard: cannot start: %s\n", strerror(errno));
        return SLURMGUARD_FAILED;
    }
    /* A caller that ignores it would leave us no exit status of the programs that we run. */
    signal(SIGCHLD, SIG_DFL);
    slurmguard_listen(guard, print_line, NULL);

    int status = command->run(guard, arguments);

    slurmguard_free(guard);
    return status;
}

/* Only an order takes both --packages and --reboot, which is known when all options are read. */
static bool may_follow(int earlier, int letter)
{
    return !earlier || (strchr("rp", earlier) && strchr("rp", letter)) ||
           (earlier == 's' && letter == 's');
}

static const char *find_what_needs_nodes(const struct command *command,
                                         const struct arguments *arguments)
{
    if (arguments->flags & SLURMGUARD_PACKAGES && arguments->flags & SLURMGUARD_REBOOT)
        return "--packages with --reboot";
    if (command->run == do_request && arguments->by)
        return "--by";
    return arguments->soak ? "--soak" : NULL;
}

/* `argv` starts with the command's name. */
static int parse_and_run(const struct command *command, int argc, char **argv)
{
    struct arguments arguments = {0};

    opterr = 0;
    for (int letter, index = -1; (letter = getopt_long(argc, argv, ":h", options, &index)) != -1;) {
        if (letter == 'h')
            return print_help(stdout, SLURMGUARD_OK);
        if (letter == ':')
            return misuse(command, "this option needs a value", argv[optind - 1]);
        if (letter == '?')
            return misuse(command, "unknown option",
                          optopt ? (char[]){'-', (char)optopt, '\0'} : argv[optind - 1]);
        if (!strchr(command->options, letter))
            return misuse(command, "this command has no such option", options[index].name);
        arguments.flags |= flag_of(letter);
        arguments.json |= letter == 'j';
        if (strchr("trps", letter) && !may_follow(arguments.subject, letter))
            return misuse(command, "this option does not go with an earlier one",
                          options[index].name);
        if (strchr("trps", letter))
            arguments.subject = letter;
        if (letter == 't')
            arguments.task = optarg;
        arguments.waits |= letter == 'w';
        if (letter == 'f' || letter == 'w')
            arguments.duration = optarg;
        if (letter == 'c')
            arguments.config = optarg;
        if (letter == 'T')
            arguments.since = optarg;
        if (letter == 'B')
            arguments.by = optarg;
        if (letter == 'K')
            arguments.soak = optarg;
        if (strchr("NPA", letter) && (arguments.nodes || arguments.partition))
            return misuse(command, "this option does not go with an earlier one",
                          options[index].name);
        if (letter == 'N' || letter == 'A')
            arguments.nodes = letter == 'N' ? optarg : SLURMGUARD_ALL_NODES;
        if (letter == 'P')
            arguments.partition = optarg;
    }
    arguments.words = argv + optind;
    if (!selects_nodes(&arguments) && find_what_needs_nodes(command, &arguments))
        return misuse(command, "this goes only with --nodes, --partition or --all",
                      find_what_needs_nodes(command, &arguments));

    int max_words = !arguments.subject || arguments.subject == 's'           ? command->max_words
                    : arguments.subject != 'r' && command->run == do_request ? INT_MAX
                                                                             : 0;

    /* An order says itself why it takes no names. */
    if (argc - optind > max_words && !(selects_nodes(&arguments) && command->run == do_request))
        return misuse(command, "unexpected argument", arguments.words[max_words]);
    return carry_out(command, &arguments);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2)
        return print_help(stderr, SLURMGUARD_INVALID);
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
        return print_help(stdout, SLURMGUARD_OK);
    if (strcmp(argv[1], "--version") == 0) {
        printf("slurmguard %s\n", slurmguard_version());
        return SLURMGUARD_OK;
    }

    const struct command *command = find_command(commands, argv[1]);

    if (!command)
        command = find_command(own_commands, argv[1]);
    return command ? parse_and_run(command, argc - 1, argv + 1)
                   : misuse(NULL, "unknown command", argv[1]);
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);

    if (fflush(stdout) != 0 && status == SLURMGUARD_OK) {
        fprintf(stderr, "slurmguard: cannot write the output: %s\n", strerror(errno));
        return SLURMGUARD_FAILED;
    }
    return status;
}
