/* Stops the world, and walks it without looking at what the colours mean. */
#include "inspect/world.h"

#include "collector/assist.h"
#include "collector/cycle.h"
#include "collector/features.h"
#include "collector/roots.h"
#include "collector/thread_roots.h"
#include "collector/workers.h"
#include "fibers/suspended.h"
#include "finalizers/finalizers.h"
#include "mutator/start.h"
#include "os/memory.h"
#include "threads/hooks.h"
#include "threads/stop.h"
#include "weak/trie.h"

struct call {
    void (*run)(void *);
    void *context;
};

static void hide_unused_cells(bool hide)
{
    for (struct os_thread *owner = NULL; (owner = threads_next_stopped(owner));)
        allocator_hide_unused(&thread_of(owner)->allocator, hide);
}

static void run_stopped(void *context)
{
    const struct call *call = context;
    hide_unused_cells(true);
    call->run(call->context);
    hide_unused_cells(false);
}

void world_stop_with_cycle_lock(void (*run)(void *), void *context)
{
    workers_pause();
    threads_stop(run_stopped, &(struct call){run, context});
    workers_resume();
}

void world_stop(void (*run)(void *), void *context)
{
    runtime_start();
    thread_enter();
    assist_lock_cycle(false);
    {
        ROOTS_BEGIN_HERE();
        world_stop_with_cycle_lock(run, context);
    }
    cycle_unlock();
    thread_leave();
}

size_t world_object_of(uintptr_t word)
{
    size_t object = heap_object_of(word);
    return object && heap_is_handed_out(object, heap_paint_at(object)) ? object : 0;
}

struct root_walk {
    root_fn *visit;
    void *context;
    enum root_kind kind;
    int thread_id;
};

UNSANITIZED static void visit_words(const struct root_walk *walk, enum root_kind kind,
                                    const char *start, const char *end)
{
    for (const char *slot = (const char *)round_up((uintptr_t)start, WORD); slot + WORD <= end;
         slot += WORD) {
        uintptr_t word = *(const volatile mf_word_ *)slot;
        struct root root = {kind, walk->thread_id, slot, world_object_of(word), start};
        if (root.object)
            walk->visit(&root, walk->context);
        size_t before =
            kind == ROOT_STACK ? world_object_of((word & mf_the_heap_.pointer_mask) - 1) : 0;
        if (before && before != root.object) {
            root.object = before;
            walk->visit(&root, walk->context);
        }
    }
}

static void visit_range(const char *start, const char *end, void *context)
{
    const struct root_walk *walk = context;
    visit_words(walk, walk->kind, start, end);
}

static void visit_stack(const char *start, const char *end, void *walk)
{
    visit_words(walk, ROOT_STACK, start, end);
}

static void visit_pin(size_t object, void *context)
{
    const struct root_walk *walk = context;
    walk->visit(&(struct root){.kind = ROOT_PIN, .object = object}, walk->context);
}

void world_visit_pins(root_fn *visit, void *context)
{
    struct root_walk walk = {visit, context, ROOT_PIN, 0};
    for (size_t block = 0; !roots_visit_pins(&block, visit_pin, &walk);)
        continue;
}

static void visit_variable(void **variable, struct root_walk *walk)
{
    visit_range((const char *)variable, (const char *)(variable + 1), walk);
}

void world_visit_shared_roots(root_fn *visit, void *context)
{
    struct root_walk walk = {visit, context, ROOT_GLOBAL, 0};
    for (struct os_globals_walk globals = {0}; !os_visit_globals(&globals, visit_range, &walk);)
        continue;
    walk.kind = ROOT_RANGE;
    roots_visit_all_ranges(visit_range, &walk);
    world_visit_pins(visit, context);
}

void world_visit_roots(root_fn *visit, void *context)
{
    /* First, since the hook may say where stacks end. */
    hooks_visit_roots(visit_range, &(struct root_walk){visit, context, ROOT_HOOK, 0});
    struct root_walk walk = {visit, context, ROOT_THREAD_LOCAL, 0};
    for (struct os_thread *owner = NULL; (owner = os_threads_next(owner));) {
        walk.thread_id = os_thread_id(owner);
        if (!walk.thread_id) {
            visit_variable(os_thread_argument(owner), &walk);
            visit_variable(os_thread_result(owner), &walk);
        } else if (thread_is_stopped(owner)) {
            thread_visit_roots(owner, visit_stack, visit_range, &walk);
        }
    }
    world_visit_shared_roots(visit, context);
    walk.thread_id = 0;
    suspended_inspect(visit_stack, &walk);
    walk.kind = ROOT_RUNTIME;
    features_visit_roots(visit_range, &walk);
}

void world_visit_spans(void (*visit)(const struct block *span, void *context), void *context)
{
    /* In the midst of a sweep, spans that await it are in no bitmap. */
    for (size_t index = 1; index < heap_top_block(); index++)
        if (heap.blocks[index].first == index && heap.blocks[index].class)
            visit(&heap.blocks[index], context);
}

struct object_walk {
    void (*visit)(size_t object, void *context);
    void *context;
};

static void visit_cells(const struct block *span, void *context)
{
    const struct object_walk *walk = context;
    for (size_t cell = 0; cell < span->class->span_cells; cell++) {
        size_t object = span_offset(span) + cell * span->class->bytes;
        unsigned colour = heap_paint_at(object);
        if (colour != FREE && heap_is_handed_out(object, colour))
            walk->visit(object, walk->context);
    }
}

void world_visit_objects(void (*visit)(size_t object, void *context), void *context)
{
    world_visit_spans(visit_cells, &(struct object_walk){visit, context});
}

struct edge_walk {
    void (*visit)(size_t word, size_t target, void *context);
    void *context;
};

static void visit_procedure_edge(const struct root *root, void *context)
{
    const struct edge_walk *walk = context;
    walk->visit(NO_WORD, root->object, walk->context);
}

UNSANITIZED void world_visit_edges(size_t object,
                                   void (*visit)(size_t word, size_t target, void *context),
                                   void *context)
{
    const struct layout *layout = world_layout_of(object);
    const volatile mf_word_ *words = (const mf_word_ *)(heap.base + object);
    for (size_t word = 0; layout->traced && word < world_bytes_of(object) / WORD; word++) {
        size_t target = layout_traces(layout, word) ? world_object_of(words[word]) : 0;
        if (target)
            visit(word, target, context);
    }
    if (layout->procedure)
        hooks_visit_edges(object, visit_range,
                          &(struct root_walk){visit_procedure_edge,
                                              &(struct edge_walk){visit, context}, ROOT_HOOK, 0});
}

UNSANITIZED struct ephemeron world_ephemeron_of(size_t object)
{
    const struct trie_entry *entry = (const struct trie_entry *)(heap.base + object);
    if (world_layout_of(object) != &layout_entry)
        return (struct ephemeron){object, world_object_of(finalizers_arg_of(object)),
                                  (const void *)entry};
    if (!entry->map)
        return (struct ephemeron){0};
    return (struct ephemeron){world_object_of(entry->key), world_object_of(entry->value),
                              &entry->value};
}
