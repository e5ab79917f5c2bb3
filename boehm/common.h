/* What every file of the library needs: both interfaces, and ways to define settings and
 * aliases. */
#ifndef MAYFLY_BOEHM_COMMON_H
#define MAYFLY_BOEHM_COMMON_H

#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include <mayfly/detail/plain.h>
#include <mayfly_gc.h>

#include <stdatomic.h>

#define NOINLINE __attribute__((noinline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define MIB ((size_t)1 << 20)

/* For a variable that any thread may use at any time, and that publishes nothing else. */
#define GET(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define SET(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)
#define ADD(variable, value) __atomic_add_fetch(&(variable), value, __ATOMIC_RELAXED)

#define DEFINE_ACCESSORS(T, name, variable)                                                        \
    void GC_set_##name(T value)                                                                    \
    {                                                                                              \
        SET(variable, value);                                                                      \
    }                                                                                              \
    T GC_get_##name(void)                                                                          \
    {                                                                                              \
        return GET(variable);                                                                      \
    }

/* These define what MF_GC_VARIABLE_ and MF_GC_SETTING_ declare. */
#define DEFINE_VARIABLE(T, name, initial)                                                          \
    DEFINE_ACCESSORS(T, name, GC_##name)                                                           \
    T GC_##name = initial
#define DEFINE_SETTING(T, name, initial)                                                           \
    static T name;                                                                                 \
    DEFINE_ACCESSORS(T, name, name)                                                                \
    static T name = initial

/* Makes `name` a second name of a function in the same file. */
#ifdef __clang__
#define ALIAS(name, target) __typeof__(name) name __attribute__((alias(#target)))
#else
#define ALIAS(name, target) __typeof__(name) name __attribute__((alias(#target), copy(target)))
#endif

/* Tells the program's abort function, and ends the program. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
