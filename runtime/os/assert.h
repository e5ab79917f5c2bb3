/* Assertions. They run in the builds that tools/test makes, and cost nothing in a release. */
#ifndef MAYFLY_OS_ASSERT_H
#define MAYFLY_OS_ASSERT_H

#include "os/system.h"

#ifdef MAYFLY_ASSERTIONS
enum { ASSERTIONS_ARE_ON = true };
#else
enum { ASSERTIONS_ARE_ON = false };
#endif

#define ASSERT(condition)                                                                          \
    (!ASSERTIONS_ARE_ON || (condition) ? (void)0                                                   \
                                       : os_die("%s:%d: not %s", __FILE__, __LINE__, #condition))

/* For what one of the numbered rules in docs/design.md promises. */
#define ASSERT_RULE(number, condition)                                                             \
    (!ASSERTIONS_ARE_ON || (condition)                                                             \
         ? (void)0                                                                                 \
         : os_die("%s:%d: rule %d is broken: not %s", __FILE__, __LINE__, number, #condition))

#endif
