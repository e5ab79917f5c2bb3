/* Faults huge pages in ahead of the small objects that will fill them. All other memory comes in
 * small pages, so what a program never touches is not resident. */
#ifndef MAYFLY_HEAP_FAULTS_H
#define MAYFLY_HEAP_FAULTS_H

#include <stdbool.h>

/* Whether small objects will soon run out of blocks that are in memory. */
bool faults_are_near(void);
/* Whether a huge page lately took so long to fault in that the program would notice. */
bool faults_are_slow(void);
/* Faults in one more huge page of free blocks, unless another thread is doing so. The caller does
 * not hold the heap lock. */
bool faults_touch_ahead(void);

/* Says whether the blocks that are taken next will mostly stay untouched. */
void faults_spare_memory(bool sparing);
void faults_forget_after_fork(void);

#endif
