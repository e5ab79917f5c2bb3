/* Where the driver finds the rest of Mayfly. */
#ifndef MAYFLY_CC_LAYOUT_H
#define MAYFLY_CC_LAYOUT_H

struct layout {
    const char *self;
    const char *prefix;  /* private: the pass, and the headers and library that stand for Boehm's */
    const char *headers; /* holds mayfly.h */
    const char *libraries; /* holds libmayfly */
};

struct layout find_layout(void);

#endif
