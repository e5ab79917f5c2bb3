/* Scenarios in which one old word would keep a whole queue alive. */
#include "scenario.h"

#include "support/nodes.h"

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
