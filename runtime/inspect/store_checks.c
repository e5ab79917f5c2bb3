/* Catches stores into words that nobody traces, and remembers which slots to excuse. */
#include "inspect/store_checks.h"

#include "barriers/barrier.h"
#include "collector/cycle.h"
#include "heap/release.h"
#include "heap/table.h"
#include "inspect/describe.h"
#include "inspect/world.h"
#include "os/memory.h"
#include "os/watch.h"

/* A bit for each word of the heap. Slots outside it share those of block 0, which is never used. */
static _Atomic uint64_t *excused;
static _Atomic bool any_excused;

/* The hashes of stores that rightly left their value young. Each may evict an earlier one. */
enum { RECENT_STORES_LOG = 20 };
static _Atomic uint64_t *recent_stores;

static size_t bit_of(const volatile void *slot)
{
    size_t offset = (uintptr_t)slot - (uintptr_t)heap.base;
    return (offset < heap_top() ? offset : (uintptr_t)slot % BLOCK_BYTES) / WORD;
}

bool store_checks_excuse(const volatile void *slot)
{
    size_t bit = bit_of(slot);
    return atomic_load(&any_excused) && atomic_load(&excused[bit / 64]) >> bit % 64 & 1;
}

void store_checks_forget(size_t offset, size_t bytes)
{
    size_t end = atomic_load(&any_excused) ? (offset + bytes) / WORD : 0;
    for (size_t bit = offset / WORD; bit < end; bit = bitmap_next_word(bit)) {
        uint64_t gone = bitmap_bits_from(bit, end);
        if (atomic_load(&excused[bit / 64]) & gone)
            atomic_fetch_and(&excused[bit / 64], ~gone);
    }
}

void store_checks_set_excuse(const volatile void *slot, bool excuse)
{
    size_t bit = bit_of(slot);
    if (store_checks_excuse(slot) == excuse)
        return;
    if (excuse)
        atomic_fetch_or(&excused[bit / 64], UINT64_C(1) << bit % 64);
    else
        atomic_fetch_and(&excused[bit / 64], ~(UINT64_C(1) << bit % 64));
    atomic_store(&any_excused, true);
}

void store_checks_keep_recent(void)
{
    recent_stores = os_map(sizeof *recent_stores << RECENT_STORES_LOG);
    if (!recent_stores)
        os_die("cannot start: no address space is left for MAYFLY_WATCH");
}

static uint64_t hash_of_store(const volatile void *slot, uintptr_t value)
{
    return hash_add(hash_add(0, (uintptr_t)slot), value);
}

static _Atomic uint64_t *entry_for(uint64_t hash)
{
    return &recent_stores[hash >> (64 - RECENT_STORES_LOG)];
}

bool store_checks_saw(const volatile void *slot, uintptr_t value)
{
    uint64_t hash = hash_of_store(slot, value);
    return atomic_load(entry_for(hash)) == hash;
}

static void note_store(const volatile void *slot, uintptr_t value)
{
    uint64_t hash = hash_of_store(slot, value);
    atomic_store(entry_for(hash), hash);
}

static void report_untraced(const volatile void *slot, size_t source, size_t target,
                            enum value_kind kind)
{
    const char *cure = world_layout_of(source)->fields
                           ? "its MF_TYPE does not name that field. Add the field to MF_TYPE"
                           : "that memory is pointer-free. Allocate it with mf_alloc or mf_new";
    if (kind == SURELY_A_POINTER)
        os_die("verify: mf_store of a pointer to the %s into %s, which will not keep it alive: %s.",
               describe_object(target).text, describe_slot(slot).text, cure);
    if (first_warning_at(slot, WARN_UNTRACED))
        os_say("verify: warning: a word that may be a pointer to the %s was copied into %s, which "
               "will not keep it alive: %s, unless the word is a number.",
               describe_object(target).text, describe_slot(slot).text, cure);
}

/* The caller may be running on a stack that no list has, such as a sigaltstack. */
static NOINLINE bool is_in_any_stack(const volatile void *slot)
{
    if (heap_object_of((uintptr_t)slot) == heap_object_of((uintptr_t)__builtin_frame_address(0)) ||
        slot_is_in_fiber(slot))
        return true;
    for (unsigned tries = 0; !os_threads_try_lock(); tries++)
        os_back_off(tries);
    bool found = slot_is_in_stack(slot);
    os_threads_unlock();
    return found;
}

/* Follows the shading, so a value that is not black by now was left alone for some reason. */
static void check_store(const volatile void *slot, uintptr_t value, enum value_kind kind)
{
    os_watch_admit_thread();
    size_t offset = heap_offset_of(value);
    unsigned colour = offset < heap_top() ? heap_colour_at(&offset) : FREE;
    unsigned word = marking_word();
    unsigned slot_colour = colour_of_slot(slot);
    size_t at = (uintptr_t)slot - (uintptr_t)heap.base;
    if (colour != FREE && slot_colour != FREE && kind != A_WEAK_POINTER &&
        unlikely(!span_traces(heap_span_at(at), at)) && !is_in_any_stack(slot))
        report_untraced(slot, cell_start(heap_block_at(at), at),
                        cell_start(heap_block_at(offset), offset), kind);

    if (recent_stores && colour & ANY_YOUNG)
        note_store(slot, value);
    unsigned safe =
        black_in(word) ? barrier_safe_colours(word, slot_colour) : ANY_YOUNG | ANY_BLACK;
    if (likely(colour & safe))
        return;
    store_checks_set_excuse(slot, true);
    if (colour == FREE && kind == SURELY_A_POINTER && slot_is_pointer(slot) &&
        heap_offset_of(value) < heap_top() && !heap_object_of(value - GRANULE) &&
        first_warning_at(slot, WARN_STALE))
        os_say("verify: warning: mf_store of %p, which is in freed memory, into %s. Was it kept "
               "only where Mayfly does not look, such as in memory from malloc? Use mf_pin.",
               (void *)value, describe_slot(slot).text);
}

void store_checks_start(void)
{
    excused = release_map_table(bitmap_words(BLOCK_BYTES / WORD) * sizeof *excused);
    if (!excused)
        os_die("cannot start: no address space is left for the verifier");
    if (!cycle_has_plain_stores())
        barrier_check_store = check_store;
}
