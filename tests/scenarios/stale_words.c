/* Scenarios in which one old word would keep a whole queue alive. */
#include "scenario.h"

#include "support/nodes.h"

#include <mayfly/weak.h>

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct node *head, *tail;
static atomic_int holder;
static int ends[2];

static NOINLINE void hold_the_first_node(void)
{
    void *volatile words[64] = {[40] = mf_load(&head)};
    holder = gettid();
    char byte;
    CHECK(read(ends[0], &byte, 1) == 1 && words[40]);
}

static void *call_the_holder(void *unused)
{
    hold_the_first_node();
    CHECK(holder);
    return unused;
}

static NOINLINE void pass_through_queue(size_t bytes)
{
    for (size_t i = 0; i < bytes / KIB; i++) {
        struct node *node = mf_alloc(KIB);
        mf_store(tail ? &tail->left : &head, node);
        mf_store(&tail, node);
        if (head->left)
            mf_store(&head, head->left);
    }
}

SCENARIO(the_log_names_the_word_that_holds_a_queue)
{
    static char text[256 * KIB];
    int log = memfd_create("log", 0), errors = dup(STDERR_FILENO);
    CHECK(pipe(ends) == 0 && dup2(log, STDERR_FILENO) == STDERR_FILENO);
    CHECK(mf_init(&(struct mf_options){.log = true}) == 0);
    pass_through_queue(KIB);
    pthread_t thread = start_thread(call_the_holder, NULL);
    while (!holder)
        rest(0.001);
    clear_stack();
    pass_through_queue(80 * MIB);
    mf_collect();
    mf_collect();
    CHECK(dup2(errors, STDERR_FILENO) == STDERR_FILENO);
    char expected[64];
    snprintf(expected, sizeof expected, "in the stack of thread %d ", holder);
    const char *line = NULL;
    for (double end = seconds() + 60; !line && seconds() < end; rest(0.01)) {
        CHECK(pread(log, text, sizeof text - 1, 0) > 0);
        line = strstr(text, expected);
    }
    CHECK_THAT(line, "the log is %s", text);
#if defined(__x86_64__) && defined(__GLIBC__)
    CHECK_THAT(strstr(line, "), in hold_the_first_node "), "%s", line);
#endif
    CHECK(write(ends[1], "", 1) == 1);
    join_thread(thread);
}

enum { LEFT_WORDS = 64 };
static struct mf_weak *left_behind[LEFT_WORDS];
static char *owners[LEFT_WORDS];

static NOINLINE void make_leftovers(uintptr_t *hidden)
{
    for (size_t i = 0; i < LEFT_WORDS; i++) {
        char *object = mf_alloc(64);
        mf_store(&left_behind[i], mf_weak_new(object));
        mf_store(&owners[i], object);
        hidden[i] = ~(uintptr_t)(object + 8);
    }
}

static NOINLINE void leave_words(const uintptr_t *hidden)
{
    volatile uintptr_t words[LEFT_WORDS];
    for (size_t i = 0; i < COUNT(words); i++)
        words[i] = ~hidden[i];
}

static void *block_over_old_words(void *hidden)
{
    char byte;
    CHECK(read(ends[0], &byte, 0) == 0); /* binding the call would overwrite them */
    leave_words(hidden);
    holder = 1;
    CHECK(read(ends[0], &byte, 1) == 1);
    return NULL;
}

static size_t count_leftovers(void)
{
    size_t count = 0;
    for (size_t i = 0; i < LEFT_WORDS; i++)
        count += mf_weak_get(left_behind[i]) != NULL;
    return count;
}

/* The gaps in the frames of a parked call would keep about a dozen. The test's own frames and
 * registers may still keep one or two. */
SCENARIO(a_blocked_thread_does_not_keep_what_its_earlier_calls_left)
{
    enum { TOLERATED = 5 };
    static uintptr_t hidden[LEFT_WORDS];
    CHECK(pipe(ends) == 0);
    make_leftovers(hidden);
    pthread_t thread = start_thread(block_over_old_words, hidden);
    while (!holder)
        rest(0.001);
    memset(owners, 0, sizeof owners);
    size_t count = LEFT_WORDS;
    for (double end = seconds() + 30; count > TOLERATED && seconds() < end; rest(0.001)) {
        collect_hard();
        count = count_leftovers();
    }
    CHECK_THAT(count <= TOLERATED, "%zu objects are kept", count);
    CHECK(write(ends[1], "", 1) == 1);
    join_thread(thread);
}
