/* Runs the program's signal handlers through a trampoline. A handler may read and move pointers, or
 * leave by longjmp. So the trampoline unparks a parked thread, and puts the signal off while the
 * thread is inside Mayfly. */
#include "os/interrupt.h"
#include "threads/interpose.h"
#include "threads/thread.h"

#include <dlfcn.h>
#include <signal.h>

static os_handler_fn *_Atomic handlers[NSIG];
static _Atomic bool added_siginfo[NSIG];
static _Atomic pthread_t prober;
static _Atomic bool is_called;

/* It may never return, so the thread first forgets what it knows of the frames that it is in. A
 * handler of one parameter ignores the other two. */
static void run_handler(os_handler_fn *handler, int number, siginfo_t *info, void *context)
{
    struct os_stack_switch stack_switch = this_thread.stack_switch;
    struct os_cleanup *cleanup = this_thread.cleanup, place;
    this_thread.stack_switch = (struct os_stack_switch){0};
    this_thread.cleanup = NULL;
    if (cleanup)
        os_cleanup_set_aside(cleanup, &place);
    handler(number, info, context);
    if (cleanup)
        os_cleanup_put_back(&place);
    this_thread.cleanup = cleanup;
    this_thread.stack_switch = stack_switch;
}

OS_HANDLER static void trampoline(int number, siginfo_t *info, void *context)
{
    os_handler_fn *handler = atomic_load(&handlers[number]);
    if (!thread_has_record()) {
        handler(number, info, context);
        return;
    }
    if ((this_thread.busy || this_thread.shielded) &&
        os_put_off_signal(number, info, context, trampoline, &this_thread.signal_mask)) {
        this_thread.owes_signals = true;
        return;
    }
    this_thread.ran_handler = true;
    uintptr_t interrupted_at = os_interrupted_at(context);
    struct parking parking = thread_interrupt_parking();
    run_handler(handler, number, info, context);
    /* The call may restart, unless the handler has sent the thread elsewhere. */
    if (os_interrupted_at(context) == interrupted_at)
        thread_resume_parking(parking);
}

/* The trampoline needs the context, which AArch64 passes only with SA_SIGINFO. */
static void wrap(int number, struct sigaction *action)
{
    if (action->sa_sigaction == trampoline)
        return;
    bool is_function = action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
    atomic_store(&added_siginfo[number], is_function && !(action->sa_flags & SA_SIGINFO));
    if (!is_function)
        return;
    atomic_store(&handlers[number], action->sa_sigaction);
    action->sa_sigaction = trampoline;
    action->sa_flags |= SA_SIGINFO;
}

static bool is_signal(int number)
{
    return number > 0 && number < NSIG;
}

INTERPOSE(sigaction)
{
    word_function *original = original_function(&original_sigaction);
    int number = (int)a;
    if (atomic_load(&prober) == pthread_self())
        atomic_store(&is_called, true);
    if (!is_signal(number))
        return original(a, b, c, d, e, f);
    os_handler_fn *before = atomic_load(&handlers[number]);
    bool added = atomic_load(&added_siginfo[number]);
    struct sigaction action;
    if (b) {
        action = *(const struct sigaction *)b;
        wrap(number, &action);
    }
    int result = (int)original(a, b ? (long)&action : 0, c, d, e, f);
    struct sigaction *old = (struct sigaction *)c;
    if (result == 0 && old && old->sa_sigaction == trampoline)
        old->sa_sigaction = before;
    if (result == 0 && old && added)
        old->sa_flags &= ~SA_SIGINFO;
    return result;
}

/* The C library chooses the flags, and then the trampoline goes in. */
static long set_handler(struct original *original, int number, long wanted)
{
    long old = original_function(original)(number, wanted, 0, 0, 0, 0);
    if (old == (long)SIG_ERR || !is_signal(number))
        return old;
    os_handler_fn *before = atomic_load(&handlers[number]);
    word_function *exchange = original_function(&original_sigaction);
    struct sigaction action = {0};
    exchange(number, 0, (long)&action, 0, 0, 0);
    wrap(number, &action);
    if (action.sa_sigaction == trampoline)
        exchange(number, (long)&action, 0, 0, 0, 0);
    return old == (long)trampoline ? (long)before : old;
}

#define SETS_HANDLER(name)                                                                         \
    INTERPOSE(name)                                                                                \
    {                                                                                              \
        (void)c, (void)d, (void)e, (void)f;                                                        \
        return set_handler(&original_##name, (int)a, b);                                           \
    }

SETS_HANDLER(signal)
SETS_HANDLER(__sysv_signal) /* what signal means under a strict -std */
SETS_HANDLER(sysv_signal)
SETS_HANDLER(bsd_signal)
SETS_HANDLER(sigset)

#if !OS_INTERRUPTS_CANNOT_BE_BLOCKED
static long set_mask(struct original *original, long how, const sigset_t *set, long old)
{
    sigset_t allowed;
    if (set) {
        allowed = *set;
        os_allow_interrupts(&allowed);
    }
    return original_function(original)(how, set ? (long)&allowed : 0, old, 0, 0, 0);
}

#define SETS_MASK(name)                                                                            \
    INTERPOSE(name)                                                                                \
    {                                                                                              \
        (void)d, (void)e, (void)f;                                                                 \
        return set_mask(&original_##name, a, (const sigset_t *)b, c);                              \
    }

SETS_MASK(pthread_sigmask)
SETS_MASK(sigprocmask)

#ifdef MAYFLY_STATIC
/* It blocks all signals by the call above, and must come to no roll call while it holds a lock. */
INTERPOSE(posix_spawn)
{
    os_block_interrupts(true);
    long error = original_function(&original_posix_spawn)(a, b, c, d, e, f);
    os_block_interrupts(false);
    return error;
}
#endif
#endif

void interposers_probe(void)
{
    int (*first)(int, const struct sigaction *, struct sigaction *) = sigaction;
#ifndef MAYFLY_STATIC
    *(void **)&first = dlsym(RTLD_DEFAULT, "sigaction");
#endif
    struct sigaction action;
    atomic_store(&prober, pthread_self());
    first(SIGURG, NULL, &action);
    atomic_store(&prober, 0);
}

bool interposers_are_called(void)
{
    return atomic_load(&is_called);
}
