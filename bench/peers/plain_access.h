/* Types and pointer accesses for the peers that have no write barrier. */
#ifndef BENCH_PLAIN_ACCESS_H
#define BENCH_PLAIN_ACCESS_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define TYPE(name, T, ...) typedef T name
#define STORE(slot, value) (*(slot) = (value))
#define LOAD(slot) __atomic_load_n(slot, __ATOMIC_ACQUIRE)
#define CAS(slot, expected, desired)                                                               \
    __atomic_compare_exchange_n(slot, expected, desired, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
#define EXCHANGE(slot, value) __atomic_exchange_n(slot, value, __ATOMIC_SEQ_CST)
#define COPY memmove
#define ASSIGN STORE
#define QSORT qsort

#endif
