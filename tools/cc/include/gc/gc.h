/* The interface of Boehm's collector, on Mayfly, for programs compiled by mayfly-cc.
 *
 * A call whose meaning Mayfly cannot keep is not declared here, and is not in the library.
 * This file is C89, as many of its users are. */
#ifndef GC_H
#define GC_H

#ifndef __MAYFLY_CC__
#error "Mayfly's <gc.h> needs a barrier on every pointer store: compile with mayfly-cc"
#endif

#include <stddef.h>

/* The release whose documentation this follows. */
#define GC_VERSION_MAJOR 8
#define GC_VERSION_MINOR 2
#define GC_VERSION_MICRO 2

#ifndef GC_API
#define GC_API extern __attribute__((__visibility__("default")))
#endif
#define GC_CALL
#define GC_CALLBACK
#define GC_GNUC_PREREQ(major, minor) (__GNUC__ * 1000 + __GNUC_MINOR__ >= (major)*1000 + (minor))
#define GC_CLANG_PREREQ(major, minor)                                                              \
    (__clang_major__ * 1000 + __clang_minor__ >= (major)*1000 + (minor))
#define GC_ATTR_NONNULL(argument) __attribute__((__nonnull__(argument)))
#define GC_ATTR_MALLOC __attribute__((__malloc__))
#define GC_ATTR_ALLOC_SIZE(argument) __attribute__((__alloc_size__(argument)))

#if !defined(GC_THREADS) && (defined(GC_PTHREADS) || defined(GC_LINUX_THREADS))
#define GC_THREADS
#endif
#ifdef GC_THREADS
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef void *GC_PTR;
typedef unsigned long GC_word;
typedef long GC_signed_word;

#define GC_SUCCESS 0
#define GC_DUPLICATE 1
#define GC_NO_MEMORY 2
#define GC_NO_THREADS 2
#define GC_UNIMPLEMENTED 3
#define GC_NOT_FOUND 4

/* A variable, with GC_set_NAME and GC_get_NAME. */
#define MF_GC_SETTING_(T, name)                                                                    \
    GC_API T GC_##name;                                                                            \
    GC_API void GC_set_##name(T);                                                                  \
    GC_API T GC_get_##name(void)

/* ---- Starting ---- */

GC_API void GC_init(void);
GC_API int GC_is_init_called(void);
GC_API unsigned GC_get_version(void);
GC_API void GC_set_max_heap_size(GC_word);

#ifdef GC_MAXIMUM_HEAP_SIZE
#define GC_INIT() (GC_set_max_heap_size(GC_MAXIMUM_HEAP_SIZE), GC_init())
#else
#define GC_INIT() GC_init()
#endif

/* ---- Allocating ---- */

GC_API void *GC_malloc(size_t) GC_ATTR_MALLOC GC_ATTR_ALLOC_SIZE(1);
GC_API void *GC_malloc_atomic(size_t) GC_ATTR_MALLOC GC_ATTR_ALLOC_SIZE(1);
GC_API void *GC_malloc_uncollectable(size_t) GC_ATTR_ALLOC_SIZE(1);
GC_API void *GC_malloc_atomic_uncollectable(size_t) GC_ATTR_MALLOC GC_ATTR_ALLOC_SIZE(1);
GC_API void *GC_malloc_ignore_off_page(size_t) GC_ATTR_MALLOC GC_ATTR_ALLOC_SIZE(1);
GC_API void *GC_malloc_atomic_ignore_off_page(size_t) GC_ATTR_MALLOC GC_ATTR_ALLOC_SIZE(1);
GC_API void *GC_malloc_many(size_t);
GC_API void *GC_memalign(size_t, size_t) GC_ATTR_MALLOC GC_ATTR_ALLOC_SIZE(2);
GC_API int GC_posix_memalign(void **, size_t, size_t);
GC_API char *GC_strdup(const char *) GC_ATTR_MALLOC;
GC_API char *GC_strndup(const char *, size_t) GC_ATTR_MALLOC;
GC_API wchar_t *GC_wcsdup(const wchar_t *) GC_ATTR_MALLOC;
GC_API void *GC_realloc(void *, size_t) GC_ATTR_ALLOC_SIZE(2);
/* Only an uncollectable object needs this; the memory of any object is reclaimed by a cycle. */
GC_API void GC_free(void *);

GC_API void *GC_base(void *);
GC_API size_t GC_size(const void *);
GC_API int GC_is_heap_ptr(const void *);

/* Interior pointers always count. While this is set, as at first, so does a pointer just past the
 * end, at the cost of a byte on each object. */
MF_GC_SETTING_(int, all_interior_pointers);

#define GC_MALLOC(bytes) GC_malloc(bytes)
#define GC_MALLOC_ATOMIC(bytes) GC_malloc_atomic(bytes)
#define GC_MALLOC_UNCOLLECTABLE(bytes) GC_malloc_uncollectable(bytes)
#define GC_MALLOC_ATOMIC_UNCOLLECTABLE(bytes) GC_malloc_atomic_uncollectable(bytes)
#define GC_MALLOC_IGNORE_OFF_PAGE(bytes) GC_malloc_ignore_off_page(bytes)
#define GC_MALLOC_ATOMIC_IGNORE_OFF_PAGE(bytes) GC_malloc_atomic_ignore_off_page(bytes)
#define GC_MALLOC_STUBBORN(bytes) GC_malloc(bytes)
#define GC_STRDUP(text) GC_strdup(text)
#define GC_STRNDUP(text, most) GC_strndup(text, most)
#define GC_WCSDUP(text) GC_wcsdup(text)
#define GC_REALLOC(object, bytes) GC_realloc(object, bytes)
#define GC_FREE(object) GC_free(object)
#define GC_NEW(T) ((T *)GC_MALLOC(sizeof(T)))
#define GC_NEW_ATOMIC(T) ((T *)GC_MALLOC_ATOMIC(sizeof(T)))
#define GC_NEW_UNCOLLECTABLE(T) ((T *)GC_MALLOC_UNCOLLECTABLE(sizeof(T)))
#define GC_NEW_STUBBORN(T) GC_NEW(T)
#define GC_NEXT(object) (*(void **)(object))

#define GC_PTR_STORE(slot, value) (*(void **)(slot) = (void *)(value))
#define GC_PTR_STORE_AND_DIRTY(slot, value) ((void)GC_PTR_STORE(slot, value))
#define GC_PTR_ADD(pointer, count) ((pointer) + (count))
GC_API void GC_ptr_store_and_dirty(void *, const void *);

/* ---- Collecting ---- */

typedef int (*GC_stop_func)(void);

GC_API void GC_gcollect(void);
GC_API void GC_gcollect_and_unmap(void);
/* Asks the function once, before it starts. */
GC_API int GC_try_to_collect(GC_stop_func);
GC_API int GC_collect_a_little(void);
GC_API void GC_disable(void);
GC_API void GC_enable(void);
GC_API int GC_is_disabled(void);

GC_API void GC_add_roots(void *, void *);
GC_API void GC_remove_roots(void *, void *);
/* Removes the ranges that were added. Globals are always roots. */
GC_API void GC_clear_roots(void);

#define GC_reachable_here(object) __asm__ __volatile__("" : : "r"(object) : "memory")
GC_API void GC_noop1(GC_word);

/* ---- Finalizers ----
 * They run on a thread of the program, inside an allocation, a collection or
 * GC_invoke_finalizers. */

typedef void (*GC_finalization_proc)(void *, void *);
typedef void (*GC_finalizer_notifier_proc)(void);

GC_API void GC_register_finalizer(void *, GC_finalization_proc, void *, GC_finalization_proc *,
                                  void **);
GC_API void GC_register_finalizer_ignore_self(void *, GC_finalization_proc, void *,
                                              GC_finalization_proc *, void **);
GC_API void GC_register_finalizer_no_order(void *, GC_finalization_proc, void *,
                                           GC_finalization_proc *, void **);
GC_API int GC_should_invoke_finalizers(void);
GC_API int GC_invoke_finalizers(void);
MF_GC_SETTING_(int, finalize_on_demand);
MF_GC_SETTING_(GC_finalizer_notifier_proc, finalizer_notifier);

#define GC_REGISTER_FINALIZER GC_register_finalizer
#define GC_REGISTER_FINALIZER_IGNORE_SELF GC_register_finalizer_ignore_self
#define GC_REGISTER_FINALIZER_NO_ORDER GC_register_finalizer_no_order

/* ---- Disappearing links ---- */

typedef GC_word GC_hidden_pointer;
typedef void *(*GC_fn_type)(void *);

GC_API int GC_register_disappearing_link(void **);
GC_API int GC_general_register_disappearing_link(void **, const void *);
GC_API int GC_move_disappearing_link(void **, void **);
GC_API int GC_unregister_disappearing_link(void **);
GC_API int GC_register_long_link(void **, const void *);
GC_API int GC_move_long_link(void **, void **);
GC_API int GC_unregister_long_link(void **);
GC_API void *GC_call_with_alloc_lock(GC_fn_type, void *);

#define GC_GENERAL_REGISTER_DISAPPEARING_LINK GC_general_register_disappearing_link
#define GC_REGISTER_LONG_LINK GC_register_long_link
#define GC_HIDE_POINTER(pointer) (~(GC_hidden_pointer)(pointer))
/* The compiler must not put off the revealing until after an allocation. */
#define GC_REVEAL_POINTER(hidden)                                                                  \
    __extension__({                                                                                \
        GC_word mf_revealed_ = GC_HIDE_POINTER(hidden);                                            \
        __asm__ __volatile__("" : "+r"(mf_revealed_));                                             \
        (void *)mf_revealed_;                                                                      \
    })
#if defined(I_HIDE_POINTERS) || defined(GC_I_HIDE_POINTERS)
#define HIDE_POINTER(pointer) GC_HIDE_POINTER(pointer)
#define REVEAL_POINTER(hidden) GC_REVEAL_POINTER(hidden)
#endif

/* ---- Statistics ---- */

GC_API GC_word GC_get_gc_no(void);
GC_API size_t GC_get_heap_size(void);
GC_API size_t GC_get_free_bytes(void);
GC_API size_t GC_get_unmapped_bytes(void);
GC_API size_t GC_get_bytes_since_gc(void);
GC_API size_t GC_get_total_bytes(void);
GC_API size_t GC_get_memory_use(void);
GC_API void GC_get_heap_usage_safe(GC_word *, GC_word *, GC_word *, GC_word *, GC_word *);
GC_API int GC_get_parallel(void);

/* Cycles end in the background, so these are looked up when they are read, as errno is. */
GC_API GC_word *mf_cc_gc_no_(void);
GC_API int *mf_cc_parallel_(void);
#define GC_gc_no (*mf_cc_gc_no_())
#define GC_parallel (*mf_cc_parallel_())

/* ---- Warnings, and running out of memory ---- */

typedef void (*GC_warn_proc)(char *, GC_word);
typedef void *(*GC_oom_func)(size_t);

GC_API void GC_set_warn_proc(GC_warn_proc);
GC_API GC_warn_proc GC_get_warn_proc(void);
GC_API void GC_ignore_warn_proc(char *, GC_word);
MF_GC_SETTING_(GC_oom_func, oom_fn);
GC_API void GC_abort_on_oom(void) __attribute__((__noreturn__));

/* ---- Threads ----
 * Mayfly finds every thread by itself, so pthread_create and its kin need no redirection. */

struct GC_stack_base {
    void *mem_base;
};
typedef void *(*GC_stack_base_func)(struct GC_stack_base *, void *);

GC_API char *GC_stackbottom;
GC_API int GC_get_stack_base(struct GC_stack_base *);
GC_API void *GC_call_with_stack_base(GC_stack_base_func, void *);
GC_API int GC_register_my_thread(const struct GC_stack_base *);
GC_API int GC_unregister_my_thread(void);
GC_API int GC_thread_is_registered(void);
GC_API void *GC_do_blocking(GC_fn_type, void *);
GC_API void *GC_call_with_gc_active(GC_fn_type, void *);

#ifdef GC_THREADS
GC_API int GC_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
GC_API int GC_pthread_join(pthread_t, void **);
GC_API int GC_pthread_detach(pthread_t);
GC_API int GC_pthread_cancel(pthread_t);
GC_API void GC_pthread_exit(void *) __attribute__((__noreturn__));
GC_API void *GC_dlopen(const char *, int);
#ifdef SIG_BLOCK
GC_API int GC_pthread_sigmask(int, const sigset_t *, sigset_t *);
#endif
#endif

/* ---- Hints ----
 * They tune Boehm's collector, or ask for what Mayfly always does. A setting reads back as set. */

#define GC_TIME_UNLIMITED 999999

MF_GC_SETTING_(int, java_finalization);
MF_GC_SETTING_(int, no_dls);
MF_GC_SETTING_(int, dont_expand);
MF_GC_SETTING_(int, dont_precollect);
MF_GC_SETTING_(int, full_freq);
MF_GC_SETTING_(int, force_unmap_on_gcollect);
MF_GC_SETTING_(int, use_entire_heap);
MF_GC_SETTING_(GC_word, free_space_divisor);
MF_GC_SETTING_(GC_word, max_retries);
MF_GC_SETTING_(GC_word, non_gc_bytes);
MF_GC_SETTING_(size_t, min_bytes_allocd);
MF_GC_SETTING_(unsigned long, time_limit);

GC_API int GC_expand_hp(size_t);
GC_API void GC_enable_incremental(void);
GC_API int GC_is_incremental_mode(void);
GC_API int GC_get_find_leak(void);
GC_API void GC_set_markers_count(unsigned);
GC_API void GC_start_mark_threads(void);
GC_API void GC_allow_register_threads(void);
GC_API void GC_set_handle_fork(int);
GC_API void GC_atfork_prepare(void);
GC_API void GC_atfork_parent(void);
GC_API void GC_atfork_child(void);
GC_API void GC_register_displacement(size_t);
GC_API void GC_exclude_static_roots(void *, void *);
GC_API void GC_end_stubborn_change(const void *);

#define GC_REGISTER_DISPLACEMENT(offset) GC_register_displacement(offset)
#define GC_END_STUBBORN_CHANGE(object) GC_end_stubborn_change(object)
#define GC_CHANGE_STUBBORN(object) ((void)(object))

#ifdef __cplusplus
}
#endif

#endif
