/* Names objects and slots for the verifier's reports, without malloc. */
#ifndef MAYFLY_INSPECT_DESCRIBE_H
#define MAYFLY_INSPECT_DESCRIBE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct description {
    char text[768];
};

/* As "struct node at 0x…". */
struct description describe_object(size_t object);
/* As "field left of struct node at 0x…" or "global head". For a slot outside the heap, the world
 * must be stopped. */
struct description describe_slot(const volatile void *slot);

/* As "put (/usr/bin/server+0x1a2b)", which `mayfly lines` turns into a file and a line. The
 * instruction is the one that ends at `next`. Modules must not be unloaded meanwhile. */
struct description describe_code(uintptr_t next);

/* Whether it is in an object that makecontext has used as a stack. */
bool slot_was_in_stack(const volatile void *slot);
/* Whether it is in a ucontext_t. While the registers there matter, their stack holds copies. */
bool slot_is_in_context(const volatile void *slot);
/* A fiber's stack may be any memory, even a pointer-free object. */
bool slot_is_in_fiber(const volatile void *slot);
/* The same, or in an object that holds a thread's stack. The list of threads must be locked, as it
 * is in a stop. */
bool slot_is_in_stack(const volatile void *slot);
/* Whether the slot's declared type says that it holds nothing but pointers. */
bool slot_is_pointer(const volatile void *slot);

enum warning {
    WARN_WHITE,
    WARN_FREED,
    WARN_UNTRACED,
    WARN_STALE,
    WARN_HIDDEN,
    WARN_WATCHED,
    WARNINGS
};

/* True once for each warning and place. A place is a field of a type, a word of mf_alloc's objects
 * of one size, or a global variable. */
bool first_warning_at(const volatile void *slot, enum warning warning);
/* The same for a place in the code. */
bool first_warning_for(uintptr_t place, enum warning warning);
bool was_warned_of(uintptr_t place, enum warning warning);

#endif
