/* What /proc says of a process, and how slurmd was started. */
#include "harness.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/proc.h"
#include "slurm/slurmd.h"

TEST(status_gives_name_parent_and_real_user)
{
    struct sg_process process;

    ck_assert(sg_process_parse("Name:\tslurm stepd\nUmask:\t0022\nState:\tS (sleeping)\nPid:\t90\n"
                               "PPid:\t17\nTracerPid:\t0\nUid:\t1000\t0\t0\t0\n",
                               &process));
    ck_assert_str_eq(process.name, "slurm stepd");
    ck_assert(process.parent == 17 && process.uid == 1000 && !process.zombie);
}

TEST(a_status_that_is_incomplete_is_an_error)
{
    static const char *const texts[] = {"", "Name:\tx\nPPid:\t1\n", "PPid:\t1\nUid:\t0\n",
                                        "Name:\tx\nPPid:\t2147483648\nUid:\t0\n"};

    EACH (text, texts)
        ck_assert_msg(!sg_process_parse(*text, &(struct sg_process){0}) && errno == EBADMSG, "%s",
                      *text);
}

TEST(a_name_cannot_forge_the_lines_below_it)
{
    struct sg_process process;

    prctl(PR_SET_NAME, "x\nPPid:\t1");
    ck_assert(sg_process_read(getpid(), &process));
    ck_assert_int_eq(process.parent, getppid());
    prctl(PR_SET_NAME, "x\nState:\tZ");
    ck_assert(sg_process_read(getpid(), &process) && !process.zombie);
}

static bool any_child(pid_t pid, const struct sg_process *process, const void *data)
{
    (void)pid;
    (void)process;
    (void)data;
    return true;
}

TEST(a_child_counts_until_it_ends_though_nobody_reaps_it)
{
    pid_t child = fork();

    if (child == 0)
        _exit(pause());
    ck_assert_int_gt(child, 0);
    ck_assert_int_eq(sg_process_find_child(getpid(), any_child, NULL), child);
    kill(child, SIGKILL);
    ck_assert_int_eq(waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
    ck_assert_int_eq(sg_process_find_child(getpid(), any_child, NULL), 0);
}

static pid_t start_child(void)
{
    pid_t child = fork();

    if (child == 0)
        _exit(prctl(PR_SET_PDEATHSIG, SIGKILL) || pause());
    ck_assert_int_gt(child, 0);
    return child;
}

static void end_child(pid_t child)
{
    kill(child, SIGKILL);
    ck_assert_int_eq(waitpid(child, NULL, 0), child);
}

static bool is_this_one(pid_t pid, const struct sg_process *process, const void *data)
{
    (void)process;
    return pid == *(const pid_t *)data;
}

TEST(the_last_of_more_children_than_one_page_lists_is_found)
{
    size_t count = 0;

    /* Zombies are listed too, and take no memory. */
    for (; count < 1200; count++)
        if (fork() == 0)
            _exit(0);

    pid_t last = start_child();

    ck_assert_int_eq(sg_process_find_child(getpid(), is_this_one, &last), last);
    ck_assert_int_eq(sg_process_find(is_this_one, &last), last);
    end_child(last);
    while (wait(NULL) > 0)
        count--;
    ck_assert_uint_eq(count, 0);
}

static struct {
    pid_t first, second, late;
} family;

/* Leaves a list as the kernel's is after a skip: with a child that is gone, and lacking another. */
static bool disturb(pid_t pid, const struct sg_process *process, const void *data)
{
    (void)process;
    (void)data;
    if (pid == family.first && !family.late) {
        end_child(family.second);
        family.late = start_child();
    }
    return pid == family.late;
}

TEST(a_list_of_children_in_which_one_has_ended_is_not_trusted)
{
    family.first = start_child();
    family.second = start_child();

    pid_t found = sg_process_find_child(getpid(), disturb, NULL);

    ck_assert(family.late > 0 && found == family.late);
    end_child(family.first);
    end_child(family.late);
}

#define PARSE(arguments, environment, slurmd)                                                      \
    sg_slurmd_parse(arguments, sizeof(arguments), environment, sizeof(environment), slurmd)

TEST(slurmd_s_options_are_read_as_getopt_reads_them)
{
    struct sg_slurmd slurmd;

    sg_slurmd_clear(guard, &slurmd);
    PARSE("slurmd\0-Dcb\0-N\0n1\0-f/etc/s.conf\0-d\0/opt/stepd\0--systemd",
          "SLURM_CONF=/other\0LD_LIBRARY_PATH=/opt/lib", &slurmd);
    ck_assert(slurmd.cleans && slurmd.reports_reboot && slurmd.notifies_systemd &&
              !slurmd.is_dynamic);
    ck_assert_str_eq(slurmd.address.node, "n1");
    ck_assert_str_eq(slurmd.address.conf, "/etc/s.conf");
    ck_assert_str_eq(slurmd.address.library_path, "/opt/lib");
    ck_assert_str_eq(slurmd.stepd, "/opt/stepd");
}

TEST(letters_in_an_option_s_value_are_no_options)
{
    struct sg_slurmd slurmd;

    sg_slurmd_clear(guard, &slurmd);
    PARSE("slurmd\0-Nbc1\0-L\0-c\0-Fbig-cpu\0-f", "", &slurmd);
    ck_assert(!slurmd.cleans && !slurmd.reports_reboot && slurmd.is_assigned);
    ck_assert_str_eq(slurmd.address.node, "bc1");
}

TEST(a_version_gives_its_release)
{
    ck_assert_uint_eq(sg_slurm_release("slurm-wlm 22.05.8\n"), 2205);
    ck_assert_uint_eq(sg_slurm_release("25.11.0-0rc1"), 2511);
    ck_assert_uint_eq(sg_slurm_release("slurm 24"), 0);
    ck_assert_uint_eq(sg_slurm_release(""), 0);
}
