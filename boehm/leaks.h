/* Boehm's mode for finding leaks, in which an object that dies without GC_free is reported. */
#ifndef MAYFLY_BOEHM_LEAKS_H
#define MAYFLY_BOEHM_LEAKS_H

/* In that mode, has the program's exit look for leaks once more. */
void leaks_start(void);

/* In that mode, watches a new object. It or `file` may be NULL. Returns the object. */
void *leaks_watch(void *object, const char *file, int line);

#endif
