/* MAYFLY_WATCH: catches a missed barrier in the act. Every write to the surviving objects of one
 * type is looked at, and one that stores a white object is reported with its stack. Without
 * watch_start the other calls do nothing. */
#ifndef MAYFLY_INSPECT_WATCH_H
#define MAYFLY_INSPECT_WATCH_H

#include <stdbool.h>
#include <stddef.h>

void watch_start(const char *type);

/* With the world stopped. While a cycle marks, all of the type's spans are watched, since any may
 * survive. Then none are, so that the collector may write to objects. The second call comes just
 * before the sweep, and watches the spans that will outlast it. */
void watch_all(bool watched);
void watch_survivors(void);

/* Adds to a report how to find the write into `holder`, unless its type is watched already. */
void watch_advise(size_t holder);

#endif
