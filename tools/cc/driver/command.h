/* Turns the user's command line into clang's. */
#ifndef MAYFLY_CC_COMMAND_H
#define MAYFLY_CC_COMMAND_H

#include "layout.h"
#include "words.h"

struct words clang_command(const struct layout *layout, const struct words *arguments);

#endif
