/* The roots that a program adds, and the globals that it takes away. */
#ifndef MAYFLY_BOEHM_ROOTS_H
#define MAYFLY_BOEHM_ROOTS_H

#include "common.h"

/* These are hooks of the runtime's. */
void roots_mark(void);
void roots_sift_globals(const char *module, const char *start, const char *end, mf_range_fn_ *keep,
                        void *context);

/* Whether the program has a hook that pushes roots. */
bool roots_are_pushed(void);
/* With the allocation lock held: calls that hook, and ignores what it pushes. */
void roots_push_in_vain(void);

#endif
