/* Runs one of the jobs that clang's driver hands back. */
#ifndef MAYFLY_CC_COMPILE_H
#define MAYFLY_CC_COMPILE_H

#include "layout.h"
#include "words.h"

/* Whether `job`, the arguments of a `clang -cc1`, turns a source file into optimised code. */
bool generates_code(const struct words *job);

/* Does the job with barriers, and returns its exit status. */
int compile_with_barriers(const struct layout *layout, const struct words *job);

#endif
