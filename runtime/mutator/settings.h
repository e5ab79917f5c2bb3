/* The settings, from mf_init and from the environment. */
#ifndef MAYFLY_MUTATOR_SETTINGS_H
#define MAYFLY_MUTATOR_SETTINGS_H

#include <mayfly.h>

#define SMALLEST_LIMIT ((size_t)1 << 20)

/* Returns false, having said why, if a field is out of range. */
bool settings_check(const struct mf_options *options);

/* Overrides each field whose variable is set. A bad value ends the program. */
void settings_read_environment(struct mf_options *options);

#endif
