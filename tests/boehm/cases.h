/* What the cases share. They are written for Boehm's documented behaviour, and pass on his
 * collector too. Stale words on the stack may keep a few objects alive, so deaths are counted in
 * crowds. */
#ifndef MAYFLY_TESTS_BOEHM_CASES_H
#define MAYFLY_TESTS_BOEHM_CASES_H

#define GC_THREADS
#include <gc.h>
#include <gc/gc_disclaim.h>
#include <gc/gc_gcj.h>
#include <gc/gc_mark.h>
#include <gc/gc_typed.h>
#include <gc/javaxfc.h>
#ifndef MAYFLY_OWN_GC_H
#include <gc/gc_inline.h>
#endif

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* Boehm's variables are */

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define APART static __attribute__((noinline))

/* Each case runs in a process of its own. A bare one calls GC_INIT itself. */
#define DEFINE_CASE(name, is_bare)                                                                 \
    static void name(void);                                                                        \
    static __attribute__((constructor)) void enter_##name(void)                                    \
    {                                                                                              \
        enter_case(#name, name, is_bare);                                                          \
    }                                                                                              \
    static void name(void)
#define CASE(name) DEFINE_CASE(name, false)
#define BARE_CASE(name) DEFINE_CASE(name, true)

enum { CROWD = 200, MOST = CROWD - 20, MIB = 1 << 20 };

void enter_case(const char *name, void (*run)(void), bool is_bare);
void check(bool holds, const char *condition, const char *file, int line);

void collect(int times);
/* Allocates so much garbage, and overwrites it. */
void churn(size_t bytes);

/* The number of calls of `count`. */
extern int finalized;
void count(void *object, void *argument);
/* Gives the object that finalizer. */
void *counted(void *object);
void drop_a_crowd(void);

#endif
