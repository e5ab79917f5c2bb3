/* The roots that a program adds by hand: pins and registered ranges. */
#ifndef MAYFLY_COLLECTOR_ROOTS_H
#define MAYFLY_COLLECTOR_ROOTS_H

#include "grey/shade.h"
#include "os/modules.h"

/* NULL if nothing in its span was ever pinned. The load pairs with the CAS in roots_pin. */
ALWAYS_INLINE _Atomic uint32_t *roots_pin_count(size_t object)
{
    const struct block *span = heap_span_at(object);
    _Atomic uint32_t *pins = atomic_load(&span->pins);
    return pins ? &pins[cell_index(span, object)] : NULL;
}

/* These return false if memory runs out, or if there was no such pin or range. The caller shades
 * what it adds (rule 6). */
bool roots_pin(size_t object);
bool roots_unpin(size_t object);
bool roots_is_pinned(size_t object);
bool roots_add_range(const char *start, size_t bytes);
bool roots_remove_range(const char *start);

/* A walk over the pins or the ranges, which may change between its pieces. Each call visits one
 * piece and returns true if it was the last. `*block` starts at 0. */
bool roots_visit_pins(size_t *block, void (*visit)(size_t object, void *context), void *context);
bool roots_shade_some_pins(size_t *block, struct mark_buffer *marks);
/* One thread at a time. */
void roots_rewind_ranges(void);
bool roots_visit_ranges(os_range_fn *visit, void *context);

/* Visits each range whole, for a caller that has stopped the world. */
void roots_visit_all_ranges(os_range_fn *visit, void *context);

/* For fork. */
void roots_lock(void);
void roots_unlock(void);

#endif
