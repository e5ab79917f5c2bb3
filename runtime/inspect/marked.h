/* The verifier's check under plain stores, where no program can miss a barrier: when marking has
 * ended, all that is reachable must be marked. */
#ifndef MAYFLY_INSPECT_MARKED_H
#define MAYFLY_INSPECT_MARKED_H

/* Inside the stop that ends marking. */
void marked_check(void);

#endif
