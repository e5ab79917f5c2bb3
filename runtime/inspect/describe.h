/* Names objects and slots for the verifier's reports, without malloc. */
#ifndef MAYFLY_INSPECT_DESCRIBE_H
#define MAYFLY_INSPECT_DESCRIBE_H

#include <stdbool.h>
#include <stddef.h>

struct description {
    char text[256];
};

/* As "struct node at 0x…". */
struct description describe_object(size_t object);
/* As "field left of struct node at 0x…" or "global head". For a slot outside the heap, the world
 * must be stopped. */
struct description describe_slot(const volatile void *slot);

/* Whether the slot's declared type says that it holds nothing but pointers. */
bool slot_is_pointer(const volatile void *slot);

enum warning { WARN_WHITE, WARN_FREED, WARN_UNTRACED, WARN_STALE, WARNINGS };

/* True once for each warning and place. A place is a field of a type, a word of mf_alloc's objects
 * of one size, or a global variable. */
bool first_warning_at(const volatile void *slot, enum warning warning);

#endif
