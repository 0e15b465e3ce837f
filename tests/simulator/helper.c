/* The real slurmguard-controller, run inside its caller, with an output and memory of its own. */
#include "world.h"

#include <netdb.h>

int helper_main(int argc, char **argv);
void *__real_calloc(size_t count, size_t size);
void __real_free(void *memory);
_Noreturn void __real_exit(int status);

static ssize_t take_output(void *cookie, const char *bytes, size_t size)
{
    char *text = strndup(bytes, size);

    print(text);
    free(text);
    return (ssize_t)size;
}

void prepare_helper(void)
{
    stdout = fopencookie(NULL, "w", (cookie_io_functions_t){.write = take_output});
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){0});
}

int run_helper(const char *const *argv)
{
    int argc = 0;

    while (argv[argc])
        argc++;
    work_for(2 * SG_MSEC);
    current->program->is_helper = true;
    return helper_main(argc, (char **)argv);
}

void end_helper(struct program *program)
{
    fflush(stdout);
    program->is_helper = false;
    while (program->block_count)
        free(program->blocks[--program->block_count]);
    free((void *)program->blocks);
}

static struct program *running_helper(void)
{
    return current && current->program && current->program->is_helper ? current->program : NULL;
}

FAKE(void *, calloc, size_t count, size_t size)
{
    struct program *helper = running_helper();
    void *block = __real_calloc(count, size);

    if (!helper)
        return block;
    if (helper->block_count % 64 == 0) {
        void **larger =
            (void **)reallocarray((void *)helper->blocks, helper->block_count + 64, sizeof(void *));

        if (!larger)
            abort();
        helper->blocks = larger;
    }
    return helper->blocks[helper->block_count++] = block;
}

FAKE(void, free, void *block)
{
    struct program *helper = running_helper();

    for (size_t i = helper ? helper->block_count : 0; i-- > 0;) {
        if (helper->blocks[i] == block) {
            helper->blocks[i] = helper->blocks[--helper->block_count];
            break;
        }
    }
    __real_free(block);
}

FAKE(void, exit, int status)
{
    if (!current || !current->guard)
        __real_exit(status);
    promise(running_helper(), "the library exits");
    exit_program(status);
}

FAKE(int, setenv, const char *name, const char *value, int replaces)
{
    return 0;
}

FAKE(int, getaddrinfo, const char *host, const char *service, const struct addrinfo *hints,
     struct addrinfo **found)
{
    return EAI_NONAME;
}
