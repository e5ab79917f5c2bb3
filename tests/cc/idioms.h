/* What the idioms, which the compiler under test builds, share with check_idioms.c. */
#ifndef MAYFLY_TESTS_IDIOMS_H
#define MAYFLY_TESTS_IDIOMS_H

#include <stddef.h>

enum { WORDS = 128 };

/* Each of these strings is a white object. */
#define IDIOM_TEXT "12,ab cd"

/* `to` is a black object of WORDS zeros. `from` holds WORDS pointers to different white objects.
 * An idiom stores some of those into `to`. `count` is WORDS, hidden from the optimiser. */
struct idiom {
    const char *name;
    void (*run)(void **to, void **from, size_t count);
};

#define IDIOM(name)                                                                                \
    static void name(void **to, void **from, size_t count);                                        \
    static const struct idiom name##_entry                                                         \
        __attribute__((used, section("idioms"))) = {#name, name};                                  \
    static void name(void **to, void **from, size_t count __attribute__((unused)))

/* The linker gathers them. */
extern const struct idiom __start_idioms[], __stop_idioms[];

/* Copies with no barrier, whichever compiler built the caller. */
void plant(void *to, const void *from, size_t bytes);

#endif
