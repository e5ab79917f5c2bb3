/* Turns the symbols of C++ back into names. */
#ifndef MAYFLY_TOOL_DEMANGLE_H
#define MAYFLY_TOOL_DEMANGLE_H

#include <stdbool.h>

bool is_mangled(const char *symbol);

/* New strings. Other symbols stay as they are, and so do all if there is no libstdc++. */
char *new_variable_name(const char *symbol);
char *new_function_name(const char *symbol); /* without its parameters */

#endif
