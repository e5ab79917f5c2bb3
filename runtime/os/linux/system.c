/* Time, waiting, messages and the collector's own threads, on Linux. */
#include "os/system.h"
#include "os/sanitizers.h"

#include "os/cpu.h"
#include "os/interrupt.h"
#include "os/limits.h"
#include "os/threads.h"
#include "os/wipe.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static uint64_t read_clock(clockid_t clock)
{
    struct timespec time = {0};
    if (sanitizers_are_present())
        os_syscall(SYS_clock_gettime, clock, (long)&time, 0, 0, 0, 0);
    else
        clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

uint64_t os_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

/* Linux names a thread's clock after its id. */
uint64_t os_cpu_time_of(int thread_id)
{
    enum { OF_A_THREAD = 6 };
    struct timespec time = {0};
    if (thread_id > 0)
        os_syscall(SYS_clock_gettime, ~thread_id * 8 + OF_A_THREAD, (long)&time, 0, 0, 0, 0);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

uint64_t os_process_cpu_time(void)
{
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

uint64_t os_thread_cpu_time(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

bool os_calls_are_filtered(void)
{
    /* A kernel without filters gives EINVAL. */
    long mode = os_syscall(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0, 0, 0);
    return mode != 0 && mode != -EINVAL;
}

void os_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout)
{
    struct timespec time = {(time_t)(timeout / SECOND), (long)(timeout % SECOND)};
    os_syscall(SYS_futex, (long)word, FUTEX_WAIT_PRIVATE, expected,
               timeout == FOREVER ? 0 : (long)&time, 0, 0);
}

void os_wake(_Atomic uint32_t *word, unsigned waiters)
{
    os_syscall(SYS_futex, (long)word, FUTEX_WAKE_PRIVATE, MIN(waiters, INT_MAX), 0, 0, 0);
}

static _Atomic uint32_t never_woken;

void os_sleep(uint64_t duration)
{
    os_wait(&never_woken, 0, duration);
}

void os_yield(void)
{
    os_syscall(SYS_sched_yield, 0, 0, 0, 0, 0, 0);
}

void os_back_off(unsigned tries)
{
    if (tries < 100)
        os_yield();
    else
        os_wait_for_thread(&never_woken, 0, 100 * MICROSECOND);
}

void os_lock_awake(pthread_mutex_t *mutex)
{
    enum { SPINS = 100, YIELDS = 200 };
    for (unsigned tries = 0; tries < SPINS + YIELDS; tries++) {
        if (pthread_mutex_trylock(mutex) == 0)
            return;
        for (int i = 0; i < 8; i++)
            os_relax();
        if (tries >= SPINS)
            os_yield();
    }
    pthread_mutex_lock(mutex);
}

/* While it runs, the state is the id of the process that it runs in. */
void os_once(struct os_once *once, void (*run)(void))
{
    const uint32_t done = UINT32_MAX;
    for (uint32_t state; (state = atomic_load(&once->state)) != done;) {
        uint32_t process = (uint32_t)getpid();
        if (state != process && atomic_compare_exchange_strong(&once->state, &state, process)) {
            atomic_store(&once->runner, pthread_self());
            run();
            atomic_store(&once->state, done);
            os_wake(&once->state, UINT_MAX);
        } else if (state == process && atomic_load(&once->runner) == pthread_self()) {
            os_die("called while starting: malloc cannot be defined as mf_alloc, since the "
                   "collector needs the real one");
        } else {
            os_wait(&once->state, process, FOREVER);
        }
    }
}

static __thread unsigned shard_plus_one;
static struct {
    _Alignas(CACHE_LINE) _Atomic unsigned shard;
} highest;

int os_current_core(void)
{
    int core = sched_getcpu();
    unsigned shard = (unsigned)MAX(core, 0) % SHARDS;
    for (unsigned known = atomic_load(&highest.shard);
         known < shard && !atomic_compare_exchange_weak(&highest.shard, &known, shard);)
        continue;
    shard_plus_one = shard + 1;
    return core;
}

bool os_avoid_cores(const int *cores, size_t count)
{
    struct os_cores allowed;
    if (os_calls_are_filtered() || !os_read_cores(&allowed))
        return false;
    for (size_t i = 0; i < count; i++)
        CPU_CLR_S((size_t)cores[i], sizeof allowed, allowed.sets);
    /* The kernel refuses an empty set. */
    os_syscall(SYS_sched_setaffinity, 0, sizeof allowed, (long)&allowed, 0, 0, 0);
    return true;
}

unsigned os_shard(void)
{
    if (unlikely(!shard_plus_one))
        os_current_core();
    return shard_plus_one - 1;
}

unsigned os_shards(void)
{
    return atomic_load(&highest.shard) + 1;
}

const char *os_error_text(int error)
{
#ifdef __GLIBC__
    return strerrordesc_np(error);
#else
    return strerror(error);
#endif
}

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list arguments)
{
    char line[1024] = "mayfly: ";
    size_t length = sizeof "mayfly: " - 1;
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): both callers start the list */
    int wanted = vsnprintf(line + length, sizeof line - length, format, arguments);
    length = MIN(length + (size_t)MAX(wanted, 0), sizeof line - 1);
    line[length++] = '\n';
    os_syscall(SYS_write, STDERR_FILENO, (long)line, (long)length, 0, 0, 0);
}

void os_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void os_die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    abort();
}

bool os_spawn(void *(*run)(void *), void *argument, size_t stack_bytes)
{
    sigset_t all;
    sigfillset(&all);
    /* A finalizer may write to a watched page; see os/watch.h. */
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGTRAP);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, stack_bytes + os_static_tls_bytes());
    sigset_t own;
    pthread_sigmask(SIG_SETMASK, &all, &own);
    /* The thread inherits them, and may answer a handshake before it has gone into the
     * background. */
    os_wipe_registers();
    pthread_t thread;
    int error = pthread_create(&thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &own, NULL);
    pthread_attr_destroy(&attributes);
    return error == 0;
}

bool os_spawn_for_ever(void *(*run)(void *), void *argument)
{
    bool exiting = !os_count_threads(0);
    if (!os_spawn(run, argument, 256 * KIB))
        return false;
    /* The program's last thread may have ended while this one counted. */
    if (!os_count_threads(-1) && !exiting)
        exit(EXIT_SUCCESS); /* NOLINT(concurrency-mt-unsafe) */
    return true;
}

void os_become_background(const char *name)
{
    struct sched_param priority = {0};
    os_syscall(SYS_prctl, PR_SET_NAME, (long)name, 0, 0, 0, 0);
    /* The thread that made this one may have been pinned. */
    if (os_avoid_cores(NULL, 0))
        os_syscall(SYS_sched_setscheduler, 0, SCHED_BATCH, (long)&priority, 0, 0, 0);
}

void os_leave_background(void)
{
    os_count_threads(1);
}
