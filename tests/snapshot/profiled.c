/* A program for profiles.sh and requests.sh, in which each function allocates a known amount. Its
 * argument says what it does. */
#include "../support/asleep.h"

#include <mayfly/inspect.h>

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), exit(3)))
#define APART static __attribute__((noinline))

struct item {
    struct item *next, *previous, *chain;
    char padding[40];
};
MF_TYPE(item_type, struct item, next, previous, chain);

static struct item *kept, *for_a_while;
static void *volatile sink;

APART void push(struct item **list, struct item *item)
{
    if (mf_store(&item->next, *list))
        mf_store(&item->next->previous, item);
    mf_store(list, item);
}

APART void make_kept(void)
{
    push(&kept, mf_new(&item_type));
}

APART void make_for_a_while(void)
{
    push(&for_a_while, mf_new(&item_type));
}

APART void make_garbage(void)
{
    mf_new(&item_type)->padding[0] = 1;
}

APART void make_text(void)
{
    mf_strdup("thirty-one letters and one zero")[0] = 'T';
}

APART void make_large(void)
{
    mf_pin(mf_alloc_data(1 << 20));
}

/* Three sites take turns in one class, which would fool a sampler that keeps a beat. */
static void *allocate_all(void *rounds)
{
    for (uintptr_t i = 0; i < (uintptr_t)rounds; i++) {
        make_kept();
        make_garbage();
        make_for_a_while();
        make_garbage();
        make_text();
    }
    make_large();
    return NULL;
}

/* An ended thread leaves no stale words behind. */
static void allocate_apart(uintptr_t rounds)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, allocate_all, (void *)rounds) &&
          !pthread_join(thread, NULL));
}

/* The frames of the exit are laid over these, and are scanned with any gaps in them. */
__attribute__((no_sanitize("address"))) APART void wipe_old_frames(void)
{
    char frames[32 * 1024];
    explicit_bzero(frames, sizeof frames);
}

static void known_amounts(uintptr_t rounds)
{
    allocate_apart(rounds);
    mf_collect();
    mf_store(&for_a_while, NULL);
    wipe_old_frames();
}

static void calls(void)
{
    CHECK(mf_profile("early") == -1 && errno == EINVAL);
    allocate_apart(1000);
    mf_profile_start(1);
    mf_disable();
    allocate_apart(1000);
    mf_enable();
    CHECK(!mf_profile("called"));
    CHECK(mf_profile("/dev/full") == -1 && errno == ENOSPC);
}

static atomic_int holder;
static atomic_bool is_spinning;

/* Nothing but this frame's array points to the object. */
APART void wait_holding(void)
{
    void *volatile buffer[64] = {0};
    buffer[20] = mf_new(mf_type_new("held", 16, NULL, 0));
    atomic_store(&holder, gettid());
    pause();
    sink = buffer[0];
}

static void *hold(void *unused)
{
    pthread_setname_np(pthread_self(), "holder");
    wait_holding();
    return unused;
}

/* This thread is stopped by a signal, on another stack. */
APART void spin_holding(void)
{
    void *volatile buffer[64] = {0};
    buffer[20] = mf_new(mf_type_new("spun", 16, NULL, 0));
    for (atomic_store(&is_spinning, true); !buffer[0];)
        continue;
}

static void *spin(void *unused)
{
    CHECK(!sigaltstack(&(stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16}, NULL));
    spin_holding();
    return unused;
}

static void stack(void)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, hold, NULL));
    while (!is_asleep(atomic_load(&holder)))
        usleep(1000);
    CHECK(!pthread_create(&thread, NULL, spin, NULL));
    while (!atomic_load(&is_spinning))
        usleep(1000);
    CHECK(!mf_snapshot("stack"));
    _exit(0);
}

static void *drain(void *unused)
{
    char bytes[4096];
    int from = open("pipe", O_RDONLY), to = open("drained", O_WRONLY | O_CREAT, 0600);
    for (ssize_t count; (count = read(from, bytes, sizeof bytes)) > 0; make_garbage())
        CHECK(write(to, bytes, (size_t)count) == count);
    return unused;
}

/* The snapshot is larger than the pipe, so this would hang if the reader stayed stopped. */
static void runs_on(void)
{
    pthread_t thread;
    allocate_apart(50000);
    CHECK(!mkfifo("pipe", 0600) && !pthread_create(&thread, NULL, drain, NULL));
    CHECK(!mf_snapshot("pipe") && !pthread_join(thread, NULL));
    CHECK(wait(NULL) == -1 && errno == ECHILD);
}

/* As a daemon does, it forks and closes its descriptors. It ends with its input. */
static void serves(void)
{
    allocate_apart(1000);
    printf("%d\n", getpid());
    fflush(stdout);
    if (getchar() == 'f' && fork()) {
        wait(NULL);
        _exit(0);
    }
    for (int descriptor = 3; descriptor < 100; descriptor++)
        close(descriptor);
    make_large();
    printf("%d\n", getpid());
    fflush(stdout);
    while (getchar() != EOF)
        continue;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (!strcmp(argv[1], "calls"))
        calls();
    else if (!strcmp(argv[1], "stack"))
        stack();
    else if (!strcmp(argv[1], "runs-on"))
        runs_on();
    else if (!strcmp(argv[1], "serves"))
        serves();
    else
        known_amounts(strtoul(argv[1], NULL, 10));
}
