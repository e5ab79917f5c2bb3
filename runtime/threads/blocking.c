/* Parks a thread for the length of a blocking call. No signal is sent to a parked thread, so the
 * call is not cut short, and an idle thread costs a handshake next to nothing. */
#include "os/interrupt.h"
#include "os/modules.h"
#include "os/pause.h"
#include "os/wipe.h"
#include "threads/interpose.h"
#include "threads/thread.h"

#include <errno.h>

/* syscall and __recvfrom_chk take seven words. The others ignore what they do not take. */
typedef long seven_word_function(long, long, long, long, long, long, long);

/* A longjmp tells which cleanups it passes by their addresses, so they must be on the real
 * stack. */
UNSANITIZED static NOINLINE long call_parked(long a, long b, long c, long d, long e, long f, long g,
                                             seven_word_function *function)
{
    if (!thread_has_record() || this_thread.busy || this_thread.shielded)
        return function(a, b, c, d, e, f, g);
    /* An argument may be the last pointer to a buffer. */
    volatile long arguments[] = {a, b, c, d, e, f, g};
    struct os_cleanup cleanup;
    struct os_cleanup *outer = thread_push_cleanup(&cleanup);
    SAVE_REGISTERS();
    thread_park();
    long result = function(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                           arguments[5], arguments[6]);
    pause_at(PAUSE_BEFORE_UNPARKING);
    thread_unpark();
    thread_pop_cleanup(outer);
    return result;
}

static seven_word_function *widened(struct original *original)
{
    return (seven_word_function *)(void (*)(void))original_function(original);
}

/* Like INTERPOSE. The frames of a call are scanned for as long as it blocks, and have gaps in which
 * the words of earlier calls would show. */
#define INTERPOSE_ON_CLEAN_STACK(name)                                                             \
    static NOINLINE word_function blocking_##name;                                                 \
    INTERPOSE(name)                                                                                \
    {                                                                                              \
        os_wipe_next_frames();                                                                     \
        return blocking_##name(a, b, c, d, e, f);                                                  \
    }                                                                                              \
    static long blocking_##name(long a, long b, long c, long d, long e, long f)

/* Unused argument registers hold leftovers, which would keep garbage alive. */
#define PARKED(name, count)                                                                        \
    INTERPOSE_ON_CLEAN_STACK(name)                                                                 \
    {                                                                                              \
        return call_parked(count > 0 ? a : 0, count > 1 ? b : 0, count > 2 ? c : 0,                \
                           count > 3 ? d : 0, count > 4 ? e : 0, count > 5 ? f : 0, 0,             \
                           widened(&original_##name));                                             \
    }

/* The result goes where the asker looks for it, for no stack scan covers it on its way. */
static int join_parked(long thread, long result, long c, long d, struct original *original)
{
    if (!thread_has_record())
        return (int)widened(original)(thread, result, c, d, 0, 0, 0);
    uint64_t known = os_thread_will_be_joined();
    int error = (int)call_parked(thread, result ? (long)&this_thread.joined : 0, c, d, 0, 0, 0,
                                 widened(original));
    if (!error && result)
        *(void *volatile *)result = this_thread.joined;
    this_thread.joined = NULL;
    if (!error && os_threads_need_telling())
        os_thread_was_joined((pthread_t)thread, known);
    return error;
}

#define JOINS(name, count)                                                                         \
    INTERPOSE_ON_CLEAN_STACK(name)                                                                 \
    {                                                                                              \
        (void)e, (void)f;                                                                          \
        return join_parked(a, b, count > 2 ? c : 0, count > 3 ? d : 0, &original_##name);          \
    }

/* In a static program the C library's own calls come here too, and parking may wait for a thread
 * that its roll call holds. */
#ifdef MAYFLY_STATIC
#define WAITS_FOR_SEMAPHORE(name, count)                                                           \
    INTERPOSE_ON_CLEAN_STACK(name)                                                                 \
    {                                                                                              \
        if (os_is_in_roll_call())                                                                  \
            return original_function(&original_##name)(a, b, c, d, e, f);                          \
        return call_parked(a, count > 1 ? b : 0, 0, 0, 0, 0, 0, widened(&original_##name));        \
    }
#else
#define WAITS_FOR_SEMAPHORE PARKED
#endif

static long call_kernel(long number, long a, long b, long c, long d, long e, long f)
{
    long result = os_syscall(number, a, b, c, d, e, f);
    if (result >= 0 || result < -4095)
        return result;
    errno = (int)-result;
    return -1;
}

MF_API __attribute__((weak)) seven_word_function interposed_syscall INTERPOSER_NAME(syscall);
long interposed_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (!os_call_may_wait(number, b))
        return call_kernel(number, a, b, c, d, e, f);
    os_wipe_next_frames();
    return call_parked(number, a, b, c, d, e, f, call_kernel);
}

ORIGINAL(__recvfrom_chk)
MF_API __attribute__((weak))
seven_word_function interposed_recvfrom_chk INTERPOSER_NAME(__recvfrom_chk);
long interposed_recvfrom_chk(long a, long b, long c, long d, long e, long f, long g)
{
    os_wipe_next_frames();
    return call_parked(a, b, c, d, e, f, g, widened(&original___recvfrom_chk));
}

static struct os_stream_hook reading, writing;

static long read_stream(long stream, long buffer, long bytes)
{
    os_wipe_next_frames();
    return call_parked(stream, buffer, bytes, 0, 0, 0, 0, (seven_word_function *)reading.original);
}

static long write_stream(long stream, long buffer, long bytes)
{
    os_wipe_next_frames();
    return call_parked(stream, buffer, bytes, 0, 0, 0, 0, (seven_word_function *)writing.original);
}

void interpose_stdio(void)
{
    reading.replacement = read_stream;
    writing.replacement = write_stream;
    os_hook_streams(&reading, &writing);
}

/* clang-format off */
/* NOLINTBEGIN(misc-redundant-expression) */
PARKED(nanosleep, 2) PARKED(clock_nanosleep, 4) PARKED(sleep, 1) PARKED(usleep, 1)
PARKED(thrd_sleep, 2) PARKED(pause, 0)

PARKED(poll, 3) PARKED(__poll_chk, 4) PARKED(ppoll, 4) PARKED(__ppoll_chk, 5)
PARKED(select, 5) PARKED(pselect, 6)
PARKED(epoll_wait, 4) PARKED(epoll_pwait, 5) PARKED(epoll_pwait2, 5)

PARKED(sigsuspend, 1) PARKED(__xpg_sigpause, 1)
PARKED(sigwait, 2) PARKED(sigwaitinfo, 2) PARKED(sigtimedwait, 3)

WAITS_FOR_SEMAPHORE(sem_wait, 1) WAITS_FOR_SEMAPHORE(sem_timedwait, 2) PARKED(sem_clockwait, 3)
PARKED(pthread_cond_wait, 2) PARKED(pthread_cond_timedwait, 3) PARKED(pthread_cond_clockwait, 4)
PARKED(pthread_barrier_wait, 1) PARKED(cnd_wait, 2) PARKED(cnd_timedwait, 3)
PARKED(pthread_mutex_timedlock, 2) PARKED(pthread_mutex_clocklock, 3) PARKED(mtx_timedlock, 2)
PARKED(pthread_rwlock_timedrdlock, 2) PARKED(pthread_rwlock_clockrdlock, 3)
PARKED(pthread_rwlock_timedwrlock, 2) PARKED(pthread_rwlock_clockwrlock, 3)
JOINS(pthread_join, 2) JOINS(pthread_timedjoin_np, 3) JOINS(pthread_clockjoin_np, 4)
PARKED(thrd_join, 2)

PARKED(msgrcv, 5) PARKED(msgsnd, 4) PARKED(semop, 3) PARKED(semtimedop, 4)
PARKED(mq_receive, 4) PARKED(mq_timedreceive, 5) PARKED(mq_send, 4) PARKED(mq_timedsend, 5)
PARKED(aio_suspend, 3) PARKED(aio_suspend64, 3)

PARKED(read, 3) PARKED(__read_chk, 4) PARKED(readv, 3) PARKED(write, 3) PARKED(writev, 3)
PARKED(preadv2, 5) PARKED(preadv64v2, 5) PARKED(pwritev2, 5) PARKED(pwritev64v2, 5)
PARKED(accept, 3) PARKED(accept4, 4) PARKED(connect, 3)
PARKED(recv, 4) PARKED(__recv_chk, 5) PARKED(recvfrom, 6) PARKED(recvmsg, 3) PARKED(recvmmsg, 5)
PARKED(send, 4) PARKED(sendto, 6) PARKED(sendmsg, 3) PARKED(sendmmsg, 4)
PARKED(sendfile, 4) PARKED(sendfile64, 4) PARKED(splice, 6) PARKED(vmsplice, 4) PARKED(tee, 4)
PARKED(copy_file_range, 6) PARKED(getrandom, 3) PARKED(tcdrain, 1)

/* No signal cuts these short, but a round would wait for the disk. */
PARKED(pread, 4) PARKED(pread64, 4) PARKED(__pread_chk, 5) PARKED(__pread64_chk, 5)
PARKED(pwrite, 4) PARKED(pwrite64, 4) PARKED(preadv, 4) PARKED(preadv64, 4)
PARKED(pwritev, 4) PARKED(pwritev64, 4) PARKED(readahead, 3)
PARKED(fsync, 1) PARKED(fdatasync, 1) PARKED(sync, 0) PARKED(syncfs, 1) PARKED(sync_file_range, 4)
PARKED(msync, 3) PARKED(fallocate, 4) PARKED(fallocate64, 4)
PARKED(posix_fallocate, 3) PARKED(posix_fallocate64, 3) PARKED(ftruncate, 2) PARKED(ftruncate64, 2)
PARKED(unlink, 1) PARKED(unlinkat, 3) PARKED(rename, 2) PARKED(renameat, 4)

PARKED(wait, 1) PARKED(waitpid, 3) PARKED(waitid, 4) PARKED(wait3, 3) PARKED(wait4, 4)
/* NOLINTEND(misc-redundant-expression) */
