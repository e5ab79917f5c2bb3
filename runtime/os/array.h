/* An array that grows without malloc and without copying, for passes that may run while the other
 * threads are stopped. */
#ifndef MAYFLY_OS_ARRAY_H
#define MAYFLY_OS_ARRAY_H

#include <stddef.h>

/* Zero is empty. Its owner may lower `count`. */
struct os_array {
    void *items;
    size_t count, mapped_bytes;
};

/* Adds an item and returns it, or NULL if memory runs out. The items may move. An item is zero the
 * first time that it is added. */
void *os_array_push(struct os_array *array, size_t item_bytes);
void os_array_free(struct os_array *array);

#endif
