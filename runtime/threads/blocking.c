/* Parks a thread for the length of a blocking call. No signal is sent to a parked thread, so the
 * call is not cut short, and an idle thread costs a handshake next to nothing. */
#include "threads/interpose.h"
#include "threads/thread.h"

static void unpark_on_unwind(void *unused)
{
    (void)unused;
    thread_unpark();
}

/* glibc tells which guards a jump passes by their addresses, so they must be on the real stack. */
UNSANITIZED static NOINLINE long call_parked(long a, long b, long c, long d, long e, long f,
                                             struct original *original)
{
    word_function *function = original_function(original);
    if (this_thread.busy)
        return function(a, b, c, d, e, f);
    /* An argument may be the last pointer to a buffer. */
    volatile long arguments[] = {a, b, c, d, e, f};
    struct glibc_guard guard;
    glibc_guard_push(&guard, unpark_on_unwind);
    SAVE_REGISTERS();
    thread_park();
    long result = function(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                           arguments[5]);
    thread_unpark();
    glibc_guard_pop(&guard);
    return result;
}

/* Unused argument registers hold leftovers, which would keep garbage alive. */
#define PARKED(name, count)                                                                        \
    INTERPOSE(name)                                                                                \
    {                                                                                              \
        return call_parked(count > 0 ? a : 0, count > 1 ? b : 0, count > 2 ? c : 0,                \
                           count > 3 ? d : 0, count > 4 ? e : 0, count > 5 ? f : 0,                \
                           &original_##name);                                                      \
    }

/* clang-format off */
/* NOLINTBEGIN(misc-redundant-expression) */
PARKED(nanosleep, 2) PARKED(clock_nanosleep, 4) PARKED(sleep, 1) PARKED(usleep, 1)
PARKED(thrd_sleep, 2) PARKED(pause, 0)

PARKED(poll, 3) PARKED(__poll_chk, 4) PARKED(ppoll, 4) PARKED(__ppoll_chk, 5)
PARKED(select, 5) PARKED(pselect, 6)
PARKED(epoll_wait, 4) PARKED(epoll_pwait, 5) PARKED(epoll_pwait2, 5)

PARKED(sigsuspend, 1) PARKED(sigwait, 2) PARKED(sigwaitinfo, 2) PARKED(sigtimedwait, 3)

PARKED(sem_wait, 1) PARKED(sem_timedwait, 2) PARKED(sem_clockwait, 3)
PARKED(pthread_cond_wait, 2) PARKED(pthread_cond_timedwait, 3) PARKED(pthread_cond_clockwait, 4)
PARKED(pthread_barrier_wait, 1) PARKED(cnd_wait, 2) PARKED(cnd_timedwait, 3)

PARKED(msgrcv, 5) PARKED(msgsnd, 4) PARKED(semop, 3) PARKED(semtimedop, 4)
PARKED(aio_suspend, 3) PARKED(aio_suspend64, 3)

PARKED(read, 3) PARKED(__read_chk, 4) PARKED(readv, 3) PARKED(write, 3) PARKED(writev, 3)
PARKED(accept, 3) PARKED(accept4, 4) PARKED(connect, 3)
PARKED(recv, 4) PARKED(__recv_chk, 5) PARKED(recvfrom, 6) PARKED(recvmsg, 3) PARKED(recvmmsg, 5)
PARKED(send, 4) PARKED(sendto, 6) PARKED(sendmsg, 3) PARKED(sendmmsg, 4)
PARKED(sendfile, 4) PARKED(sendfile64, 4) PARKED(splice, 6) PARKED(getrandom, 3)

PARKED(wait, 1) PARKED(waitpid, 3) PARKED(waitid, 4) PARKED(wait4, 4)
/* NOLINTEND(misc-redundant-expression) */
    /* clang-format on */

    /* The result goes where the asker looks for it, for no stack scan covers it on its way. */
    INTERPOSE(pthread_join)
{
    (void)c, (void)d, (void)e, (void)f;
    int error =
        (int)call_parked(a, b ? (long)&this_thread.joined : 0, 0, 0, 0, 0, &original_pthread_join);
    if (!error && b)
        *(void *volatile *)b = this_thread.joined;
    this_thread.joined = NULL;
    return error;
}

PARKED(thrd_join, 2)

/* A short thread may come and go between two walks of a round, holding the only pointer. */
INTERPOSE(pthread_create)
{
    if (thread_actions() && d && !this_thread.busy && !atomic_load(&this_thread.background)) {
        thread_enter();
        thread_actions()->hand_over((void *)d);
        thread_leave();
    }
    return original_function(&original_pthread_create)(a, b, c, d, e, f);
}
