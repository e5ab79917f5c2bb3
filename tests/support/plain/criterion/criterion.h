/* The part of Criterion's interface that the portable suites use, for musl and for -static, where
 * there is no Criterion. runner.c runs the tests. */
#ifndef MAYFLY_TESTS_PLAIN_CRITERION_H
#define MAYFLY_TESTS_PLAIN_CRITERION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

/* A suite is one of these with no `run`, whose settings its tests take on. */
struct plain_test {
    const char *suite, *name;
    void (*run)(void);
    void (*init)(void);
    unsigned timeout;
    int signal; /* that must end it */
    struct plain_test *next;
};

void plain_add(struct plain_test *test);
/* The format begins with a blank, since the compiler warns of an empty one. */
__attribute__((format(printf, 4, 5))) void
plain_report(const char *file, int line, const char *condition, const char *format, ...);
__attribute__((noreturn)) void plain_end(void);
__attribute__((noreturn)) void plain_skip(void);

#define PLAIN_ADD(id, ...)                                                                         \
    __attribute__((constructor)) static void add_##id(void)                                        \
    {                                                                                              \
        static struct plain_test test = {__VA_ARGS__};                                             \
        plain_add(&test);                                                                          \
    }

#define TestSuite(group, ...) PLAIN_ADD(group, .suite = #group, __VA_ARGS__) struct plain_test
#define Test(group, test, ...)                                                                     \
    static void group##_##test(void);                                                              \
    PLAIN_ADD(group##_##test, .suite = #group, .name = #test, .run = group##_##test, __VA_ARGS__)  \
    static void group##_##test(void)

#define PLAIN_REPORT(text, ...) plain_report(__FILE__, __LINE__, text, " " __VA_ARGS__)

#define cr_expect(holds, ...) ((holds) ? (void)0 : PLAIN_REPORT(#holds, __VA_ARGS__))
#define cr_assert(holds, ...) ((holds) ? (void)0 : (PLAIN_REPORT(#holds, __VA_ARGS__), plain_end()))
#define cr_assert_fail(...) cr_assert(false, __VA_ARGS__)
#define cr_assert_not(holds, ...) cr_assert(!(holds), __VA_ARGS__)
#define cr_assert_null(pointer, ...) cr_assert(!(pointer), __VA_ARGS__)
#define cr_assert_not_null(pointer, ...) cr_assert(pointer, __VA_ARGS__)
#define cr_assert_eq(a, b, ...) cr_assert((a) == (b), __VA_ARGS__)
#define cr_assert_neq(a, b, ...) cr_assert((a) != (b), __VA_ARGS__)
#define cr_assert_lt(a, b, ...) cr_assert((a) < (b), __VA_ARGS__)
#define cr_assert_leq(a, b, ...) cr_assert((a) <= (b), __VA_ARGS__)
#define cr_assert_gt(a, b, ...) cr_assert((a) > (b), __VA_ARGS__)
#define cr_assert_geq(a, b, ...) cr_assert((a) >= (b), __VA_ARGS__)
#define cr_skip_test(...) plain_skip()

#endif
