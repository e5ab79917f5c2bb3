/* Versions with barriers of libc's functions that move pointers. The pass redirects calls here. */
#ifndef MAYFLY_CC_LIBC_H
#define MAYFLY_CC_LIBC_H

#include <getopt.h>
#include <mayfly/detail/pieces.h>
#include <pthread.h>
#include <wchar.h>

MF_API void *mf_cc_memmove_chk_(void *to, const void *from, size_t bytes, size_t room);
MF_API void *mf_cc_mempcpy_(void *to, const void *from, size_t bytes);
MF_API void *mf_cc_mempcpy_chk_(void *to, const void *from, size_t bytes, size_t room);
MF_API void mf_cc_bcopy_(const void *from, void *to, size_t bytes);
MF_API void *mf_cc_memccpy_(void *to, const void *from, int stop, size_t bytes);
MF_API wchar_t *mf_cc_wmemmove_(wchar_t *to, const wchar_t *from, size_t count);
MF_API wchar_t *mf_cc_wmemmove_chk_(wchar_t *to, const wchar_t *from, size_t count, size_t room);
MF_API wchar_t *mf_cc_wmempcpy_(wchar_t *to, const wchar_t *from, size_t count);
MF_API wchar_t *mf_cc_wmempcpy_chk_(wchar_t *to, const wchar_t *from, size_t count, size_t room);

MF_API void mf_cc_qsort_r_(void *base, size_t count, size_t size,
                           int (*compare)(const void *, const void *, void *), void *context);
MF_API void *mf_cc_lsearch_(const void *key, void *base, size_t *count, size_t size,
                            int (*compare)(const void *, const void *));
MF_API void mf_cc_insque_(void *element, void *previous);
MF_API void mf_cc_remque_(void *element);

MF_API int mf_cc_pthread_join_(pthread_t thread, void **result);
MF_API int mf_cc_pthread_tryjoin_np_(pthread_t thread, void **result);
MF_API int mf_cc_pthread_timedjoin_np_(pthread_t thread, void **result,
                                       const struct timespec *deadline);

MF_API int mf_cc_getopt_(int count, char *const *words, const char *letters);
MF_API int mf_cc_getopt_long_(int count, char *const *words, const char *letters,
                              const struct option *options, int *index);
MF_API int mf_cc_getopt_long_only_(int count, char *const *words, const char *letters,
                                   const struct option *options, int *index);

#endif
