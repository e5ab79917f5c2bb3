/* The heap and its roots, as they stand while the world is stopped. Code that runs then may not
 * call malloc or stdio: a stopped thread may hold their locks. */
#ifndef MAYFLY_INSPECT_WORLD_H
#define MAYFLY_INSPECT_WORLD_H

#include "heap/layout.h"

/* For a program's thread that is not busy. */
void world_stop(void (*run)(void *), void *context);
/* For the holder of the cycle lock. */
void world_stop_with_cycle_lock(void (*run)(void *), void *context);

/* ---- Inside `run` ---- */

enum root_kind {
    ROOT_STACK,
    ROOT_THREAD_LOCAL,
    ROOT_GLOBAL,
    ROOT_RANGE,
    ROOT_PIN,
    ROOT_RUNTIME,
    ROOT_HOOK
};

struct root {
    enum root_kind kind;
    int thread_id;    /* the owner of a stack or thread-local, if it is running */
    const void *slot; /* NULL for a pin */
    size_t object;
    const void *start; /* of the stack, range or other piece of memory that the slot is in */
};

typedef void root_fn(const struct root *root, void *context);
void world_visit_pins(root_fn *visit, void *context);
/* Globals, ranges and pins. */
void world_visit_shared_roots(root_fn *visit, void *context);
/* All of them. */
void world_visit_roots(root_fn *visit, void *context);

void world_visit_spans(void (*visit)(const struct block *span, void *context), void *context);
/* Every object that is not yet swept, by ascending offset. */
void world_visit_objects(void (*visit)(size_t object, void *context), void *context);

/* Each traced word of the object that points into an object; and, with NO_WORD, what its mark
 * procedure marks. */
#define NO_WORD SIZE_MAX
void world_visit_edges(size_t object, void (*visit)(size_t word, size_t target, void *context),
                       void *context);

/* An entry of a weak map holds its value only while its key is reachable. The argument of a
 * finalizer counts as a value, whose entry and key are the object. */
struct ephemeron {
    size_t key;   /* 0 if it is not collected, and so never dies */
    size_t value; /* 0 if the object is no entry, or its value is not collected */
    const void *slot;
};
struct ephemeron world_ephemeron_of(size_t object);

/* The object that `word` points into, or 0. */
size_t world_object_of(uintptr_t word);

static inline const struct layout *world_layout_of(size_t object)
{
    return heap_span_at(object)->class->layout;
}

static inline size_t world_bytes_of(size_t object)
{
    return span_object_bytes(heap_span_at(object));
}

#endif
