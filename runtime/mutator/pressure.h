/* Starts cycles for the sake of what objects own outside the heap, and only their finalizers give
 * back: descriptors, and the memory that mf_external_bytes tells of. */
#ifndef MAYFLY_MUTATOR_PRESSURE_H
#define MAYFLY_MUTATOR_PRESSURE_H

/* For a thread that is not busy, and has registered a finalizer. It may collect, and wait. */
void pressure_check_descriptors(void);

#endif
