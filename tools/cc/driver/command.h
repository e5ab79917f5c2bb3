/* Turns the user's command line into clang's. */
#ifndef MAYFLY_CC_COMMAND_H
#define MAYFLY_CC_COMMAND_H

#include "../words.h"
#include "layout.h"

struct words clang_arguments(const struct layout *layout, const struct words *arguments);

#endif
