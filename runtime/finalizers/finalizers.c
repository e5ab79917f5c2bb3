/* A span has a group of records for every 64 cells, made at first need. A record belongs to the
 * program while its object lives, and to the collector when that is dead. */
#include "finalizers/finalizers.h"

#include "finalizers/queue.h"
#include "grey/features_in_use.h"
#include "heap/spans.h"
#include "os/memory.h"
#include "threads/hooks.h"
#include "threads/thread.h"

#include <stdlib.h>

struct record {
    mf_finalizer_fn *_Atomic run;
    void *_Atomic arg;
};

struct group {
    _Atomic uint8_t orders[FINALIZER_GROUP];
    struct record records[];
};

/* One record, and the object that it is for. */
struct place {
    struct record *record;
    _Atomic uint8_t *order;
    size_t object;
};

/* Guarded by the cycle lock. */
static struct walk walk;
static struct mark_buffer marks;
static arg_fn *arg_visitor;

static bool args_are_roots; /* fixed once the collector has started */

void finalizers_make_args_roots(void)
{
    args_are_roots = true;
}

/* The CAS pairs with the loads of whoever finds the memory there. */
static NOINLINE void *install(void *_Atomic *slot, size_t bytes)
{
    void *fresh = calloc(1, bytes);
    void *found = NULL;
    if (!fresh || atomic_compare_exchange_strong(slot, &found, fresh))
        return fresh;
    free(fresh);
    return found;
}

ALWAYS_INLINE void *find(void *_Atomic *slot, size_t bytes, bool make)
{
    void *found = atomic_load_explicit(slot, memory_order_acquire);
    return likely(found) || !make ? found : install(slot, bytes);
}

ALWAYS_INLINE struct group *group_of(const struct block *span, size_t cell, bool make)
{
    size_t cells = span->class->span_cells;
    void *_Atomic *groups = find((void *_Atomic *)&span->finalizers,
                                 (cells / FINALIZER_GROUP + 1) * sizeof *groups, make);
    size_t bytes = sizeof(struct group) + MIN(cells, FINALIZER_GROUP) * sizeof(struct record);
    return groups ? find(&groups[cell / FINALIZER_GROUP], bytes, make) : NULL;
}

ALWAYS_INLINE struct place place_in(struct group *group, size_t cell, size_t object)
{
    size_t index = cell % FINALIZER_GROUP;
    return (struct place){&group->records[index], &group->orders[index], object};
}

#define GET(field) atomic_load_explicit(field, memory_order_relaxed)
#define SET(field, value) atomic_store_explicit(field, value, memory_order_relaxed)

/* A young cycle looks at the finalizers of young objects alone, so any other argument is shaded as
 * a stored pointer would be. */
static void shade_new_arg(size_t object, uintptr_t arg)
{
    features_use(args_are_roots ? ROOT_ARGS : TIED_ARGS);
    thread_enter();
    if (args_are_roots ||
        !points_to_colour(arg, heap_paint_at(object) & this_thread.allocator.young))
        shade_new_root(&this_thread.marks, arg);
    thread_leave();
}

/* The caller gets the old argument, which the running cycle may not have come to yet. */
static void shade_old_arg(uintptr_t arg)
{
    thread_enter();
    if (points_to_colour(arg, condemned_in(marking_word())))
        shade_new_root(&this_thread.marks, arg);
    thread_leave();
}

/* Whether the argument is a collected object other than its own. */
static bool needs_keeping(size_t object, const void *arg)
{
    size_t offset = heap_offset_of((uintptr_t)arg);
    return offset < heap_top() && offset - object >= span_object_bytes(heap_span_at(object));
}

/* The thread's next answer publishes the record, and no cycle finds the object dead before that. */
bool finalizers_swap(size_t object, struct mf_finalizer *finalizer)
{
    const struct block *span = heap_span_at(object);
    size_t cell = cell_index(span, object);
    struct group *group = group_of(span, cell, finalizer->run);
    struct mf_finalizer wanted = *finalizer;
    *finalizer = (struct mf_finalizer){0};
    if (!group)
        return !wanted.run;
    struct place place = place_in(group, cell, object);
    if (GET(&place.record->run))
        *finalizer = (struct mf_finalizer){GET(&place.record->run), GET(&place.record->arg),
                                           GET(place.order)};
    if (needs_keeping(object, finalizer->arg))
        shade_old_arg((uintptr_t)finalizer->arg);
    if (unlikely(wanted.order))
        features_use(ORDERED_FINALIZERS);
    SET(place.order, (uint8_t)wanted.order);
    SET(&place.record->arg, wanted.arg);
    SET(&place.record->run, wanted.run);
    if (needs_keeping(object, wanted.arg))
        shade_new_arg(object, (uintptr_t)wanted.arg);
    return true;
}

static struct record *record_in_force(size_t object)
{
    const struct block *span = heap_span_at(object);
    size_t cell = cell_index(span, object);
    struct group *group = group_of(span, cell, false);
    struct record *record = group ? place_in(group, cell, object).record : NULL;
    return record && GET(&record->run) ? record : NULL;
}

bool finalizers_has(size_t object)
{
    return record_in_force(object);
}

uintptr_t finalizers_arg_of(size_t object)
{
    struct record *record = record_in_force(object);
    return record ? (uintptr_t)GET(&record->arg) : 0;
}

/* Visits the records in force of one group, for a walk. */
ALWAYS_INLINE size_t visit_group(const struct block *span, size_t cell,
                                 void (*visit)(struct place, unsigned condemned))
{
    if (!GET(&span->finalizers))
        return 0;
    unsigned condemned = condemned_in(marking_word());
    struct group *group = group_of(span, cell, false);
    size_t cells = span->class->span_cells;
    size_t end = MIN(cell + FINALIZER_GROUP, cells);
    for (; group && cell < end; cell++) {
        struct place place = place_in(group, cell, span_offset(span) + cell * span->class->bytes);
        if (GET(&place.record->run))
            visit(place, condemned);
    }
    return end < cells ? end : 0;
}

static bool pass(piece_fn *visit, uint64_t deadline)
{
    bool over = walk_condemned(&walk, NULL, visit, deadline);
    mark_buffer_report(&marks);
    return over;
}

static void visit_arg(struct place place, unsigned condemned)
{
    (void)condemned;
    void *arg = GET(&place.record->arg);
    if (needs_keeping(place.object, arg))
        arg_visitor(place.object, (uintptr_t)arg);
}

static size_t args_piece(const struct block *span, size_t cell)
{
    return visit_group(span, cell, visit_arg);
}

bool finalizers_visit_some_args(arg_fn *visit, uint64_t deadline)
{
    arg_visitor = visit;
    return pass(args_piece, deadline);
}

static void shade_arg(size_t object, uintptr_t arg)
{
    (void)object;
    shade_condemned(&marks, arg);
}

bool finalizers_shade_some_args(uint64_t deadline)
{
    return finalizers_visit_some_args(shade_arg, deadline);
}

UNSANITIZED static void shade_child(const struct place *place, const mf_word_ *word)
{
    size_t bytes = span_object_bytes(heap_span_at(place->object));
    if (GET(place->order) == MF_ORDERED || heap_offset_of(*word) - place->object >= bytes)
        shade_condemned(&marks, *word);
}

static void shade_children_in(const char *start, const char *end, void *place)
{
    for (size_t at = round_up((uintptr_t)start, WORD); at + WORD <= (uintptr_t)end; at += WORD)
        shade_child(place, (const mf_word_ *)at);
}

static void shade_children(struct place place, unsigned condemned)
{
    const struct block *span = heap_span_at(place.object);
    if (GET(place.order) == MF_UNORDERED || !span->pointers ||
        !(heap_paint_at(place.object) & condemned))
        return;
    if (span->class->layout->procedure)
        hooks_visit_edges(place.object, shade_children_in, &place);
    const mf_word_ *words = (const mf_word_ *)(heap.base + place.object);
    for (size_t i = 0, count = span_object_bytes(span) / WORD; i < count; i++)
        if (layout_traces(span->class->layout, i))
            shade_child(&place, &words[i]);
}

static size_t order_piece(const struct block *span, size_t cell)
{
    return visit_group(span, cell, shade_children);
}

bool finalizers_order_some(uint64_t deadline)
{
    return pass(order_piece, deadline);
}

/* Without memory for the queue the record stays, and the next full cycle tries again. */
ALWAYS_INLINE void select_if_dead(struct place place, unsigned condemned)
{
    unsigned colour = heap_paint_at(place.object);
    if (!(colour & condemned))
        return;
    if (finalizer_queue_add(heap.base + place.object, GET(&place.record->run),
                            GET(&place.record->arg))) {
        SET(&place.record->run, NULL);
        SET(&place.record->arg, NULL); /* the verifier would take it for the program's pointer */
    }
    shade(&marks, marking_word() & ~(unsigned)MARKING_DONE, place.object, colour);
}

/* An argument that is still condemned leads back to its object. It is needed also if an ordered
 * finalizer keeps the object waiting. One with a finalizer of its own is yet to be selected by this
 * pass, which would take it for alive once it was shaded. */
ALWAYS_INLINE void select_or_keep(struct place place, unsigned condemned)
{
    uintptr_t arg = (uintptr_t)GET(&place.record->arg); /* selecting clears the record */
    select_if_dead(place, condemned);
    size_t dead = points_to_colour(arg, condemned) ? heap_object_of(arg) : 0;
    if (dead && !finalizers_has(dead))
        shade_condemned(&marks, arg);
}

static size_t select_piece(const struct block *span, size_t cell)
{
    return visit_group(span, cell, select_or_keep);
}

bool finalizers_select_some(uint64_t deadline)
{
    return pass(select_piece, deadline);
}

void finalizers_visit_args(os_range_fn *visit, void *context)
{
    for (size_t index = 1; features_use_any(ROOT_ARGS) && index < heap_top_block(); index++) {
        const struct block *span = &heap.blocks[index];
        for (size_t cell = 0; GET(&span->finalizers) && cell < span->class->span_cells; cell++) {
            struct group *group = group_of(span, cell, false);
            struct place place = group ? place_in(group, cell, 0) : (struct place){0};
            if (group && GET(&place.record->run))
                visit((const char *)&place.record->arg, (const char *)(place.record + 1), context);
        }
    }
}
