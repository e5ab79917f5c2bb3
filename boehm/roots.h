/* The roots that a program adds, and the globals that it takes away. */
#ifndef MAYFLY_BOEHM_ROOTS_H
#define MAYFLY_BOEHM_ROOTS_H

#include "common.h"

/* These are hooks of the runtime's. */
void roots_mark(void);
void roots_sift_globals(const char *module, const char *start, const char *end, mf_range_fn_ *keep,
                        void *context);

/* The program's hook that pushes roots. */
bool roots_have_hook(void);
void roots_call_hook(void);

/* Pushes count only between these calls, which nest, and which need the world stopped. */
void roots_expect_pushes(bool expected);
bool roots_are_being_pushed(void);

#endif
