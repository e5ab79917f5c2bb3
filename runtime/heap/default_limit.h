/* The default limit: what is left of the memory that the process may use, beside its other
 * memory. */
#ifndef MAYFLY_HEAP_DEFAULT_LIMIT_H
#define MAYFLY_HEAP_DEFAULT_LIMIT_H

#include <stddef.h>

/* Returns the limit to start with, which is the highest that it will be. */
size_t default_limit_start(size_t memory);
/* From now on the program sets the limit itself. */
void default_limit_give_up(void);

/* For the coordinator: moves the limit if the process's other memory has changed. */
void default_limit_update(void);

#endif
