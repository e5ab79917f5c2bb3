/* The checks that MAYFLY_VERIFY turns on. */
#ifndef MAYFLY_INSPECT_VERIFIER_H
#define MAYFLY_INSPECT_VERIFIER_H

/* After the collector's start, and before the first allocation. */
void verifier_start(void);

#endif
