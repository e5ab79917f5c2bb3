/* How the heap's memory is faulted in: in huge pages that are touched ahead, unless those
 * would stall the program or stay mostly unused. A `page` is the number of a huge page of the heap,
 * all of it free and untouched.
 */
#ifndef MAYFLY_HEAP_FAULTS_H
#define MAYFLY_HEAP_FAULTS_H

#include <stdbool.h>
#include <stddef.h>

void faults_start(size_t heap_bytes, bool huge);

/* ---- With the heap lock held ---- */

/* For a thread that needs the page now, though nobody has touched it ahead. */
void faults_take_small_pages(size_t page);
/* Precedes faults_touch_ahead. */
void faults_expect(size_t page);
/* Precedes the release of a part of a huge page. */
void faults_stop_huge_pages(void);
/* Says whether the blocks that are taken next will mostly stay untouched. */
void faults_spare_memory(bool sparing);

/* ---- Without it ---- */

bool faults_are_slow(void);
bool faults_are_sparing(void);
void faults_touch_ahead(size_t page);

#endif
