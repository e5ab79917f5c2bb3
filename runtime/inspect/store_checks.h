/* What the verifier does at each store of an address in the heap. */
#ifndef MAYFLY_INSPECT_STORE_CHECKS_H
#define MAYFLY_INSPECT_STORE_CHECKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void store_checks_start(void);

/* Whether the barrier has let an address into the slot that was no object's then, such as the one
 * just past an array. An object may be born there later, and it is no fault that it is white. */
bool store_checks_excuse(const volatile void *slot);
void store_checks_set_excuse(const volatile void *slot, bool excuse);

/* After the first call, the second tells whether any thread's barrier has lately let that young
 * value into that slot. */
void store_checks_keep_recent(void);
bool store_checks_saw(const volatile void *slot, uintptr_t value);

/* With the world stopped: the slots in this part of the heap are no more. */
void store_checks_forget(size_t offset, size_t bytes);

#endif
