/* Loading LLVM takes longer than compiling a small file. So this library, preloaded into clang,
 * runs each job of clang's driver in a fork of the process that has loaded it already. */
#include "../hook.h"

#include "../fail.h"
#include "compile.h"

#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

static struct compiler compiler;
static const char *driver; /* mayfly-cc, which clang takes for itself */

static int run(char *const *argv)
{
    struct words job = {0};
    for (argv++; *argv; argv++)
        add_expanded(&job, *argv);
    return generates_code(&job) ? compile_with_barriers(&compiler, &job)
                                : run_clang(&compiler, &job);
}

/* The linker and the assembler are spared the hook. */
static void restore_environment(void)
{
    const char *preload = getenv("LD_PRELOAD");
    int descriptor;
    if (!preload || sscanf(preload, HOOK_PRELOAD, &descriptor) != 1)
        fail("only mayfly-cc may preload " HOOK_FILE);
    close(descriptor);
    const char *users = strchr(preload, ':');
    if (users)
        setenv("LD_PRELOAD", users + 1, true);
    else
        unsetenv("LD_PRELOAD");
}

static int hooked_main(int argc, char **argv, char **environment)
{
    (void)environment;
    restore_environment();
    compiler.prefix = argv[1] + strlen(HOOK_ARGUMENT);
    driver = argv[1] = argv[0];
    argv++;
    bool is_job = argc > 2 && MATCHES(argv[1], "-cc1*");
    return is_job ? run(argv) : compiler.main(argc - 1, argv, environ);
}

typedef int start_fn(main_fn *main, int argc, char **argv, void *, void *, void *, void *);
start_fn __libc_start_main;

EXPORTED int __libc_start_main(main_fn *main, int argc, char **argv, void *init, void *fini,
                               void *loader_fini, void *stack_end)
{
    start_fn *start = (start_fn *)dlsym(RTLD_NEXT, "__libc_start_main");
    compiler.main = main;
    return start(hooked_main, argc, argv, init, fini, loader_fini, stack_end);
}

/* A job that does not come this way calls mayfly-cc, and gets to `run` after a second load. */
#ifndef LLVM_STARTS_ONLY_ONCE
EXPORTED int posix_spawn(pid_t *restrict child, const char *restrict path,
                         const posix_spawn_file_actions_t *restrict actions,
                         const posix_spawnattr_t *restrict attributes, char *const *restrict argv,
                         char *const *restrict environment)
{
    if (strcmp(path, driver) != 0 || actions || attributes) {
        __typeof__(posix_spawn) *spawn = (__typeof__(posix_spawn) *)dlsym(RTLD_NEXT, "posix_spawn");
        return spawn(child, path, actions, attributes, argv, environment);
    }
    *child = fork();
    if (*child == 0)
        exit(run(argv));
    return *child < 0 ? errno : 0;
}
#endif
