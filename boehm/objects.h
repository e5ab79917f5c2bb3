/* Uncollectable objects. */
#ifndef MAYFLY_BOEHM_OBJECTS_H
#define MAYFLY_BOEHM_OBJECTS_H

/* Keeps a new object, which may be NULL, until GC_free. Returns it. */
void *uncollectable(void *object);

#endif
