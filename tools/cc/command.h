/* Turns the user's command line into the compiler's. */
#ifndef MAYFLY_CC_COMMAND_H
#define MAYFLY_CC_COMMAND_H

#include "layout.h"
#include "words.h"

/* Every such command starts with this, by which mayfly-cc knows that it has called itself. */
#define FIRST_ARGUMENT "-D__MAYFLY_CC__=1"

struct words compiler_command(const char *compiler, const struct layout *layout,
                              const struct words *arguments);

#endif
