/* The interface of Boehm's collector, as Mayfly's libgc.so.1 provides it. Include <gc.h>, which
 * comes here if Boehm's own headers are not installed. This file is C89, as many of its users
 * are. */
#ifndef GC_H
#define GC_H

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
#ifdef __clang__
#define GC_CLANG_PREREQ(major, minor)                                                              \
    (__clang_major__ * 1000 + __clang_minor__ >= (major)*1000 + (minor))
#else
#define GC_CLANG_PREREQ(major, minor) 0
#endif
#define GC_ATTR_NONNULL(argument) __attribute__((__nonnull__(argument)))
#define GC_ATTR_MALLOC __attribute__((__malloc__))
#define GC_ATTR_ALLOC_SIZE(argument) __attribute__((__alloc_size__(argument)))

#if defined(GC_THREADS) || defined(GC_PTHREADS) || defined(GC_LINUX_THREADS)
#ifndef GC_THREADS
#define GC_THREADS
#endif
#ifndef GC_PTHREADS
#define GC_PTHREADS
#endif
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
typedef void *(*GC_fn_type)(void *);

#define GC_SUCCESS 0
#define GC_DUPLICATE 1
#define GC_NO_MEMORY 2
#define GC_NO_THREADS 2
#define GC_UNIMPLEMENTED 3
#define GC_NOT_FOUND 4

/* GC_set_NAME and GC_get_NAME; and those with the variable GC_NAME. */
#define MF_GC_SETTING_(T, name)                                                                    \
    GC_API void GC_set_##name(T);                                                                  \
    GC_API T GC_get_##name(void)
#define MF_GC_VARIABLE_(T, name)                                                                   \
    GC_API T GC_##name;                                                                            \
    MF_GC_SETTING_(T, name)

/* ---- Starting ---- */

GC_API void GC_init(void);
GC_API void GC_deinit(void);
GC_API int GC_is_init_called(void);
GC_API unsigned GC_get_version(void);
GC_API void GC_set_markers_count(unsigned);
GC_API void GC_set_max_heap_size(GC_word);
GC_API int GC_expand_hp(size_t);
MF_GC_SETTING_(int, pages_executable);

#ifdef GC_MARKERS
#define MF_GC_MARKERS_ GC_set_markers_count(GC_MARKERS),
#else
#define MF_GC_MARKERS_
#endif
#ifdef GC_MAXIMUM_HEAP_SIZE
#define MF_GC_MAXIMUM_ , GC_set_max_heap_size(GC_MAXIMUM_HEAP_SIZE)
#else
#define MF_GC_MAXIMUM_
#endif
#ifdef GC_INITIAL_HEAP_SIZE
#define MF_GC_INITIAL_ , (void)GC_expand_hp(GC_INITIAL_HEAP_SIZE)
#else
#define MF_GC_INITIAL_
#endif
#define GC_INIT() (MF_GC_MARKERS_ GC_init() MF_GC_MAXIMUM_ MF_GC_INITIAL_)

/* ---- Allocating ---- */

#define MF_GC_ALLOCATOR_(name, parameters)                                                         \
    GC_API void *GC_##name parameters GC_ATTR_MALLOC GC_ATTR_ALLOC_SIZE(1)

MF_GC_ALLOCATOR_(malloc, (size_t));
MF_GC_ALLOCATOR_(malloc_atomic, (size_t));
MF_GC_ALLOCATOR_(malloc_atomic_uncollectable, (size_t));
MF_GC_ALLOCATOR_(malloc_ignore_off_page, (size_t));
MF_GC_ALLOCATOR_(malloc_atomic_ignore_off_page, (size_t));
MF_GC_ALLOCATOR_(malloc_stubborn, (size_t));
/* Not marked as malloc: the compiler would drop stores that only the collector reads. */
GC_API void *GC_malloc_uncollectable(size_t) GC_ATTR_ALLOC_SIZE(1);
GC_API void *GC_malloc_many(size_t);
GC_API void *GC_memalign(size_t, size_t) GC_ATTR_MALLOC GC_ATTR_ALLOC_SIZE(2);
GC_API int GC_posix_memalign(void **, size_t, size_t);
GC_API char *GC_strdup(const char *) GC_ATTR_MALLOC;
GC_API char *GC_strndup(const char *, size_t) GC_ATTR_MALLOC;
GC_API wchar_t *GC_wcsdup(const wchar_t *) GC_ATTR_MALLOC;
GC_API void *GC_realloc(void *, size_t) GC_ATTR_ALLOC_SIZE(2);
GC_API void GC_free(void *);

GC_API void *GC_base(void *);
GC_API size_t GC_size(const void *);
GC_API int GC_is_heap_ptr(const void *);

/* Interior pointers always count. While this is set, as at first, so does a pointer just past the
 * end, at the cost of a byte on each object. */
MF_GC_VARIABLE_(int, all_interior_pointers);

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
#define GC_PRE_INCR(pointer, count) ((pointer) += (count))
#define GC_POST_INCR(pointer) ((pointer)++)
#define GC_POST_DECR(pointer) ((pointer)--)
GC_API void GC_ptr_store_and_dirty(void *, const void *);

/* ---- Collecting ---- */

typedef int (*GC_stop_func)(void);

GC_API void GC_gcollect(void);
GC_API void GC_gcollect_and_unmap(void);
/* A stop function is asked once, before the collection starts. */
GC_API int GC_try_to_collect(GC_stop_func);
MF_GC_SETTING_(GC_stop_func, stop_func);
MF_GC_SETTING_(int, force_unmap_on_gcollect);
GC_API int GC_collect_a_little(void);
GC_API void GC_enable_incremental(void);
GC_API int GC_is_incremental_mode(void);
GC_API void GC_start_incremental_collection(void);

GC_API int GC_dont_gc;
GC_API void GC_disable(void);
GC_API void GC_enable(void);
GC_API int GC_is_disabled(void);
MF_GC_SETTING_(int, disable_automatic_collection);

/* No collection stops the program while the lock is held. */
GC_API void GC_alloc_lock(void);
GC_API void GC_alloc_unlock(void);
GC_API void *GC_call_with_alloc_lock(GC_fn_type, void *);

typedef enum {
    GC_EVENT_START,
    GC_EVENT_MARK_START,
    GC_EVENT_MARK_END,
    GC_EVENT_RECLAIM_START,
    GC_EVENT_RECLAIM_END,
    GC_EVENT_END,
    GC_EVENT_PRE_STOP_WORLD,
    GC_EVENT_POST_STOP_WORLD,
    GC_EVENT_PRE_START_WORLD,
    GC_EVENT_POST_START_WORLD,
    GC_EVENT_THREAD_SUSPENDED,
    GC_EVENT_THREAD_UNSUSPENDED
} GC_EventType;
typedef void (*GC_start_callback_proc)(void);
typedef void (*GC_on_collection_event_proc)(GC_EventType);
typedef void (*GC_on_thread_event_proc)(GC_EventType, void *);
typedef void (*GC_on_heap_resize_proc)(GC_word);

MF_GC_SETTING_(GC_start_callback_proc, start_callback);
MF_GC_SETTING_(GC_on_collection_event_proc, on_collection_event);
MF_GC_SETTING_(GC_on_thread_event_proc, on_thread_event);
MF_GC_VARIABLE_(GC_on_heap_resize_proc, on_heap_resize);

/* ---- Roots ---- */

typedef int (*GC_has_static_roots_func)(const char *, void *, size_t);
typedef void (*GC_push_other_roots_proc)(void);

GC_API void GC_add_roots(void *, void *);
GC_API void GC_remove_roots(void *, void *);
/* Removes the ranges that were added. */
GC_API void GC_clear_roots(void);
GC_API void GC_exclude_static_roots(void *, void *);
GC_API void GC_clear_exclusion_table(void);
GC_API void GC_register_has_static_roots_callback(GC_has_static_roots_func);
GC_API int GC_is_tmp_root(void *);
/* While this is set, the globals of shared libraries are no roots. */
MF_GC_VARIABLE_(int, no_dls);

MF_GC_VARIABLE_(GC_push_other_roots_proc, push_other_roots);
GC_API void GC_push_all(void *, void *);
GC_API void GC_push_all_eager(void *, void *);
GC_API void GC_push_conditional(void *, void *, int);
GC_API void GC_push_finalizer_structures(void);

#define GC_reachable_here(object) __asm__ __volatile__("" : : "r"(object) : "memory")
GC_API void GC_noop1(GC_word);
GC_API void *GC_clear_stack(void *);

/* ---- Kinds of objects, and marking ---- */

struct GC_ms_entry {
    void *opaque;
};
typedef struct GC_ms_entry *(*GC_mark_proc)(GC_word *, struct GC_ms_entry *, struct GC_ms_entry *,
                                            GC_word);
typedef void (*GC_reachable_object_proc)(void *, size_t, void *);

#define GC_I_PTRFREE 0
#define GC_I_NORMAL 1
#define GC_PROC_BYTES 100
#define GC_LOG_MAX_MARK_PROCS 6
#define GC_MAX_MARK_PROCS 64
#define GC_RESERVED_MARK_PROCS 8
#define GC_GCJ_RESERVED_MARK_PROC_INDEX 0
#define GC_INDIR_PER_OBJ_BIAS 16

/* A descriptor's two low bits say what the others are. */
#define GC_DS_TAG_BITS 2
#define GC_DS_TAGS 3
#define GC_DS_LENGTH 0     /* the number of bytes to scan */
#define GC_DS_BITMAP 1     /* the words to scan, from the highest bit down */
#define GC_DS_PROC 2       /* a procedure's number, and its last argument */
#define GC_DS_PER_OBJECT 3 /* where the object, or its first word's target, has a descriptor */
#define GC_MAKE_PROC(number, argument)                                                             \
    (((argument)*GC_MAX_MARK_PROCS + (number)) << GC_DS_TAG_BITS | GC_DS_PROC)

GC_API void **GC_new_free_list(void);
GC_API void **GC_new_free_list_inner(void);
GC_API unsigned GC_new_kind(void **, GC_word, int, int);
GC_API unsigned GC_new_kind_inner(void **, GC_word, int, int);
GC_API unsigned GC_new_proc(GC_mark_proc);
GC_API unsigned GC_new_proc_inner(GC_mark_proc);
GC_API int GC_get_kind_and_size(const void *, size_t *);

MF_GC_ALLOCATOR_(malloc_kind, (size_t, int));
MF_GC_ALLOCATOR_(malloc_kind_global, (size_t, int));
MF_GC_ALLOCATOR_(generic_malloc, (size_t, int));
MF_GC_ALLOCATOR_(generic_malloc_ignore_off_page, (size_t, int));
GC_API void *GC_generic_malloc_uncollectable(size_t, int);
GC_API void *GC_generic_or_special_malloc(size_t, int);
GC_API void GC_generic_malloc_many(size_t, int, void **);
#define GC_GENERIC_OR_SPECIAL_MALLOC(bytes, kind) GC_generic_or_special_malloc(bytes, kind)

GC_API void *GC_least_plausible_heap_addr, *GC_greatest_plausible_heap_addr;
GC_API struct GC_ms_entry *GC_mark_and_push(void *, struct GC_ms_entry *, struct GC_ms_entry *,
                                            void **);
#define GC_MARK_AND_PUSH(object, top, limit, source) GC_mark_and_push(object, top, limit, source)
GC_API int GC_is_marked(const void *);
GC_API void GC_set_mark_bit(const void *);
GC_API void GC_clear_mark_bit(const void *);
GC_API void GC_enumerate_reachable_objects_inner(GC_reachable_object_proc, void *);

/* ---- Typed objects ---- */

typedef GC_word *GC_bitmap;
typedef GC_word GC_descr;

#define GC_WORDSZ (8 * sizeof(GC_word))
#define GC_get_bit(map, word) (1 & (map)[(word) / GC_WORDSZ] >> (word) % GC_WORDSZ)
#define GC_set_bit(map, word) ((map)[(word) / GC_WORDSZ] |= 1UL << (word) % GC_WORDSZ)
#define GC_WORD_OFFSET(T, field) (offsetof(T, field) / sizeof(GC_word))
#define GC_WORD_LEN(T) (sizeof(T) / sizeof(GC_word))
#define GC_BITMAP_SIZE(T) ((GC_WORD_LEN(T) + GC_WORDSZ - 1) / GC_WORDSZ)

GC_API GC_descr GC_make_descriptor(const GC_word *, size_t);
MF_GC_ALLOCATOR_(malloc_explicitly_typed, (size_t, GC_descr));
MF_GC_ALLOCATOR_(malloc_explicitly_typed_ignore_off_page, (size_t, GC_descr));
GC_API void *GC_calloc_explicitly_typed(size_t, size_t, GC_descr) GC_ATTR_MALLOC;
#define GC_MALLOC_EXPLICITLY_TYPED GC_malloc_explicitly_typed
#define GC_CALLOC_EXPLICITLY_TYPED GC_calloc_explicitly_typed

/* An object whose first word points to a table, whose second word is the descriptor. */
GC_API void GC_init_gcj_malloc(int, void *);
GC_API void *GC_gcj_malloc(size_t, void *);
GC_API void *GC_gcj_malloc_ignore_off_page(size_t, void *);
GC_API int GC_gcj_kind, GC_gcj_debug_kind;
#define GC_GCJ_MALLOC GC_gcj_malloc
#define GC_GCJ_MALLOC_IGNORE_OFF_PAGE GC_gcj_malloc_ignore_off_page

/* ---- Finalizers ---- They run on a thread of the program, inside an allocation, a collection or
 * GC_invoke_finalizers. */

typedef void (*GC_finalization_proc)(void *, void *);
typedef void (*GC_finalizer_notifier_proc)(void);
typedef void (*GC_await_finalize_proc)(void *);

#define MF_GC_REGISTRAR_(name)                                                                     \
    GC_API void GC_##name(void *, GC_finalization_proc, void *, GC_finalization_proc *, void **);  \
    GC_API void GC_debug_##name(void *, GC_finalization_proc, void *, GC_finalization_proc *,      \
                                void **)

MF_GC_REGISTRAR_(register_finalizer);
MF_GC_REGISTRAR_(register_finalizer_ignore_self);
MF_GC_REGISTRAR_(register_finalizer_no_order);
MF_GC_REGISTRAR_(register_finalizer_unreachable);
GC_API int GC_should_invoke_finalizers(void);
GC_API int GC_invoke_finalizers(void);
GC_API void GC_finalize_all(void);
MF_GC_VARIABLE_(int, finalize_on_demand);
MF_GC_VARIABLE_(GC_finalizer_notifier_proc, finalizer_notifier);
MF_GC_SETTING_(GC_await_finalize_proc, await_finalize_proc);
MF_GC_SETTING_(GC_word, allocd_bytes_per_finalizer);

#define GC_REGISTER_FINALIZER GC_register_finalizer
#define GC_REGISTER_FINALIZER_IGNORE_SELF GC_register_finalizer_ignore_self
#define GC_REGISTER_FINALIZER_NO_ORDER GC_register_finalizer_no_order
#define GC_REGISTER_FINALIZER_UNREACHABLE GC_register_finalizer_unreachable

typedef int (*GC_disclaim_proc)(void *);
struct GC_finalizer_closure {
    GC_finalization_proc proc;
    void *cd;
};

GC_API void GC_register_disclaim_proc(int, GC_disclaim_proc, int);
GC_API void GC_init_finalized_malloc(void);
GC_API void *GC_finalized_malloc(size_t, const struct GC_finalizer_closure *);

/* ---- Disappearing links, and toggle references ---- */

typedef GC_word GC_hidden_pointer;

GC_API int GC_register_disappearing_link(void **);
GC_API int GC_general_register_disappearing_link(void **, const void *);
GC_API int GC_move_disappearing_link(void **, void **);
GC_API int GC_unregister_disappearing_link(void **);
GC_API int GC_register_long_link(void **, const void *);
GC_API int GC_move_long_link(void **, void **);
GC_API int GC_unregister_long_link(void **);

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

typedef enum { GC_TOGGLE_REF_DROP, GC_TOGGLE_REF_STRONG, GC_TOGGLE_REF_WEAK } GC_ToggleRefStatus;
typedef GC_ToggleRefStatus (*GC_toggleref_func)(void *);

MF_GC_SETTING_(GC_toggleref_func, toggleref_func);
GC_API int GC_toggleref_add(void *, int);

/* ---- Statistics ---- */

struct GC_prof_stats_s {
    GC_word heapsize_full, free_bytes_full, unmapped_bytes;
    GC_word bytes_allocd_since_gc, allocd_bytes_before_gc, non_gc_bytes;
    GC_word gc_no, markers_m1;
    GC_word bytes_reclaimed_since_gc, reclaimed_bytes_before_gc, expl_freed_bytes_since_gc;
    GC_word obtained_from_os_bytes;
};

GC_API GC_word GC_gc_no;
GC_API GC_word GC_get_gc_no(void);
GC_API int GC_parallel;
GC_API int GC_get_parallel(void);
MF_GC_VARIABLE_(GC_word, non_gc_bytes);
GC_API size_t GC_get_heap_size(void);
GC_API size_t GC_get_free_bytes(void);
GC_API size_t GC_get_unmapped_bytes(void);
GC_API size_t GC_get_bytes_since_gc(void);
GC_API size_t GC_get_expl_freed_bytes_since_gc(void);
GC_API size_t GC_get_total_bytes(void);
GC_API size_t GC_get_obtained_from_os_bytes(void);
GC_API size_t GC_get_memory_use(void);
GC_API size_t GC_get_size_map_at(int);
GC_API void GC_get_heap_usage_safe(GC_word *, GC_word *, GC_word *, GC_word *, GC_word *);
GC_API size_t GC_get_prof_stats(struct GC_prof_stats_s *, size_t);
GC_API size_t GC_get_prof_stats_unsafe(struct GC_prof_stats_s *, size_t);
GC_API void GC_incr_bytes_allocd(size_t);
GC_API void GC_incr_bytes_freed(size_t);
GC_API void GC_start_performance_measurement(void);
GC_API unsigned long GC_get_full_gc_total_time(void);

/* ---- Messages, and running out of memory ---- */

typedef void (*GC_warn_proc)(char *, GC_word);
typedef void (*GC_abort_func)(const char *);
typedef void *(*GC_oom_func)(size_t);

MF_GC_SETTING_(GC_warn_proc, warn_proc);
GC_API void GC_ignore_warn_proc(char *, GC_word);
GC_API GC_abort_func GC_on_abort;
MF_GC_SETTING_(GC_abort_func, abort_func);
MF_GC_VARIABLE_(GC_oom_func, oom_fn);
GC_API void GC_abort_on_oom(void) __attribute__((__noreturn__));
GC_API void GC_set_log_fd(int);
GC_API void GC_printf(const char *, ...) __attribute__((__format__(__printf__, 1, 2)));
GC_API void GC_err_printf(const char *, ...) __attribute__((__format__(__printf__, 1, 2)));
GC_API void GC_log_printf(const char *, ...) __attribute__((__format__(__printf__, 1, 2)));

/* ---- Threads ---- Mayfly scans every thread, registered or not. */

struct GC_stack_base {
    void *mem_base;
};
typedef void *(*GC_stack_base_func)(struct GC_stack_base *, void *);

GC_API char *GC_stackbottom;
GC_API int GC_get_stack_base(struct GC_stack_base *);
GC_API void *GC_get_my_stackbottom(struct GC_stack_base *);
GC_API void GC_set_stackbottom(void *, const struct GC_stack_base *);
GC_API void *GC_call_with_stack_base(GC_stack_base_func, void *);
GC_API int GC_register_my_thread(const struct GC_stack_base *);
GC_API int GC_unregister_my_thread(void);
GC_API int GC_thread_is_registered(void);
GC_API void *GC_do_blocking(GC_fn_type, void *);
GC_API void *GC_call_with_gc_active(GC_fn_type, void *);

/* Only the calls that suspend threads send the first of these signals, and none the second. */
MF_GC_SETTING_(int, suspend_signal);
MF_GC_SETTING_(int, thr_restart_signal);
GC_API void GC_stop_world_external(void);
GC_API void GC_start_world_external(void);
typedef void (*GC_sp_corrector_proc)(void **stack_pointer, void *thread);
GC_API void GC_set_sp_corrector(GC_sp_corrector_proc corrector);
GC_API GC_sp_corrector_proc GC_get_sp_corrector(void);

#ifdef GC_THREADS
#define GC_SUSPEND_THREAD_ID pthread_t
GC_API void GC_suspend_thread(pthread_t);
GC_API void GC_resume_thread(pthread_t);
GC_API int GC_is_thread_suspended(pthread_t);

GC_API int GC_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
GC_API int GC_pthread_join(pthread_t, void **);
GC_API int GC_pthread_detach(pthread_t);
GC_API int GC_pthread_cancel(pthread_t);
GC_API void GC_pthread_exit(void *) __attribute__((__noreturn__));
GC_API void *GC_dlopen(const char *, int);
#ifdef SIG_BLOCK
GC_API int GC_pthread_sigmask(int, const sigset_t *, sigset_t *);
#endif
#ifndef GC_NO_THREAD_REDIRECTS
#define pthread_create GC_pthread_create
#endif
#endif

/* ---- Debugging ---- The GC_debug_ calls add no header to an object, and do not look for
 * overwrites. */

#define GC_EXTRAS __FILE__, __LINE__
#define GC_EXTRA_PARAMS const char *s, int i
#define GC_TYPE_DESCR_LEN 40
#define GC_USR_PTR_FROM_BASE(base) ((void *)(base))

typedef void (*GC_describe_type_fn)(void *, char *);

MF_GC_VARIABLE_(int, find_leak);
GC_API void *GC_debug_malloc(size_t, const char *, int);
GC_API void *GC_debug_malloc_atomic(size_t, const char *, int);
GC_API void *GC_debug_malloc_uncollectable(size_t, const char *, int);
GC_API void *GC_debug_malloc_atomic_uncollectable(size_t, const char *, int);
GC_API void *GC_debug_malloc_ignore_off_page(size_t, const char *, int);
GC_API void *GC_debug_malloc_atomic_ignore_off_page(size_t, const char *, int);
GC_API void *GC_debug_malloc_stubborn(size_t, const char *, int);
GC_API void *GC_debug_generic_or_special_malloc(size_t, int, const char *, int);
GC_API void *GC_debug_gcj_malloc(size_t, void *, const char *, int);
GC_API char *GC_debug_strdup(const char *, const char *, int);
GC_API char *GC_debug_strndup(const char *, size_t, const char *, int);
GC_API wchar_t *GC_debug_wcsdup(const wchar_t *, const char *, int);
GC_API void *GC_debug_realloc(void *, size_t, const char *, int);
GC_API void *GC_debug_malloc_replacement(size_t);
GC_API void *GC_debug_realloc_replacement(void *, size_t);
GC_API void GC_debug_free(void *);
GC_API void GC_debug_ptr_store_and_dirty(void *, const void *);
GC_API const size_t GC_debug_header_size;
GC_API size_t GC_get_debug_header_size(void);
GC_API void GC_register_describe_type_fn(int, GC_describe_type_fn);

GC_API void *GC_same_obj(void *, void *);
GC_API void *GC_pre_incr(void **, ptrdiff_t);
GC_API void *GC_post_incr(void **, ptrdiff_t);
GC_API void *GC_is_visible(void *);
GC_API void *GC_is_valid_displacement(void *);
GC_API void (*GC_same_obj_print_proc)(void *, void *);
GC_API void (*GC_is_visible_print_proc)(void *);
GC_API void (*GC_is_valid_displacement_print_proc)(void *);

GC_API void GC_dump(void);
GC_API void GC_dump_named(const char *);
GC_API void GC_dump_regions(void);
GC_API void GC_dump_finalization(void);
GC_API void GC_print_free_list(int, size_t);

/* ---- Hints ---- They tune Boehm's collector, or ask for what Mayfly always does. A setting reads
 * back as set. */

#define GC_TIME_UNLIMITED 999999
#define GC_PROTECTS_NONE 0
#define GC_PROTECTS_POINTER_HEAP 1
#define GC_PROTECTS_PTRFREE_HEAP 2
#define GC_PROTECTS_STATIC_DATA 4
#define GC_PROTECTS_STACK 8

struct GC_timeval_s {
    unsigned long tv_ms, tv_nsec;
};

MF_GC_VARIABLE_(int, java_finalization);
MF_GC_VARIABLE_(int, dont_expand);
MF_GC_VARIABLE_(int, dont_precollect);
MF_GC_VARIABLE_(int, full_freq);
MF_GC_VARIABLE_(int, use_entire_heap);
MF_GC_VARIABLE_(GC_word, free_space_divisor);
MF_GC_VARIABLE_(GC_word, max_retries);
MF_GC_VARIABLE_(unsigned long, time_limit);
MF_GC_SETTING_(struct GC_timeval_s, time_limit_tv);
MF_GC_SETTING_(size_t, min_bytes_allocd);
MF_GC_SETTING_(int, rate);
MF_GC_SETTING_(int, max_prior_attempts);
MF_GC_SETTING_(int, manual_vdb_allowed);

GC_API int GC_incremental_protection_needs(void);
GC_API void GC_start_mark_threads(void);
GC_API void GC_allow_register_threads(void);
GC_API void GC_register_altstack(void *, GC_word, void *, GC_word);
GC_API void GC_set_handle_fork(int);
GC_API void GC_atfork_prepare(void);
GC_API void GC_atfork_parent(void);
GC_API void GC_atfork_child(void);
GC_API void GC_register_displacement(size_t);
GC_API void GC_debug_register_displacement(size_t);
GC_API void GC_change_stubborn(const void *);
GC_API void GC_debug_change_stubborn(const void *);
GC_API void GC_end_stubborn_change(const void *);
GC_API void GC_debug_end_stubborn_change(const void *);

#define GC_REGISTER_DISPLACEMENT(offset) GC_register_displacement(offset)
#define GC_END_STUBBORN_CHANGE(object) GC_end_stubborn_change(object)
#define GC_CHANGE_STUBBORN(object) ((void)(object))

#ifdef __cplusplus
}
#endif

#endif
