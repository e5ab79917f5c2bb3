/* The settings, from mf_init and from the environment. */
#ifndef MAYFLY_MUTATOR_SETTINGS_H
#define MAYFLY_MUTATOR_SETTINGS_H

#include <mayfly.h>

#define SMALLEST_LIMIT ((size_t)1 << 20)

/* Returns false, having said why, if a field is out of range. */
bool settings_check(const struct mf_options *options);

/* Those that only the environment gives. */
struct tool_settings {
    const char *profile; /* a file to write at exit */
    size_t period;       /* between samples */
    bool listen;
    const char *watch; /* the name of a type */
};

/* Overrides each field whose variable is set. A bad value ends the program. */
struct tool_settings settings_read_environment(struct mf_options *options);

/* Reads a size such as 512m or 2 GiB. Returns false if the text is none. */
bool settings_parse_size(const char *text, size_t *size);

#endif
