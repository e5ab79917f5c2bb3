/* How the heap's memory is faulted in: in huge pages, unless those would stall the program or stay
 * mostly unused. A `page` is the number of a huge page of the heap, all of it free and untouched.
 */
#ifndef MAYFLY_HEAP_FAULTS_H
#define MAYFLY_HEAP_FAULTS_H

#include <stdbool.h>
#include <stddef.h>

void faults_start(size_t heap_bytes, bool huge);

/* ---- With the heap lock held ---- */

/* For a program's thread that is about to use the page. Returns whether all of it is in memory. */
bool faults_bring_in(size_t page);
/* Precedes faults_touch_ahead. */
void faults_expect(size_t page);
/* Precedes the release of a part of a huge page. */
void faults_stop_huge_pages(void);
/* Says whether the blocks that are taken next will mostly stay untouched. */
void faults_spare_memory(bool sparing);

/* ---- Without it ---- */

/* Says whether a core is free to touch ahead, so that no program's thread need risk a slow fault.
 */
void faults_count_on_help(bool helped);
bool faults_are_slow(void);
bool faults_are_sparing(void);
void faults_touch_ahead(size_t page);

#endif
