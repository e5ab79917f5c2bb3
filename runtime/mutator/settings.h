/* The settings, from mf_init and from the environment. */
#ifndef MAYFLY_MUTATOR_SETTINGS_H
#define MAYFLY_MUTATOR_SETTINGS_H

#include <mayfly.h>

#define SMALLEST_LIMIT ((size_t)1 << 20)

/* Returns false, having said why, if a field is out of range. */
bool settings_check(const struct mf_options *options);

/* Overrides each field whose variable is set. A bad value ends the program. */
void settings_read_environment(struct mf_options *options);

/* Reads a size such as 512m or 2 GiB. Returns false if the text is none. */
bool settings_parse_size(const char *text, size_t *size);

#endif
