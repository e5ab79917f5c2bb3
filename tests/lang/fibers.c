/* A fiber's stack and registers are roots, running or suspended, on whichever thread. */
#include "helpers.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

TestSuite(fibers, .timeout = 300);

enum { STACK_BYTES = 64 * 1024, FIBERS = 48, SLOTS = 16 };

/* From malloc, so that nothing in it is a root. */
struct fiber {
    ucontext_t context, resumer;
    char *stack;
    bool finished;
    atomic_flag taken;
};

static struct fiber *fibers[FIBERS];
static struct mf_weak *weak;

static void yield(struct fiber *fiber)
{
    swapcontext(&fiber->context, &fiber->resumer);
}

static void resume(struct fiber *fiber)
{
    swapcontext(&fiber->resumer, &fiber->context);
}

static struct fiber *new_fiber(void (*run)(struct fiber *, struct node *), void *stack,
                               struct node *argument)
{
    struct fiber *fiber = calloc(1, sizeof *fiber);
    getcontext(&fiber->context);
    fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack = stack, .ss_size = STACK_BYTES};
    fiber->context.uc_link = &fiber->resumer;
    makecontext(&fiber->context, (void (*)(void))run, 2, fiber, argument);
    return fiber;
}

static void free_fiber(struct fiber *fiber)
{
    mf_remove_stack(fiber->stack);
    free(fiber->stack);
    free(fiber);
}

static void hold_two(struct fiber *fiber, struct node *argument)
{
    struct node *own = new_pair(2);
    yield(fiber);
    mf_collect();
    churn(1 << 20);
    check(is_pair(argument, 1) && is_pair(own, 2));
    fiber->finished = true;
}

static void run_with_cycles_between(struct fiber *fiber)
{
    for (struct node *own = new_pair(3); !fiber->finished; check(is_pair(own, 3))) {
        clear_stack();
        mf_collect();
        churn(1 << 20);
        resume(fiber);
    }
    cr_assert(!race_faults);
}

static void *make_three(void *unused)
{
    void *mapped = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    fibers[0] = new_fiber(hold_two, malloc(STACK_BYTES), new_pair(1));
    fibers[1] = new_fiber(hold_two, mapped, new_pair(1));
    fibers[2] = new_fiber(hold_two, mf_alloc_data(STACK_BYTES), new_pair(1));
    mf_store(&weak, mf_weak_new(fibers[2]->stack));
    return unused;
}

static void *run_three(void *unused)
{
    for (size_t i = 0; i < 3; i++)
        for (; !fibers[i]->finished; resume(fibers[i])) {
            mf_collect();
            churn(1 << 20);
        }
    return unused;
}

Test(fibers, a_stack_may_come_from_malloc_mmap_or_the_heap)
{
    elsewhere(make_three);
    elsewhere(run_three);
    munmap(fibers[1]->stack, STACK_BYTES);
    mf_collect();
    cr_assert(!race_faults && !mf_weak_get(weak));
}

Test(fibers, a_stack_may_lie_in_another)
{
    _Alignas(16) char stack[STACK_BYTES];
    struct fiber *fiber = new_fiber(hold_two, stack, new_pair(1));
    run_with_cycles_between(fiber);
    free(fiber);
}

static struct node **slots_outside;

static void fill_slots_outside(struct fiber *fiber, struct node *unused)
{
    (void)unused;
    for (uintptr_t i = 0; i < SLOTS; i++) {
        for (uint64_t cycles = read_stats().cycles; read_stats().cycles == cycles;)
            churn(64 << 10);
        churn(256 << 10);
        mf_store(&slots_outside[i], new_pair(i));
    }
    mf_collect();
    fiber->finished = true;
}

/* Young cycles stop scanning the thread's own stack while it stays suspended. */
Test(fibers, a_store_into_the_suspended_stack_of_the_same_thread_is_guarded)
{
    struct node *slots[SLOTS] = {0};
    slots_outside = slots;
    struct fiber *fiber = new_fiber(fill_slots_outside, malloc(STACK_BYTES), NULL);
    resume(fiber);
    for (uintptr_t i = 0; i < SLOTS; i++)
        cr_assert(is_pair(slots[i], i), "slot %d", (int)i);
    free_fiber(fiber);
}

static void lend_slots(struct fiber *fiber, struct node *unused)
{
    (void)unused;
    struct node *slots[2 * SLOTS] = {0};
    slots_outside = slots;
    yield(fiber);
    check(is_pair(slots[0], 1));
    slots_outside = NULL;
}

static void copy_into_lent_slots(struct fiber *fiber, struct node *unused)
{
    (void)unused;
    yield(fiber);
    struct node *own[2 * SLOTS] = {new_pair(1)};
    mf_copy(slots_outside, own, sizeof own);
}

static void *start_lender_and_copier(void *unused)
{
    resume(fibers[0] = new_fiber(lend_slots, mf_alloc_data(STACK_BYTES), NULL));
    resume(fibers[1] = new_fiber(copy_into_lent_slots, mf_alloc_data(STACK_BYTES), NULL));
    return unused;
}

static void *finish_copier(void *unused)
{
    resume(fibers[1]);
    return unused;
}

/* Such a stack holds young pointers however old it is. */
Test(fibers, a_copy_between_stacks_in_old_objects_is_guarded)
{
    go_manual();
    elsewhere(start_lender_and_copier);
    for (int i = 0; i < 3; i++)
        young_cycle();
    elsewhere(finish_copier);
    young_cycle();
    resume(fibers[0]);
    cr_assert(!race_faults);
}

static void hold_one(struct fiber *fiber, struct node *argument)
{
    for (;;) {
        yield(fiber);
        check(is_pair(argument, argument->key));
        argument = new_pair(argument->key + 1);
    }
}

static void *start_one(void *unused)
{
    struct node *node = new_pair(0);
    mf_store(&weak, mf_weak_new(node));
    resume(fibers[0] = new_fiber(hold_one, malloc(STACK_BYTES), node));
    return unused;
}

static void *count_reachable(void *unused)
{
    struct mf_census census;
    check(mf_census_take(&census, MF_ROOTS_ALL) == 0 && census.reachable.count == 3);
    mf_census_free(&census);
    return unused;
}

Test(fibers, a_removed_stack_is_no_root)
{
    elsewhere(start_one);
    mf_collect();
    elsewhere(count_reachable);
    free_fiber(fibers[0]);
    mf_collect();
    cr_assert(!race_faults && !mf_weak_get(weak));
}

static void *resume_first(void *unused)
{
    resume(fibers[0]);
    return unused;
}

Test(fibers, a_young_cycle_skips_those_that_have_not_run)
{
    go_manual();
    void *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    fibers[0] = new_fiber(hold_one, stack, new_pair(0));
    for (int i = 0; i < 4; i++) {
        elsewhere(resume_first);
        young_cycle();
        mprotect(stack, STACK_BYTES, PROT_NONE);
        young_cycle();
        mprotect(stack, STACK_BYTES, PROT_READ | PROT_WRITE);
        churn(1 << 16);
    }
    cr_assert(!race_faults);
}

static void take_steps(int count)
{
    while (count-- && mf_current_phase() != MF_IDLE)
        mf_step();
}

static void read_and_end_cycle(struct fiber *fiber, struct node *argument)
{
    struct node *node = mf_weak_get(weak);
    yield(fiber);
    take_steps(-1);
    check(is_pair(argument, 1) && (!node || is_pair(node, 5)));
}

static void *make_reader(void *unused)
{
    mf_store(&weak, mf_weak_new(new_pair(5)));
    fibers[0] = new_fiber(read_and_end_cycle, malloc(STACK_BYTES), new_pair(1));
    return unused;
}

/* One case is a fiber that takes a white object after its scan, and runs again after the round. */
Test(fibers, one_may_be_resumed_at_any_steps_of_a_cycle)
{
    go_manual();
    for (int steps = 0; steps < 14 * 8; steps++) {
        elsewhere(make_reader);
        mf_begin_cycle(MF_YOUNG_CYCLE);
        take_steps(steps / 8);
        resume(fibers[0]);
        clear_stack();
        take_steps(steps % 8);
        resume(fibers[0]);
        free_fiber(fibers[0]);
    }
    cr_assert(!race_faults);
}

static struct node **mailbox;

static void await_mail(struct fiber *fiber, struct node *unused)
{
    struct node *letter = unused;
    mf_store(&mailbox, &letter);
    yield(fiber);
    check(is_pair(letter, 4));
}

static void *start_waiting(void *unused)
{
    resume(fibers[0] = new_fiber(await_mail, mf_alloc_data(STACK_BYTES), NULL));
    return unused;
}

static void *send_mail(void *unused)
{
    churn(1 << 16);
    mf_store(mailbox, new_pair(4));
    return unused;
}

static void mail_at_each_step(bool verify)
{
    cr_assert(mf_init(&(struct mf_options){.manual = true, .verify = verify}) == 0);
    for (int steps = 0; steps < 8; steps++) {
        mf_begin_cycle(MF_YOUNG_CYCLE);
        for (int i = 0; i < steps && mf_step(); i++)
            continue;
        elsewhere(start_waiting);
        while (mf_current_phase() != MF_IDLE)
            mf_step();
        elsewhere(send_mail);
        young_cycle();
        elsewhere(resume_first);
        free(fibers[0]);
    }
    cr_assert(!race_faults);
}

Test(fibers, others_may_store_into_a_suspended_stack)
{
    mail_at_each_step(false);
}

Test(fibers, the_verifier_lets_them)
{
    mail_at_each_step(true);
}

static struct node **slots;

/* It takes objects out of the heap, and then holds the only pointer while it is suspended. */
static void shuffle(struct fiber *fiber, struct node *held)
{
    for (uint64_t random = (uintptr_t)fiber;;) {
        struct node *taken = mf_exchange(&slots[next_random(&random) % SLOTS], held);
        struct node *tail = mf_exchange(&taken->left, NULL);
        uintptr_t key = taken->key;
        yield(fiber);
        churn(256);
        check(mf_base(tail) == tail && tail->key == key);
        held = mf_new(&node_type); /* inline, where the last thread's state might be remembered */
        held->key = key;
        mf_store(&held->left, random % 4 ? tail : new_node(key));
    }
}

static void *schedule(void *seed)
{
    uint64_t random = (uintptr_t)seed;
    struct node *own = new_pair(random);
    for (size_t step = 0; race_goes_on(step); step++) {
        /* Some fibers run so seldom that they come to rest. */
        uint64_t choice = next_random(&random);
        struct fiber *fiber = fibers[choice % (step % 2048 ? FIBERS / 2 : FIBERS)];
        if (atomic_flag_test_and_set(&fiber->taken))
            continue;
        resume(fiber);
        atomic_flag_clear(&fiber->taken);
        check(is_pair(own, own->key));
        own = step % 64 ? own : new_pair(step);
    }
    return NULL;
}

static void race_fibers(bool collect)
{
#ifdef __SANITIZE_THREAD__
    cr_skip_test("ThreadSanitizer cannot follow a fiber to another thread");
#endif
    mf_store(&slots, mf_alloc(SLOTS * sizeof *slots));
    for (size_t i = 0; i < SLOTS; i++)
        mf_store(&slots[i], new_pair(i));
    for (size_t i = 0; i < FIBERS; i++)
        fibers[i] = new_fiber(shuffle, malloc(STACK_BYTES), new_pair(SLOTS + i));
    race(schedule, SCALED(500), collect);
    for (size_t i = 0; i < FIBERS; i++)
        free_fiber(fibers[i]);
}

Test(fibers, they_move_between_threads_through_young_cycles)
{
    cr_assert(mf_init(&(struct mf_options){.grey_threshold = 300}) == 0);
    race_fibers(false);
}

Test(fibers, they_move_between_threads_through_full_cycles)
{
    race_fibers(true);
}

static void take_ten(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j)
{
    check(a == 1 && b + c + d + e + f + g + h + i == 44 && j == 10);
    fibers[0]->finished = true;
    setcontext(&fibers[0]->resumer);
}

Test(fibers, makecontext_passes_many_arguments)
{
    struct fiber *fiber = fibers[0] = new_fiber(hold_one, malloc(STACK_BYTES), NULL);
    makecontext(&fiber->context, (void (*)(void))take_ten, 10, 1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 9L,
                10L);
    run_with_cycles_between(fiber);
    free_fiber(fiber);
}

enum { DEPTH = 16 << 20 };

static void yield_from_the_depths(struct fiber *fiber)
{
    char frames[DEPTH];
    memset(frames, 0, sizeof frames);
    for (mf_keep_alive(frames);; mf_keep_alive(frames))
        yield(fiber);
}

/* Or a generator that recurses would take quadratic time. */
Test(fibers, a_deep_suspended_stack_makes_cycles_rarer)
{
    go_manual();
    struct fiber *fiber = calloc(1, sizeof *fiber);
    getcontext(&fiber->context);
    fiber->context.uc_stack =
        (stack_t){.ss_sp = fiber->stack = malloc(2 * DEPTH), .ss_size = 2 * DEPTH};
    makecontext(&fiber->context, (void (*)(void))yield_from_the_depths, 1, fiber);
    for (int i = 0; i < 3; i++) {
        resume(fiber);
        young_cycle();
    }
    cr_assert(read_stats().goal_bytes > 3 * DEPTH, "%zu", read_stats().goal_bytes);
    free_fiber(fiber);
}

static bool resumes_first(void)
{
    mf_collect();
    churn(1 << 20);
    resume(fibers[0]);
    return !race_faults;
}

Test(fibers, they_survive_a_fork)
{
    elsewhere(start_one);
    cr_assert(holds_in_child(resumes_first));
}

static bool ends_the_cycle_and_resumes_first(void)
{
    while (mf_step())
        continue;
    resume(fibers[0]);
    return !race_faults;
}

Test(fibers, they_survive_a_fork_at_any_step_of_a_young_cycle)
{
    go_manual();
    bool goes_on = true;
    for (unsigned steps = 0; goes_on; steps++) {
        elsewhere(start_one);
        mf_begin_cycle(MF_YOUNG_CYCLE);
        for (unsigned i = 0; i < steps && goes_on; i++)
            goes_on = mf_step();
        cr_assert(holds_in_child(ends_the_cycle_and_resumes_first), "after %u steps", steps);
        cr_assert(ends_the_cycle_and_resumes_first());
        free_fiber(fibers[0]);
    }
}

/* ---- A hand-written switch, which saves the registers where no collector looks ---- */

struct saved {
    uintptr_t pointer, entry, registers[20];
};
struct jump {
    struct saved *from, *to;
};
void hand_jump(void *jump);

#ifdef __x86_64__
__asm__(".text\nhand_jump: mov (%rdi), %rax; mov 8(%rdi), %rdx\n"
        "pop 8(%rax); mov %rsp, (%rax); mov %rbx, 16(%rax); mov %rbp, 24(%rax)\n"
        "mov %r12, 32(%rax); mov %r13, 40(%rax); mov %r14, 48(%rax); mov %r15, 56(%rax)\n"
        "mov (%rdx), %rsp; mov 16(%rdx), %rbx; mov 24(%rdx), %rbp\n"
        "mov 32(%rdx), %r12; mov 40(%rdx), %r13; mov 48(%rdx), %r14; mov 56(%rdx), %r15\n"
        "jmp *8(%rdx)\n");
enum { ENTRY_GAP = 8 };
#else
__asm__(".text\n.balign 4\nhand_jump: ldp x1, x2, [x0]; mov x3, sp; stp x3, x30, [x1]\n"
        "stp x19, x20, [x1, 16]; stp x21, x22, [x1, 32]; stp x23, x24, [x1, 48]\n"
        "stp x25, x26, [x1, 64]; stp x27, x28, [x1, 80]; str x29, [x1, 96]\n"
        "ldp x19, x20, [x2, 16]; ldp x21, x22, [x2, 32]; ldp x23, x24, [x2, 48]\n"
        "ldp x25, x26, [x2, 64]; ldp x27, x28, [x2, 80]; ldr x29, [x2, 96]\n"
        "ldp x3, x30, [x2]; mov sp, x3; ret\n");
enum { ENTRY_GAP = 16 };
#endif

static struct saved *saved; /* the thread's, and the fiber's */
static struct mf_stack *home;
static size_t turns;

static void run_by_hand(void)
{
    for (struct node *node = new_pair(0);; node = new_pair(++turns)) {
        mf_collect();
        mf_switch_stack(home, hand_jump, &(struct jump){&saved[1], &saved[0]});
        churn(1 << 18);
        check(is_pair(node, turns));
    }
}

Test(fibers, a_hand_written_switch_keeps_both_sides_alive)
{
    char *memory = malloc(STACK_BYTES);
    saved = calloc(2, sizeof *saved);
    saved[1].pointer = (uintptr_t)memory + STACK_BYTES - ENTRY_GAP;
    saved[1].entry = (uintptr_t)run_by_hand;
    struct mf_stack *stack = mf_add_stack(memory, STACK_BYTES);
    home = mf_current_stack();
    while (turns < 10) {
        struct node *node = new_pair(99);
        mf_switch_stack(stack, hand_jump, &(struct jump){&saved[0], &saved[1]});
        mf_collect();
        churn(1 << 18);
        cr_assert(is_pair(node, 99) && mf_current_stack() == home && !race_faults);
    }
    mf_remove_stack(memory);
    free(memory);
}

Test(fibers, what_is_no_stack_is_refused)
{
    close(STDERR_FILENO);
    cr_assert(!mf_add_stack(NULL, STACK_BYTES) && errno == EINVAL);
}

Test(fibers, a_switch_to_a_removed_stack_is_refused, .signal = SIGABRT)
{
    static char memory[STACK_BYTES];
    mf_current_stack();
    struct mf_stack *stack = mf_add_stack(memory, sizeof memory);
    mf_remove_stack(memory);
    close(STDERR_FILENO);
    mf_switch_stack(stack, hand_jump, NULL);
}

static void go_deep_and_yield(struct fiber *fiber, struct node *unused)
{
    volatile char buffer[STACK_BYTES / 2];
    buffer[0] = (char)(unused != NULL);
    yield(fiber);
    (void)buffer[0];
}

/* A library that knows nothing of Mayfly unmaps its stacks at any moment, and a guard page may then
 * come to lie in the midst of one. */
Test(fibers, a_stack_may_vanish_without_a_word)
{
    struct mf_stats stats;
    mf_keep_alive(mf_alloc(1));
    for (int turn = 0; turn < 200; turn++) {
        char *stack =
            mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        struct fiber *fiber = new_fiber(go_deep_and_yield, stack, NULL);
        resume(fiber);
        churn(1 << 16);
        cr_assert(mprotect(stack, STACK_BYTES - (size_t)getpagesize(), PROT_NONE) == 0);
        if (turn % 20 == 0)
            mf_collect();
        cr_assert(munmap(stack, STACK_BYTES) == 0);
        free(fiber);
    }
    mf_stats(&stats);
    cr_assert(stats.full_cycles >= 10);
}

Test(fibers, under_plain_stores_a_raw_stack_is_scanned_while_it_is_reachable)
{
    cr_assert(mf_init(&(struct mf_options){.plain_stores = true}) == 0);
    void **holder = mf_alloc(sizeof *holder);
    struct fiber *fiber = new_fiber(hold_two, *holder = mf_alloc_raw(STACK_BYTES), new_pair(1));
    run_with_cycles_between(fiber);
    mf_keep_alive(holder);
    free(fiber);
}
