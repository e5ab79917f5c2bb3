/* The verifier warns of a pointer that lives only where the collector does not look, and not of the
 * words that are left in memory which is no longer in use. */
#include "verify/reports.h"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

TestSuite(warns, .timeout = 120);
TestSuite(accepts, .timeout = 120);

TEST_HELPER void put_new_node(void *slot)
{
    struct node *node = new_node(0);
    memcpy(slot, &node, sizeof node);
}

static void hide_node_at(void *slot)
{
    CLEANLY(put_new_node(slot));
    collect_afresh();
    mf_keep_alive(slot);
}

static void *volatile block;

WARNS(a_packed_struct, "not aligned")
{
    hide_node_at((char *)aged(mf_alloc(32)) + 9);
}

WARNS(a_field_that_its_type_leaves_out, "offset 16 of struct node")
{
    hide_node_at(&((struct node *)aged(new_node(1)))->key);
}

WARNS(a_large_pointer_free_object, "offset 500000 of mf_alloc_data")
{
    hide_node_at((char *)aged(mf_alloc_data(1 << 20)) + 500000);
}

ACCEPTS(a_pinned_object)
{
    block = calloc(1, sizeof(void *));
    put_new_node(block);
    mf_pin(*(void **)block);
    collect_afresh();
}

ACCEPTS(a_stale_register_in_a_context)
{
    static char stack[16 * 1024];
    ucontext_t *context = aged(mf_alloc_data(sizeof *context));
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(context, abort, 0);
    hide_node_at((void **)&context->uc_mcontext + 1);
}

ACCEPTS(a_stale_word_in_a_stack_that_was_removed)
{
    enum { BYTES = 16 * 1024 };
    char *stack = aged(mf_alloc_data(BYTES));
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = BYTES};
    makecontext(&context, abort, 0);
    mf_remove_stack(stack);
    hide_node_at(stack + BYTES / 2);
}

static void *collect_above_a_stale_word(void *stack)
{
    hide_node_at((char *)stack + (64 << 10));
    return NULL;
}

ACCEPTS(a_stale_word_in_a_threads_stack_in_pointer_free_memory)
{
    void *stack = mf_alloc_data_aligned(STACK_BYTES, STACK_ALIGNMENT);
    pthread_join(start_thread_on(stack, collect_above_a_stale_word), NULL);
}

static void ignore(void *object, void *argument)
{
    (void)object, (void)argument;
}

ACCEPTS(the_argument_of_a_finalizer_that_has_run)
{
    mf_finalize_on_request();
    mf_pin(mf_alloc(64)); /* keeps the span, and so its records */
    CLEANLY(mf_on_finalize(mf_alloc(64), ignore, new_node(0)));
    for (int i = 0; i < 3; i++, mf_run_finalizers())
        collect_afresh();
}

ACCEPTS(the_lists_of_a_census)
{
    struct mf_census census;
    CLEANLY(churn(1000));
    if (mf_census_take(&census, MF_ROOTS_ALL))
        _exit(1);
    collect_afresh();
}

/* Under a sanitizer, memory outside the heap is not read. */
#ifndef TESTS_ARE_SLOWED

WARNS(memory_from_malloc, "in memory from malloc or mmap")
{
    block = calloc(100, sizeof(void *));
    for (int i = 0; i < 3; i++)
        hide_node_at((void **)block + 7 + i);
}

static void *hide_in_own_arena(void *unused)
{
    hide_node_at(block = calloc(1, 64));
    return unused;
}

WARNS(memory_from_another_thread_s_malloc, "allocated in new_node")
{
    pthread_t thread;
    _exit(pthread_create(&thread, NULL, hide_in_own_arena, NULL) || pthread_join(thread, NULL));
}

WARNS(memory_from_mmap, "in memory from malloc or mmap")
{
    char *memory = mmap(NULL, 8 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    hide_node_at(memory + (5 << 20));
}

static _Alignas(8) char packed[16];

WARNS(a_packed_global, "global packed+3")
{
    hide_node_at(packed + 3);
}

#ifdef __GLIBC__
TEST_HELPER void fill_and_free(size_t count)
{
    struct node *volatile *nodes = calloc(count, sizeof *nodes);
    block = malloc(1); /* so that the memory is not given back */
    for (size_t i = 0; i < count; i++)
        nodes[i] = new_node(i);
    free((void *)nodes);
}

ACCEPTS(memory_that_was_freed)
{
    mf_init(&(struct mf_options){.manual = true});
    for (size_t count = 1; count < 5000; count += count / 2 + 1)
        CLEANLY(fill_and_free(count));
    collect_afresh();
}
#endif

static void *leave_words_in_stack(void *unused)
{
    struct node *volatile nodes[8000];
    for (size_t i = 0; i < 8000; i++)
        nodes[i] = new_node(i);
    return nodes[0] ? unused : NULL;
}

ACCEPTS(old_frames_and_the_stack_of_an_ended_thread)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, leave_words_in_stack, NULL) || pthread_join(thread, NULL))
        _exit(1);
    leave_words_in_stack(NULL);
    mf_collect();
}

#endif
