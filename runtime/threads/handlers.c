/* Runs the program's signal handlers through a trampoline that unparks the thread. A handler may
 * read and move pointers, or leave by longjmp, which a parked thread must not. */
#include "threads/interpose.h"
#include "threads/thread.h"

#include <dlfcn.h>
#include <signal.h>

typedef void handler_fn(int, siginfo_t *, void *);

static handler_fn *_Atomic handlers[NSIG];
static __thread volatile bool probed __attribute__((tls_model("initial-exec")));

/* A handler of one parameter ignores the other two. */
static void trampoline(int number, siginfo_t *info, void *context)
{
    this_thread.ran_handler = true;
    thread_unpark();
    atomic_load (&handlers[number])(number, info, context);
}

/* Returns what to install in place of `wanted`. */
static handler_fn *wrap(int number, handler_fn *wanted)
{
    /* The small values are SIG_ERR, SIG_DFL, SIG_IGN and SIG_HOLD. */
    if ((uintptr_t)wanted + 1 <= (uintptr_t)SIG_HOLD + 1 || wanted == trampoline)
        return wanted;
    atomic_store(&handlers[number], wanted);
    return trampoline;
}

static bool is_signal(int number)
{
    return number > 0 && number < NSIG;
}

INTERPOSE(sigaction)
{
    word_function *original = original_function(&original_sigaction);
    int number = (int)a;
    probed = true;
    if (!is_signal(number))
        return original(a, b, c, d, e, f);
    handler_fn *before = atomic_load(&handlers[number]);
    struct sigaction action;
    if (b) {
        action = *(const struct sigaction *)b;
        action.sa_sigaction = wrap(number, action.sa_sigaction);
    }
    int result = (int)original(a, b ? (long)&action : 0, c, d, e, f);
    struct sigaction *old = (struct sigaction *)c;
    if (result == 0 && old && old->sa_sigaction == trampoline)
        old->sa_sigaction = before;
    return result;
}

static long set_handler(struct original *original, int number, handler_fn *wanted)
{
    if (!is_signal(number))
        return original_function(original)(number, (long)wanted, 0, 0, 0, 0);
    handler_fn *before = atomic_load(&handlers[number]);
    long old = original_function(original)(number, (long)wrap(number, wanted), 0, 0, 0, 0);
    return old == (long)trampoline ? (long)before : old;
}

#define SETS_HANDLER(name)                                                                         \
    INTERPOSE(name)                                                                                \
    {                                                                                              \
        (void)c, (void)d, (void)e, (void)f;                                                        \
        return set_handler(&original_##name, (int)a, (handler_fn *)b);                             \
    }

SETS_HANDLER(signal)
SETS_HANDLER(__sysv_signal) /* what signal means under a strict -std */
SETS_HANDLER(sysv_signal)
SETS_HANDLER(bsd_signal)
SETS_HANDLER(sigset)

bool interposers_are_called(void)
{
    int (*first)(int, const struct sigaction *, struct sigaction *);
    *(void **)&first = dlsym(RTLD_DEFAULT, "sigaction");
    struct sigaction action;
    probed = false;
    first(SIGURG, NULL, &action);
    return probed;
}
