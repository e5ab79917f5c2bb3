/* Races of plain stores. Each test sets up by hand what an unlucky thread leaves behind. */
#include "races/actor.h"

#include "fibers/fiber.h"
#include "grey/marker.h"
#include "heap/written.h"
#include "os/tracking.h"
#include "threads/thread.h"
#include "verify/stepping.h"

#include <mayfly/detail/plain.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SLOTS = 16 * 1024 };

static void start_plain(void)
{
    cr_assert(mf_init(&(struct mf_options){.plain_stores = true, .manual = true}) == 0);
}

TestSuite(plain, .init = start_plain, .timeout = 120);

static void begin_and_mark_beside_threads(void)
{
    if (!written_can_track())
        cr_skip_test("the kernel tracks no written pages, so all marking is in one stop");
    mf_begin_cycle(MF_FULL_CYCLE);
    step_until(PHASE_MARK);
}

static uintptr_t item;

TEST_HELPER void pin_table_of_item(void)
{
    struct node **table = mf_alloc(SLOTS * sizeof *table);
    item = hide(table[SLOTS - 1] = new_node(1));
    mf_pin(table);
}

/* A thread flushes just after the cycle has seen the grey set empty, and a marker is quick. */
Test(plain, a_stop_may_find_a_big_object_half_scanned)
{
    begin_and_mark_beside_threads();
    step_until(PHASE_STOP);
    CLEANLY(pin_table_of_item());
    mark_buffer_flush(&this_thread.marks);
    markers_admit(marking_word() | MARKING_BESIDE_ALLOCATION);
    cr_assert(marker_run(1, FOREVER) && !grey_is_drained(parity_of(marking_word())));
    markers_dismiss();
    step_until(PHASE_IDLE);
    cr_assert(!is_swept(item));
}

TEST_HELPER void pin_owner_of_stack_with_item(void)
{
    uintptr_t *stack = mf_alloc_raw(SLOTS * sizeof *stack), *top = &stack[SLOTS - 1];
    item = hide((void *)(*top = (uintptr_t)new_node(1)));
    fiber_add((char *)stack, (char *)(top + 1), (char *)top, true);
    void **owner = mf_alloc(sizeof *owner);
    *owner = stack;
    mf_pin(owner);
}

Test(plain, a_census_looks_into_a_weak_stack_that_marking_has_yet_to_reach)
{
    if (!written_can_track())
        cr_skip_test("the kernel tracks no written pages, so all marking is in one stop");
    CLEANLY(pin_owner_of_stack_with_item());
    mf_begin_cycle(MF_FULL_CYCLE);
    step_until(PHASE_WRITTEN);
    struct mf_census census;
    cr_assert(mf_census_take(&census, MF_ROOTS_ALL) == 0);
    for (size_t i = 0; i < census.garbage.count; i++)
        cr_assert(hide(census.garbage.at[i]) != item);
    mf_census_free(&census);
    step_until(PHASE_IDLE);
    cr_assert(!is_swept(item));
}

static void *volatile root;

static void mark_slot(void *object, void *slot)
{
    (void)object;
    mf_mark_range_(slot, (void **)slot + 1);
}

static void ignore_range(const char *start, const char *end, void *unused)
{
    (void)start, (void)end, (void)unused;
}

TEST_HELPER void store_item(void **slot)
{
    item = hide(*slot = new_node(1));
}

static void protect_block_of(const void *address)
{
    size_t block = heap_offset_of((uintptr_t)address) / BLOCK_BYTES;
    const char *start = heap.base + block * BLOCK_BYTES;
    cr_assert(os_visit_written(start, start + BLOCK_BYTES, true, ignore_range, NULL));
    written_protected_blocks[block / 64] |= UINT64_C(1) << block % 64;
}

static void expect_young_cycle_to_mark_through(void **slot)
{
    CLEANLY(store_item(slot));
    mf_begin_cycle(MF_YOUNG_CYCLE);
    step_until(PHASE_IDLE);
    cr_assert(!is_swept(item));
}

/* The collector had taken the block for a free one, and protects it after a thread has used it. */
Test(plain, a_mark_procedure_is_called_though_its_block_was_protected)
{
    void **slot = calloc(1, sizeof *slot);
    begin_and_mark_beside_threads();
    step_until(PHASE_STOP);
    root = mf_alloc_kind_(mf_kind_new_("outside", true, mark_slot, slot), GRANULE);
    protect_block_of(root);
    step_until(PHASE_IDLE);
    expect_young_cycle_to_mark_through(slot);
    free(slot);
}

/* A block stays protected when it is freed, and when an object grows into it. */
Test(plain, a_mark_procedure_is_called_though_its_object_grew_into_a_protected_block)
{
    void **slot = calloc(1, sizeof *slot);
    root = mf_realloc(mf_alloc_kind_(mf_kind_new_("outside", true, mark_slot, slot), GRANULE), MIB);
    begin_and_mark_beside_threads();
    step_until(PHASE_IDLE);
    protect_block_of((char *)root + MIB);
    cr_assert(mf_realloc(root, MIB + MIB / 2) == root);
    expect_young_cycle_to_mark_through(slot);
    free(slot);
}

static void *allocate_large_object(void)
{
    return mf_alloc(MIB);
}

Test(plain, a_stop_does_not_wait_for_a_large_object_to_be_zeroed)
{
    actor_start(allocate_large_object, PAUSE_ZEROING);
    mf_collect();
    cr_assert(read_stats().full_cycles == 1);
    cr_assert(mf_size(actor_finish()) == MIB);
}

static void *grow_large_object(void)
{
    return mf_realloc(root, 3 * MIB);
}

Test(plain, a_stop_does_not_wait_for_the_growth_of_a_large_object_to_be_zeroed)
{
    root = mf_realloc(mf_alloc(GRANULE), MIB);
    actor_start(grow_large_object, PAUSE_ZEROING);
    mf_collect();
    cr_assert(read_stats().full_cycles == 1);
    cr_assert(actor_finish() == root && mf_size(root) == 3 * MIB);
}

enum { SLOW_OBJECTS = 4000, SIGNAL_STACK_BYTES = 256 * 1024 };

static char *signal_stack;
static _Atomic size_t calls, calls_on_signal_stack;
static _Atomic bool is_spinning, is_over;

static void note_stack(void *object, void *unused)
{
    (void)object, (void)unused;
    calls++;
    calls_on_signal_stack +=
        (uintptr_t)__builtin_frame_address(0) - (uintptr_t)signal_stack < SIGNAL_STACK_BYTES;
    for (uint64_t end = os_now() + 2 * MICROSECOND; os_now() < end;)
        os_relax();
}

static void *spin_with_signal_stack(void *unused)
{
    stack_t before;
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = SIGNAL_STACK_BYTES}, &before);
    for (is_spinning = true; !is_over;)
        os_relax();
    sigaltstack(&before, NULL);
    return unused;
}

Test(plain, a_stopped_thread_does_not_mark_on_its_signal_stack)
{
    struct mf_kind_ *kind = mf_kind_new_("slow", true, note_stack, NULL);
    void **objects = root = mf_alloc(SLOW_OBJECTS * sizeof *objects);
    for (size_t i = 0; i < SLOW_OBJECTS; i++)
        objects[i] = mf_alloc_kind_(kind, GRANULE);
    signal_stack = malloc(SIGNAL_STACK_BYTES);
    pthread_t thread;
    cr_assert(pthread_create(&thread, NULL, spin_with_signal_stack, NULL) == 0);
    while (!is_spinning)
        os_yield();
    for (int cycles = 0; cycles < 5; cycles++)
        mf_collect();
    is_over = true;
    pthread_join(thread, NULL);
    cr_assert(calls >= SLOW_OBJECTS && !calls_on_signal_stack);
    free(signal_stack);
}

enum { TORN_BYTES = 256 };

/* Another thread is in the midst of shading the root, as mf_pin does, when this one forks. */
static void fork_with_root_half_shaded(void)
{
    size_t object = heap_offset_of((uintptr_t)(root = mf_alloc(TORN_BYTES)));
    paint(heap.colours + object / GRANULE, 1, black_in(marking_word()));
    pid_t child = fork();
    if (child == 0) {
        step_until(PHASE_IDLE);
        _exit(heap_paint_at(object + TORN_BYTES - GRANULE) != heap_paint_at(object));
    }
    int status;
    cr_assert(waitpid(child, &status, 0) == child && status == 0);
}

Test(plain, a_child_mends_what_was_half_shaded_during_marking)
{
    begin_and_mark_beside_threads();
    fork_with_root_half_shaded();
}

Test(plain, a_child_mends_what_was_half_shaded_before_the_first_stop)
{
    mf_begin_cycle(MF_YOUNG_CYCLE);
    fork_with_root_half_shaded();
}
