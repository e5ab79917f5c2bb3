/* Reads all the rest of memory for the addresses of objects that are about to be freed. */
#include "inspect/hidden.h"

#include "collector/roots.h"
#include "grey/shade.h"
#include "inspect/births.h"
#include "inspect/describe.h"
#include "inspect/world.h"
#include "os/freed.h"
#include "os/memory.h"
#include "os/proc.h"
#include "os/symbols.h"

/* A check reads memory that no cycle would, so some are skipped to keep to this share of the
 * time. */
enum { SHARE_OF_TIME = 4 };
#define FREE_TIME (200 * MILLISECOND)

typedef uintptr_t __attribute__((aligned(1), may_alias)) unaligned_word;

static uint64_t started, spent;

void hidden_pointers_start(void)
{
    started = os_now();
    os_scrub_freed_memory();
}

/* Only a word with an object's exact start counts, since others are too often mere numbers. */
ALWAYS_INLINE size_t doomed_object(uintptr_t word, size_t top)
{
    size_t offset = heap_offset_of(word);
    if (likely(offset >= top) || offset % GRANULE)
        return 0;
    return heap_paint_at(offset) & condemned_in(marking_word()) && world_object_of(word) == offset
               ? offset
               : 0;
}

static void clear_if_holds(const char *start, const char *end, void *context)
{
    const char **slot = context;
    if (*slot >= start && *slot < end)
        *slot = NULL;
}

static bool is_in_range(const char *slot)
{
    roots_visit_all_ranges(clear_if_holds, &slot);
    return !slot;
}

static bool is_global(const char *slot)
{
    struct os_symbols symbols = {0};
    bool found = *os_symbol_at(&symbols, slot).name;
    os_symbols_free(&symbols);
    return found;
}

/* Roots are left to the verifier's other checks. */
static NOINLINE void judge(const char *slot, size_t target)
{
    uintptr_t place = births_caller(target);
    if (was_warned_of(place, WARN_HIDDEN) || slot_is_in_stack(slot) || slot_is_in_context(slot) ||
        slot_was_in_stack(slot))
        return;
    bool in_object = heap_object_of((uintptr_t)slot), aligned = (uintptr_t)slot % WORD == 0;
    bool in_root = !in_object && (is_in_range(slot) || is_global(slot));
    if ((in_root && aligned) || !first_warning_for(place, WARN_HIDDEN))
        return;
    if (in_object || in_root)
        os_say("verify: warning: %s may point to the %s, which is about to be freed. %s.",
               describe_slot(slot).text, describe_object(target).text,
               aligned
                   ? "Mayfly does not look there: name the field in MF_TYPE, or use mf_alloc"
                   : "Mayfly does not see a pointer that is not aligned, as in a packed struct");
    else
        os_say("verify: warning: the word at %p, in memory from malloc or mmap, may point to the "
               "%s, which is about to be freed. Mayfly does not look there: use mf_pin or "
               "mf_add_roots, unless the word is never used again.",
               (const void *)slot, describe_object(target).text);
    births_tell(target);
}

UNSANITIZED static void check_bytes(const char *start, const char *end)
{
    size_t top = heap_top();
    for (const char *slot = start; slot + WORD <= end; slot++) {
        size_t target = doomed_object(*(const volatile unaligned_word *)slot, top);
        if (target)
            judge(slot, target);
    }
}

static void check_piece(const char *start, const char *end, void *unused)
{
    (void)unused;
    check_bytes(start, end);
}

/* `*resume` is where the last freed block that was met ends. */
static void check_page(const char *start, const char *end, void *context)
{
    const char **resume = context;
    for (const char *at = MAX(start, *resume); at < end; at = *resume) {
        struct os_range freed = os_next_unscrubbed(at, end);
        check_bytes(at, (const char *)freed.start);
        *resume = (const char *)freed.start + freed.bytes;
    }
}

static void check_mapping(const char *start, const char *end, void *unused)
{
    (void)unused;
    const char *resume = start, *tables_end = (const char *)heap_block_at(mf_the_heap_.bytes);
    os_visit_touched(start, MIN(end, heap.base), check_page, &resume);
    os_visit_touched(MAX(start, tables_end), end, check_page, &resume);
}

/* A traced word that points to a doomed object is a missed barrier, and has been reported as
 * one. */
UNSANITIZED static void check_survivor(size_t object, void *unused)
{
    const struct layout *layout = world_layout_of(object);
    if (heap_paint_at(object) & condemned_in(marking_word()) || layout->raw || layout->procedure)
        return;
    const char *start = heap.base + object, *end = start + world_bytes_of(object);
    if (!layout->traced) {
        if (heap_span_at(object)->large)
            os_visit_touched(start, end, check_piece, unused);
        else
            check_bytes(start, end);
        return;
    }
    for (size_t word = 0; word < world_bytes_of(object) / WORD; word++)
        check_bytes(start + word * WORD + layout_traces(layout, word),
                    MIN(end, start + (word + 2) * WORD - 1));
}

void hidden_pointers_check(void)
{
    uint64_t start = os_now();
    if (spent > FREE_TIME + (start - started) / SHARE_OF_TIME)
        return;
    world_visit_objects(check_survivor, NULL);
    /* A sanitizer has terabytes of its own, and keeps freed blocks as they were. */
    if (!sanitizers_are_present()) {
        for (struct os_globals_walk walk = {0}; !os_visit_globals(&walk, check_piece, NULL);)
            continue;
        os_visit_anonymous_memory(check_mapping, NULL);
    }
    spent += os_now() - start;
}
