/* Scenarios in which cycles must leave blocking calls alone. */
#include "scenario.h"

#include <errno.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <threads.h>
#include <unistd.h>
#include <wchar.h>

enum { WAIT_MS = 200 };

static const struct timespec span = {0, WAIT_MS * 1000 * 1000};
static char bytes[4 * MIB];

/* What a fortified program calls. */
int __poll_chk(struct pollfd *, nfds_t, int, size_t);
ssize_t __read_chk(int, void *, size_t, size_t);
ssize_t __recv_chk(int, void *, size_t, size_t, int);
ssize_t __recvfrom_chk(int, void *, size_t, size_t, int, struct sockaddr *, socklen_t *);

static struct timeval *span_in_microseconds(void)
{
    static _Thread_local struct timeval time;
    time = (struct timeval){0, WAIT_MS * 1000};
    return &time;
}

static int with_timeouts(int socket)
{
    const struct timeval *time = span_in_microseconds();
    CHECK(setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, time, sizeof *time) == 0);
    CHECK(setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, time, sizeof *time) == 0);
    return socket;
}

/* There is nothing to read from it, and no room to write. */
static int stuck(void)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    while (send(ends[0], bytes, sizeof bytes, MSG_DONTWAIT) > 0)
        continue;
    return with_timeouts(ends[0]);
}

static int listener(void)
{
    int listening = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    CHECK(bind(listening, (struct sockaddr *)&address, sizeof address) == 0);
    CHECK(listen(listening, 1) == 0);
    return with_timeouts(listening);
}

static bool semaphore_times_out(void)
{
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_sec += (end.tv_nsec + span.tv_nsec) / 1000000000;
    end.tv_nsec = (end.tv_nsec + span.tv_nsec) % 1000000000;
    return sem_timedwait(&semaphore, &end) < 0 && errno == ETIMEDOUT;
}

static bool system_v_semaphore_times_out(void)
{
    int set = semget(IPC_PRIVATE, 1, 0600);
    bool timed_out = semtimedop(set, &(struct sembuf){0, -1, 0}, 1, &span) < 0 && errno == EAGAIN;
    semctl(set, 0, IPC_RMID);
    return timed_out;
}

static bool no_event_comes(void)
{
    aio_context_t context = 0;
    struct io_event event;
    /* A kernel may lack the call, or have no contexts left. */
    if (syscall(SYS_io_setup, 1, &context) != 0)
        return nanosleep(&span, NULL) == 0;
    return syscall(SYS_io_getevents, context, 1, 1, &event, &span) == 0;
}

static bool flush_times_out(void)
{
    FILE *stream = fdopen(stuck(), "w");
    return fprintf(stream, "text") == 4 && fflush(stream) == EOF && errno == EAGAIN;
}

#ifndef __GLIBC__
#define ONLY_IN_GLIBC(wait)
#else
#define ONLY_IN_GLIBC(wait) wait
#endif

/* Stands in for the waits that only the extras cover. */
#define IN_STDIO(expression) (has_extras() ? (expression) : nanosleep(&span, NULL) == 0)
#define TIMES_OUT(call) ((call) < 0 && errno == EAGAIN)
#define ONE_BYTE (&(struct iovec){bytes, 1})
#define MESSAGE (&(struct msghdr){.msg_iov = ONE_BYTE, .msg_iovlen = 1})

/* Each waits WAIT_MS, and is true if it ended as it would without a collector. */
#define WAITS(X)                                                                                   \
    X(nanosleep, nanosleep(&span, NULL) == 0)                                                      \
    X(clock_nanosleep, clock_nanosleep(CLOCK_MONOTONIC, 0, &span, NULL) == 0)                      \
    X(usleep, usleep(WAIT_MS * 1000) == 0)                                                         \
    X(thrd_sleep, thrd_sleep(&span, NULL) == 0)                                                    \
    X(poll, poll(NULL, 0, WAIT_MS) == 0)                                                           \
    ONLY_IN_GLIBC(X(poll_chk, __poll_chk(NULL, 0, WAIT_MS, 0) == 0))                               \
    X(ppoll, ppoll(NULL, 0, &span, NULL) == 0)                                                     \
    X(select, select(0, NULL, NULL, NULL, span_in_microseconds()) == 0)                            \
    X(pselect, pselect(0, NULL, NULL, NULL, &span, NULL) == 0)                                     \
    X(epoll_wait, epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, WAIT_MS) == 0)         \
    X(epoll_pwait, epoll_pwait(epoll_create1(0), &(struct epoll_event){0}, 1, WAIT_MS, NULL) == 0) \
    X(sigtimedwait, TIMES_OUT(sigtimedwait(&(sigset_t){{0}}, NULL, &span)))                        \
    X(sem_timedwait, semaphore_times_out())                                                        \
    X(semtimedop, system_v_semaphore_times_out())                                                  \
    X(accept, TIMES_OUT(accept(listener(), NULL, NULL)))                                           \
    X(read, TIMES_OUT(read(stuck(), bytes, 1)))                                                    \
    ONLY_IN_GLIBC(X(read_chk, TIMES_OUT(__read_chk(stuck(), bytes, 1, 1))))                        \
    X(readv, TIMES_OUT(readv(stuck(), ONE_BYTE, 1)))                                               \
    ONLY_IN_GLIBC(X(preadv2, TIMES_OUT(preadv2(stuck(), ONE_BYTE, 1, -1, 0))))                     \
    X(recv, TIMES_OUT(recv(stuck(), bytes, 1, 0)))                                                 \
    ONLY_IN_GLIBC(X(recv_chk, TIMES_OUT(__recv_chk(stuck(), bytes, 1, 1, 0))))                     \
    X(recvfrom, TIMES_OUT(recvfrom(stuck(), bytes, 1, 0, NULL, NULL)))                             \
    ONLY_IN_GLIBC(X(recvfrom_chk, TIMES_OUT(__recvfrom_chk(stuck(), bytes, 1, 1, 0, NULL, NULL)))) \
    X(recvmsg, TIMES_OUT(recvmsg(stuck(), MESSAGE, 0)))                                            \
    X(write, TIMES_OUT(write(stuck(), bytes, 1)))                                                  \
    X(writev, TIMES_OUT(writev(stuck(), ONE_BYTE, 1)))                                             \
    X(send, TIMES_OUT(send(stuck(), bytes, 1, 0)))                                                 \
    X(sendmsg, TIMES_OUT(sendmsg(stuck(), MESSAGE, 0)))                                            \
    X(fgetc, IN_STDIO(TIMES_OUT(fgetc(fdopen(stuck(), "r")))))                                     \
    X(fgetwc, IN_STDIO(fgetwc(fdopen(stuck(), "r")) == WEOF && errno == EAGAIN))                   \
    X(fflush, IN_STDIO(flush_times_out()))                                                         \
    X(raw_nanosleep, syscall(SYS_nanosleep, &span, NULL) == 0)                                     \
    X(raw_futex, syscall(SYS_futex, &(int){0}, FUTEX_WAIT, 0, &span) < 0 && errno == ETIMEDOUT)    \
    X(io_getevents, no_event_comes())                                                              \
    X(system, system("sleep 0.2") == 0)                                                            \
    X(popen, fgetc(popen("sleep 0.2; echo", "r")) == '\n')

/* Returns NULL if the wait was whole. */
static void *judge_wait(const char *name, bool as_expected, double duration)
{
    if (as_expected && duration > WAIT_MS * 0.9e-3)
        return NULL;
    fprintf(stderr, "%s ended after %.3f s: %s\n", name, duration,
            as_expected ? "as if its time were up" : strerror(errno));
    return (void *)name;
}

#define DEFINE_WAIT(name, expression)                                                              \
    static void *wait_in_##name(void *unused)                                                      \
    {                                                                                              \
        (void)unused;                                                                              \
        double start = seconds();                                                                  \
        bool as_expected = (expression);                                                           \
        return judge_wait(#name, as_expected, seconds() - start);                                  \
    }
#define NAME_WAIT(name, expression) wait_in_##name,

WAITS(DEFINE_WAIT)

static void run_every_wait(bool collect_first)
{
    static void *(*const waits[])(void *) = {WAITS(NAME_WAIT)};
    pthread_t threads[COUNT(waits)];
    /* system() blocks SIGCHLD, so the kernel would wake another thread for it, with EINTR. */
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    CHECK(pthread_sigmask(SIG_BLOCK, &child_ended, NULL) == 0);
    if (collect_first)
        start_collecting();
    for (size_t i = 0; i < COUNT(waits); i++)
        threads[i] = start_thread(waits[i], NULL);
    if (!collect_first) {
        rest(0.05);
        start_collecting();
    }
    size_t cut_short = 0;
    for (size_t i = 0; i < COUNT(waits); i++)
        cut_short += join_thread(threads[i]) != NULL;
    CHECK(!cut_short);
    stop_collecting();
}

SCENARIO(waits_run_their_time)
{
    run_every_wait(true);
}

SCENARIO(waits_from_before_the_start)
{
    run_every_wait(false);
}

SCENARIO(short_waits_race_with_signals)
{
    start_collecting();
    for (unsigned i = 0; i < 2000; i++) {
        for (double end = seconds() + i % 200 * 1e-6; seconds() < end;)
            continue;
        CHECK(nanosleep(&(struct timespec){0, 1000}, NULL) == 0);
    }
    stop_collecting();
}

static void *write_everything(void *ends)
{
    CHECK(write(((int *)ends)[1], bytes, sizeof bytes) == sizeof bytes);
    return NULL;
}

SCENARIO(long_write_is_whole)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    start_collecting();
    pthread_t writer = start_thread(write_everything, ends);
    rest(0.01);
    await_cycles(3);
    CHECK(recv(ends[0], malloc(sizeof bytes), sizeof bytes, MSG_WAITALL) == sizeof bytes);
    join_thread(writer);
    stop_collecting();
}

static void *receive_message(void *queue)
{
    long message[2];
    return msgrcv(*(int *)queue, message, sizeof(long), 0, 0) == sizeof(long) ? queue : NULL;
}

SCENARIO(sleep_and_message_queue)
{
    int queue = msgget(IPC_PRIVATE, 0600);
    CHECK(queue >= 0);
    start_collecting();
    pthread_t receiver = start_thread(receive_message, &queue);
    unsigned left = sleep(1);
    bool received = msgsnd(queue, (long[]){1, 0}, sizeof(long), 0) == 0 && join_thread(receiver);
    msgctl(queue, IPC_RMID, NULL);
    CHECK(!left);
    CHECK(received);
    stop_collecting();
}
