/* The upkeep of the heap's memory, which stays off the program's threads as far as it can: pages
 * are faulted in and zeroed before they are needed, and given back when they no longer are. */
#ifndef MAYFLY_COLLECTOR_UPKEEP_H
#define MAYFLY_COLLECTOR_UPKEEP_H

#include <stdbool.h>
#include <stddef.h>

/* ---- For a thread that allocates ---- */

/* Does what cannot wait for the coordinator. Returns whether to wake that for the rest. */
bool upkeep_after_allocating(void);
/* Whether a buffer that dies could be zeroed on an idle core. */
bool upkeep_can_zero_ahead(void);
/* Keeps enough free memory warm for another buffer of the size. */
void upkeep_expect_buffer(size_t bytes);

/* ---- For the coordinator ---- */

/* While the program allocates: gets memory ready for it. */
void upkeep_prepare(void);
/* Gives back some of what a busy program does not need. */
void upkeep_release_surplus(void);

#endif
