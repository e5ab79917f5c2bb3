/* Stands in front of functions of the C library. */
#ifndef MAYFLY_THREADS_INTERPOSE_H
#define MAYFLY_THREADS_INTERPOSE_H

#include <mayfly.h>

#include <stdatomic.h>

/* On both processors a function of up to six integers and pointers can be called as this. */
typedef long word_function(long, long, long, long, long, long);

struct original {
    const char *name;
    word_function *_Atomic function;
};

word_function *interpose_find(struct original *original);

static inline word_function *original_function(struct original *original)
{
    word_function *function = atomic_load_explicit(&original->function, memory_order_relaxed);
    return function ? function : interpose_find(original);
}

/* ORIGINAL defines `original_name`. A static program has one namespace, so there the linker's
 * --wrap leads calls here. Otherwise it is found at load time, as a handler may make the first
 * call. */
#ifdef MAYFLY_STATIC
#define INTERPOSER_NAME(name) __asm__("__wrap_" #name)
#define ORIGINAL(name)                                                                             \
    MF_API __attribute__((weak)) word_function linked_##name __asm__("__real_" #name);             \
    static struct original original_##name = {#name, linked_##name};
#else
#define INTERPOSER_NAME(name) __asm__(#name)
#define ORIGINAL(name)                                                                             \
    static struct original original_##name = {#name, (word_function *)0};                          \
    __attribute__((constructor)) static void find_##name(void)                                     \
    {                                                                                              \
        original_function(&original_##name);                                                       \
    }
#endif

/* Begins the definition that takes the place of `name`, with parameters a to f and the real one in
 * `original_name`. The definition is weak, so a program may have a function of the same name. */
#define INTERPOSE(name)                                                                            \
    ORIGINAL(name)                                                                                 \
    MF_API __attribute__((weak)) word_function interposed_##name INTERPOSER_NAME(name);            \
    long interposed_##name(long a, long b, long c, long d, long e, long f)

/* The same, for a definition that also has a name of its own, which always means Mayfly's. */
#define INTERPOSE_BY(name, own_name)                                                               \
    static word_function own_name;                                                                 \
    INTERPOSE(name)                                                                                \
    {                                                                                              \
        return own_name(a, b, c, d, e, f);                                                         \
    }                                                                                              \
    static long own_name(long a, long b, long c, long d, long e, long f)

/* Parks threads that block inside stdio, whose calls no interposer sees. */
void interpose_stdio(void);

/* Whether the program's calls come to these definitions. They do not if Mayfly was loaded by
 * dlopen, or after the C library. The first finds out, at load time. */
void interposers_probe(void);
bool interposers_are_called(void);

#endif
