/* Where Mayfly's commands find its headers and libraries. */
#ifndef MAYFLY_TOOL_LAYOUT_H
#define MAYFLY_TOOL_LAYOUT_H

#include <limits.h>

struct layout {
    char prefix[PATH_MAX];    /* private: the headers and the library that stand for Boehm's */
    char headers[PATH_MAX];   /* holds mayfly.h */
    char libraries[PATH_MAX]; /* holds libmayfly */
};

/* If Mayfly is not wholly installed, it says what is missing and ends the program. */
const struct layout *find_layout(void);

#endif
