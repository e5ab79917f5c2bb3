/* Runs one of the jobs of clang's driver. Each call that takes a job returns its exit status, and
 * the process must then end. */
#ifndef MAYFLY_CC_COMPILE_H
#define MAYFLY_CC_COMPILE_H

#include "../words.h"

typedef int main_fn(int argc, char **argv, char **environment);

struct compiler {
    main_fn *main;      /* clang's */
    const char *prefix; /* Mayfly's private one */
};

/* Whether `job`, the arguments of a `clang -cc1`, turns a source file into optimised code. */
bool generates_code(const struct words *job);

int run_clang(const struct compiler *compiler, const struct words *job);
int compile_with_barriers(const struct compiler *compiler, const struct words *job);

#endif
