/* What many cores need of the heap. The linker sends the runtime's calls of sched_getcpu and
 * heap_lock here, so a test can choose its core and count the lock's use. */
#include "heap/shards.h"
#include "grey/grey_set.h"
#include "heap/allocator.h"
#include "os/memory.h"
#include "support/nodes.h"
#include "threads/cores.h"

#include <criterion/criterion.h>
#include <pthread.h>

static __thread int core;
static _Atomic size_t heap_locks;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
int __wrap_sched_getcpu(void);
void __wrap_heap_lock(void);
void __real_heap_lock(void);

int __wrap_sched_getcpu(void)
{
    return core;
}

void __wrap_heap_lock(void)
{
    heap_locks++;
    __real_heap_lock();
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void move_to(int number)
{
    core = number;
    os_current_core();
}

static void start_manual(size_t limit)
{
    cr_assert(mf_init(&(struct mf_options){.manual = true, .heap_limit = limit}) == 0);
}

/* Sizes from 16 bytes to 256 KiB. */
static void make_garbage(size_t bytes)
{
    for (size_t i = 0, made = 0; made < bytes; i++) {
        size_t size = (size_t)16 << (i % 64 ? i % 9 : i / 64 % 15);
        cr_assert(mf_alloc_raw(size));
        made += size;
    }
}

static void young_cycle(void)
{
    clear_stack();
    for (mf_begin_cycle(MF_YOUNG_CYCLE); mf_step();)
        continue;
}

static void allocate_on_four_cores(int cycles)
{
    for (int cycle = 0; cycle < cycles; cycle++) {
        for (int number = 0; number < 4; number++) {
            move_to(number);
            make_garbage(2 * MIB);
        }
        young_cycle();
    }
}

Test(shards, a_steady_state_seldom_takes_the_heap_lock)
{
    start_manual(GIB);
    allocate_on_four_cores(10);
    heap_locks = 0;
    allocate_on_four_cores(10);
    cr_assert(heap_locks < 40, "%zu times for 80 MiB", (size_t)heap_locks);
}

Test(shards, blocks_in_stock_serve_one_large_object)
{
    start_manual(256 * MIB);
    allocate_on_four_cores(3);
    cr_assert(pages_taken_bytes() > 6 * MIB);
    clear_stack();
    mf_collect();
    cr_assert(mf_alloc_raw(pages_capacity() - 2 * MIB));
}

/* Under plain stores no idle cycle comes to empty the stocks. */
Test(shards, an_idle_program_returns_its_stocks_to_the_system, .timeout = 120)
{
    cr_assert(mf_init(&(struct mf_options){.plain_stores = true}) == 0);
    while (read_stats().cycles < 3)
        make_garbage(16 * KIB);
    for (int waits = 0; pages_resident_bytes() > allocator_used_bytes() + MIB; waits++) {
        cr_assert(waits < 300, "%zu KiB", pages_resident_bytes() / KIB);
        os_sleep(100 * MILLISECOND);
    }
}

Test(shards, a_thread_that_moves_takes_its_memory_along)
{
    start_manual(GIB);
    for (int number = 0; number < SHARDS; number++) {
        move_to(number);
        make_garbage(4 * MIB);
        young_cycle();
    }
    cr_assert(pages_resident_bytes() < 16 * MIB, "%zu MiB", pages_resident_bytes() / MIB);
}

Test(shards, a_thief_takes_one_chunk_and_leaves_the_rest)
{
    start_manual(0);
    for (int i = 0; i < 5; i++)
        grey_push(0, chunk_new());
    move_to(1);
    cr_assert(!grey_take(0, false));
    cr_assert(grey_take(0, true));
    cr_assert(!grey_take(0, false));
    move_to(0);
    for (int i = 0; i < 4; i++)
        cr_assert(grey_take(0, false));
    cr_assert(!grey_has_work(0));
}

static bool allocates_inline(const struct mf_type *type)
{
    void *cell;
    for (int i = 0; i < 200; i++)
        if (mf_new(type) && mf_bump_(type->run, round_up(type->bytes, GRANULE), &cell))
            return true;
    return false;
}

Test(shards, thousands_of_types_allocate_inline)
{
    start_manual(GIB);
    for (size_t shape = 1; shape <= 1500; shape++) {
        size_t offsets[11], count = 0;
        for (size_t word = 0; word < 11; word++)
            if (shape >> word & 1)
                offsets[count++] = word * WORD;
        cr_assert(allocates_inline(mf_type_new("shape", 256, offsets, count)), "type %zu", shape);
    }
}

Test(shards, the_log_leaves_allocation_inline)
{
    cr_assert(mf_init(&(struct mf_options){.log = true}) == 0);
    cr_assert(allocates_inline(mf_type_new("logged", 256, NULL, 0)));
}

Test(shards, a_big_type_is_inline_only_if_it_fills_its_cell)
{
    start_manual(GIB);
    cr_assert(allocates_inline(mf_type_new("whole", 1024, NULL, 0)));
    cr_assert(!allocates_inline(mf_type_new("part", 1040, NULL, 0)));
}

/* Returns NULL if an object was lost or shared. */
static void *hop_between_cores(void *seed)
{
    enum { KEPT = 64 };
    uintptr_t **kept = mf_alloc(KEPT * sizeof *kept), random = (uintptr_t)seed;
    for (uintptr_t i = 0; i < 20000; i++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        core = (int)(random >> 58);
        uintptr_t *object = mf_alloc_data((size_t)16 << (random >> 40) % 11);
        if (!object || *object || (kept[i % KEPT] && *kept[i % KEPT] != i - KEPT + 1))
            return NULL;
        *object = i + 1;
        mf_store(&kept[i % KEPT], object);
    }
    return seed;
}

Test(shards, threads_on_many_cores_share_a_small_heap)
{
    cr_assert(mf_init(&(struct mf_options){.heap_limit = 32 * MIB}) == 0);
    pthread_t threads[8];
    for (uintptr_t i = 0; i < 8; i++)
        cr_assert(pthread_create(&threads[i], NULL, hop_between_cores, (void *)(i + 1)) == 0);
    for (size_t i = 0; i < 8; i++) {
        void *result;
        pthread_join(threads[i], &result);
        cr_assert(result);
    }
    cr_assert(os_shards() == SHARDS && read_stats().cycles > 5);
}

static void use_core(int number, uint64_t at)
{
    move_to(number);
    cores_note_use(at);
}

/* The times are made up. */
Test(shards, a_core_is_spare_again_soon_after_its_thread_has_left)
{
    cores_note_running(1, 2);
    use_core(0, SECOND);
    cr_assert(cores_spare() == 1);
    use_core(1, SECOND + 1);
    cr_assert(cores_spare() == 0, "a second thread may have woken");
    use_core(1, 2 * SECOND);
    cr_assert(cores_spare() == 1);
    cores_note_running(2, 2);
    use_core(1, 3 * SECOND);
    cr_assert(cores_spare() == 0, "a thread may run without allocating");
}
