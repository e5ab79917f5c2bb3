/* libc's functions that move pointers, rebuilt on mf_copy, mf_qsort and mf_store. */
#include "libc.h"

#include <search.h>
#include <string.h>

/* glibc's report of an overflow under _FORTIFY_SOURCE. */
extern void __chk_fail(void) __attribute__((noreturn));

static size_t within(size_t count, size_t room)
{
    if (count > room)
        __chk_fail();
    return count;
}

void *mf_cc_memmove_chk_(void *to, const void *from, size_t bytes, size_t room)
{
    return mf_cc_memmove_(to, from, within(bytes, room));
}

void *mf_cc_mempcpy_(void *to, const void *from, size_t bytes)
{
    return (char *)mf_cc_memmove_(to, from, bytes) + bytes;
}

void *mf_cc_mempcpy_chk_(void *to, const void *from, size_t bytes, size_t room)
{
    return mf_cc_mempcpy_(to, from, within(bytes, room));
}

void mf_cc_bcopy_(const void *from, void *to, size_t bytes)
{
    mf_cc_memmove_(to, from, bytes);
}

void *mf_cc_memccpy_(void *to, const void *from, int stop, size_t bytes)
{
    const char *last = memchr(from, stop, bytes);
    void *end = mf_cc_mempcpy_(to, from, last ? (size_t)(last - (const char *)from) + 1 : bytes);
    return last ? end : NULL;
}

wchar_t *mf_cc_wmemmove_(wchar_t *to, const wchar_t *from, size_t count)
{
    return mf_cc_memmove_(to, from, count * sizeof *to);
}

wchar_t *mf_cc_wmemmove_chk_(wchar_t *to, const wchar_t *from, size_t count, size_t room)
{
    return mf_cc_wmemmove_(to, from, within(count, room));
}

wchar_t *mf_cc_wmempcpy_(wchar_t *to, const wchar_t *from, size_t count)
{
    return mf_cc_wmemmove_(to, from, count) + count;
}

wchar_t *mf_cc_wmempcpy_chk_(wchar_t *to, const wchar_t *from, size_t count, size_t room)
{
    return mf_cc_wmempcpy_(to, from, within(count, room));
}

static _Thread_local struct ordering {
    int (*compare)(const void *, const void *, void *);
    void *context;
} ordering;

static int compare_in_context(const void *a, const void *b)
{
    struct ordering ours = ordering;
    int result = ours.compare(a, b, ours.context);
    ordering = ours; /* the comparison may itself have sorted */
    return result;
}

void mf_cc_qsort_r_(void *base, size_t count, size_t size,
                    int (*compare)(const void *, const void *, void *), void *context)
{
    ordering = (struct ordering){compare, context};
    mf_qsort(base, count, size, compare_in_context);
    ordering.context = NULL; /* or it would stay a root */
}

void *mf_cc_lsearch_(const void *key, void *base, size_t *count, size_t size,
                     int (*compare)(const void *, const void *))
{
    void *found = lfind(key, base, count, size, compare);
    return found ? found : mf_cc_memmove_((char *)base + (*count)++ * size, key, size);
}

struct element {
    struct element *next, *previous;
};

static void link_elements(struct element *first, struct element *second)
{
    if (first)
        mf_store(&first->next, second);
    if (second)
        mf_store(&second->previous, first);
}

void mf_cc_insque_(void *element, void *previous)
{
    struct element *next = previous ? ((struct element *)previous)->next : NULL;
    link_elements(previous, element);
    link_elements(element, next);
}

void mf_cc_remque_(void *element)
{
    link_elements(((struct element *)element)->previous, ((struct element *)element)->next);
}

/* The result goes through a local, since nothing else keeps it alive once the thread is joined. */
static int deliver(int error, void *const *joined, void **result)
{
    if (!error && result)
        mf_store(result, *joined);
    return error;
}

int mf_cc_pthread_join_(pthread_t thread, void **result)
{
    void *joined;
    return deliver(pthread_join(thread, &joined), &joined, result);
}

int mf_cc_pthread_tryjoin_np_(pthread_t thread, void **result)
{
    void *joined;
    return deliver(pthread_tryjoin_np(thread, &joined), &joined, result);
}

int mf_cc_pthread_timedjoin_np_(pthread_t thread, void **result, const struct timespec *deadline)
{
    void *joined;
    return deliver(pthread_timedjoin_np(thread, &joined, deadline), &joined, result);
}

/* getopt permutes its words, so those that are collected are pinned until they have been guarded in
 * their new places. */
static void for_collected_words(int count, char *const *words, void (*action)(const void *))
{
    for (int i = 0; i < count; i++)
        if (mf_base(words[i]))
            action(words[i]);
}

static int after_permuting(int count, char *const *words, int option)
{
    mf_written(words, count * sizeof *words);
    for_collected_words(count, words, mf_unpin);
    return option;
}

int mf_cc_getopt_(int count, char *const *words, const char *letters)
{
    for_collected_words(count, words, mf_pin);
    return after_permuting(count, words, getopt(count, words, letters));
}

int mf_cc_getopt_long_(int count, char *const *words, const char *letters,
                       const struct option *options, int *index)
{
    for_collected_words(count, words, mf_pin);
    return after_permuting(count, words, getopt_long(count, words, letters, options, index));
}

int mf_cc_getopt_long_only_(int count, char *const *words, const char *letters,
                            const struct option *options, int *index)
{
    for_collected_words(count, words, mf_pin);
    return after_permuting(count, words, getopt_long_only(count, words, letters, options, index));
}
