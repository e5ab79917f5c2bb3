/* Starts the heap. */
#ifndef MAYFLY_HEAP_START_H
#define MAYFLY_HEAP_START_H

#include <stddef.h>
#include <stdint.h>

/* Reserves the address space. Returns the limit in force, which may be lower, or 0 on failure. */
size_t heap_start(size_t limit, size_t address_space, uintptr_t pointer_mask);

#endif
