/* The inline halves of allocation and of the barrier, and the state that they share with the
 * library. Private, but compiled into programs: a change here changes the ABI.
 *
 * A signal may answer a handshake between any two instructions below. Its root scan sees the
 * registers, so each path first gets its pointers into registers and then reads the thread's state,
 * with volatile accesses that the compiler keeps in order. */
#ifndef MAYFLY_DETAIL_FAST_PATHS_H
#define MAYFLY_DETAIL_FAST_PATHS_H

#ifdef __cplusplus
extern "C" {
#define MF_CAST_(T, value) reinterpret_cast<T>(value)
#else
#define MF_CAST_(T, value) ((T)(value))
#endif

/* The collector races with these accesses by design, so sanitizers must not see them. */
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
#define MF_SANITIZED_ 1
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer) || __has_feature(address_sanitizer)
#define MF_SANITIZED_ 1
#endif
#endif
#define MF_INLINE_ static inline __attribute__((always_inline, unused))
#ifdef MF_SANITIZED_
#define MF_UNCHECKED_ static __attribute__((noinline, unused, no_sanitize("thread", "address")))
#else
#define MF_UNCHECKED_ MF_INLINE_
#endif

enum {
    MF_GRANULE_ = 16,
    MF_YOUNG_ = 3,          /* the bits of a colour that say it is young */
    MF_INLINE_BYTES_ = 512, /* up to here, every multiple of a granule is a size class */
    MF_ANY_RUNS_ = 0,       /* plus the size in granules: the run that mf_alloc uses */
    MF_DATA_RUNS_ = MF_INLINE_BYTES_ / MF_GRANULE_, /* likewise for mf_alloc_data */
    MF_RAW_RUNS_ = 2 * MF_DATA_RUNS_                /* and for mf_alloc_raw */
};

/* A thread's `barrier` is three sets of colours, a byte each at these shifts, and a flag. */
enum {
    MF_SAFE_VALUES_ = 0, /* such a value needs no shading */
    MF_OWN_SLOTS_ = 8,   /* nor does one of the thread's young colour, in such a slot */
    MF_OPEN_SLOTS_ = 16, /* nor does any value in such a slot, which is so only between cycles */
    MF_BARRIER_IS_ON_ = 1 << 24
};

typedef uintptr_t __attribute__((may_alias)) mf_word_;

struct mf_field_ {
    const char *name;
    size_t offset, bytes;
    bool opaque; /* its type is no pointer or array of pointers, so it may hold numbers too */
};

struct mf_type {
    size_t run;   /* its byte offset in a thread's runs; 0, an empty run, until its first use */
    void *layout; /* the library's own form of what follows */
    const char *name;
    size_t bytes, alignment;
    size_t tail_offset, tail_bytes; /* a flexible array and the size of its element, or zeros */
    const struct mf_field_ *fields; /* ends with a NULL name */
    /* Never read. MF_TYPE's wrapper has members of these names, whose types tell the macros the
     * result type and the size. */
    void *mf_pointer_;
    char (*mf_bytes_)[1];
};

/* Free cells of one class that a thread hands out in order. Below `limit` they are adjacent.
 * Below `chain_limit` a cell's first word gives the gap to the next, so holes cost no branch. */
struct mf_run_ {
    volatile uintptr_t cursor, limit, chain_limit;
};

struct mf_thread_ {
    struct mf_run_ *runs;
    /* Slots in this range need no barrier: those of young objects between cycles, or all of memory
     * while the barrier is off. A signal only ever makes the range empty or whole. Its start is
     * negated, or the scan of thread-locals would keep the object there alive. */
    volatile uintptr_t minus_window, window_bytes;
    volatile unsigned barrier; /* 0 when the barrier is off; see MF_SAFE_VALUES_ */
    /* A second such range, between cycles: the thread's own stack, which the next one scans. */
    volatile uintptr_t minus_stack, stack_bytes;
    struct mf_freed_ *freed; /* see freed.h; NULL until the thread frees or reuses a cell */
};

/* Fixed when the collector starts; `bytes` is 0 until then, and is written last. */
struct mf_heap_ {
    uintptr_t pointer_mask, base, bytes;
    const volatile unsigned char *colours;
};

MF_API extern __thread struct mf_thread_ mf_this_thread_ __attribute__((tls_model("initial-exec")));
MF_API extern struct mf_heap_ mf_the_heap_;

/* A fiber may come back from any call on another thread, so these paths must not keep the address
 * of a thread-local. On x86-64, gcc never does. */
#if defined(__aarch64__)
MF_INLINE_ struct mf_thread_ *mf_thread_now_(void)
{
    uintptr_t offset, thread;
    __asm__("adrp %0, :gottprel:mf_this_thread_\n\tldr %0, [%0, #:gottprel_lo12:mf_this_thread_]"
            : "=r"(offset));
    __asm__ __volatile__("mrs %0, tpidr_el0" : "=r"(thread));
    return MF_CAST_(struct mf_thread_ *, thread + offset);
}
#elif defined(__clang__)
typedef struct mf_thread_ __attribute__((address_space(257))) mf_thread_in_fs_;
MF_INLINE_ mf_thread_in_fs_ *mf_thread_now_(void)
{
    uintptr_t offset;
    __asm__("{movq mf_this_thread_@GOTTPOFF(%%rip), %0|mov %0, [rip + mf_this_thread_@GOTTPOFF]}"
            : "=r"(offset));
    return MF_CAST_(mf_thread_in_fs_ *, offset);
}
#else
#define mf_thread_now_() (&mf_this_thread_)
#endif

MF_API void *mf_new_slow_(const struct mf_type *type);
MF_API void *mf_alloc_slow_(size_t bytes);
MF_API void *mf_alloc_data_slow_(size_t bytes);
MF_API void *mf_alloc_raw_slow_(size_t bytes);
/* The program says that `value`, if it is an address in the heap, is meant as one. */
MF_API void mf_shade_pointer_(const volatile void *slot, uintptr_t value);
/* `value` may be any bits that happen to look like one. */
MF_API void mf_shade_word_(const volatile void *slot, uintptr_t value);
/* These shade and then store. */
MF_API bool mf_cas_slow_(volatile void *slot, void *expected, uintptr_t desired);
MF_API void mf_store_word_slow_(volatile void *slot, uintptr_t value);

/* Takes a cell from the run at byte `offset`, or returns false. A signal takes a run away by
 * zeroing its limits, so the cursor is read first: the root scan then sees the cell. */
MF_UNCHECKED_ bool mf_bump_(size_t offset, size_t cell_bytes, void **cell)
{
    struct mf_run_ *run =
        MF_CAST_(struct mf_run_ *, MF_CAST_(uintptr_t, mf_thread_now_()->runs) + offset);
    uintptr_t start = run->cursor;
    if (__builtin_expect(start < run->limit, 1)) {
        run->cursor = start + cell_bytes;
    } else if (start < run->chain_limit) {
        run->cursor = start + cell_bytes + *MF_CAST_(volatile mf_word_ *, start);
        *MF_CAST_(mf_word_ *, start) = 0;
    } else {
        return false;
    }
    *cell = MF_CAST_(void *, start);
    if (!start)
        __builtin_unreachable();
    return true;
}

MF_INLINE_ size_t mf_granules_(size_t bytes)
{
    return (bytes + MF_GRANULE_ - 1) / MF_GRANULE_;
}

MF_INLINE_ void *mf_new_(const struct mf_type *type, size_t known_bytes)
{
    size_t bytes = known_bytes > 1 ? known_bytes : type->bytes;
    void *cell;
    if (mf_bump_(__atomic_load_n(&type->run, __ATOMIC_RELAXED), mf_granules_(bytes) * MF_GRANULE_,
                 &cell))
        return cell;
    return mf_new_slow_(type);
}

MF_INLINE_ size_t mf_run_offset_(size_t runs, size_t bytes)
{
    return (runs + mf_granules_(bytes)) * sizeof(struct mf_run_);
}

MF_INLINE_ void *mf_alloc_(size_t bytes, size_t runs)
{
    void *cell;
    if (bytes - 1 < MF_INLINE_BYTES_ &&
        mf_bump_(mf_run_offset_(runs, bytes), mf_granules_(bytes) * MF_GRANULE_, &cell))
        return cell;
    if (runs == MF_RAW_RUNS_)
        return mf_alloc_raw_slow_(bytes);
    return runs == MF_ANY_RUNS_ ? mf_alloc_slow_(bytes) : mf_alloc_data_slow_(bytes);
}

/* The barrier's first test. */
MF_UNCHECKED_ bool mf_is_in_window_(const volatile void *slot, uintptr_t value)
{
    __typeof__(mf_thread_now_()) thread = mf_thread_now_();
    uintptr_t offset;
    __asm__ __volatile__("" : : "r"(value));
    offset = MF_CAST_(uintptr_t, slot) + thread->minus_window;
    return offset < thread->window_bytes;
}

MF_UNCHECKED_ bool mf_is_in_stack_(const volatile void *slot)
{
    __typeof__(mf_thread_now_()) thread = mf_thread_now_();
    uintptr_t bytes = thread->stack_bytes; /* first, since the start is set before it */
    return MF_CAST_(uintptr_t, slot) + thread->minus_stack < bytes;
}

MF_INLINE_ bool mf_slot_is_open_(unsigned barrier, unsigned slot_colour)
{
    return slot_colour & barrier >> MF_OPEN_SLOTS_;
}

/* The colours of the values that need no shading in a slot that is not open. */
MF_INLINE_ unsigned mf_safe_colours_(unsigned barrier, unsigned slot_colour)
{
    unsigned own = barrier >> MF_OWN_SLOTS_;
    return barrier >> MF_SAFE_VALUES_ | (slot_colour & own ? own & MF_YOUNG_ : 0);
}

/* The tests go from the cheapest to the dearest: the window, the slot's colour, the value's. */
MF_UNCHECKED_ bool mf_needs_shading_(const volatile void *slot, uintptr_t value)
{
    uintptr_t offset, bytes;
    unsigned barrier, colour, slot_colour = 0;
    if (__builtin_constant_p(value) && value < 4096)
        return false;
    if (__builtin_expect(mf_is_in_window_(slot, value), 1))
        return false;
    barrier = mf_thread_now_()->barrier;
#ifdef __x86_64__ /* keeps loads in order, and a plain one folds into the comparison */
    bytes = mf_the_heap_.bytes;
#else
    bytes = __atomic_load_n(&mf_the_heap_.bytes, __ATOMIC_ACQUIRE);
#endif
    offset = MF_CAST_(uintptr_t, slot) - mf_the_heap_.base;
    if (__builtin_expect(offset < bytes, 1)) {
        slot_colour = mf_the_heap_.colours[offset / MF_GRANULE_];
        if (mf_slot_is_open_(barrier, slot_colour))
            return false;
    } else if (mf_is_in_stack_(slot)) {
        return false;
    }
    offset = (value & mf_the_heap_.pointer_mask) - mf_the_heap_.base;
    if (offset >= bytes)
        return false;
    colour = mf_the_heap_.colours[offset / MF_GRANULE_];
    return !(colour & barrier >> MF_SAFE_VALUES_) &&
           !(colour & mf_safe_colours_(barrier, slot_colour));
}

/* The barrier. The store must follow at once, with `value` still in a register or on the stack. */
MF_INLINE_ void mf_pointer_barrier_(const volatile void *slot, uintptr_t value)
{
    if (__builtin_expect(mf_needs_shading_(slot, value), 0))
        mf_shade_pointer_(slot, value);
}

MF_INLINE_ void mf_word_barrier_(const volatile void *slot, uintptr_t value)
{
    if (__builtin_expect(mf_needs_shading_(slot, value), 0))
        mf_shade_word_(slot, value);
}

MF_INLINE_ uintptr_t mf_store_(volatile void *slot, uintptr_t value)
{
    mf_pointer_barrier_(slot, value);
    __atomic_store_n(MF_CAST_(volatile mf_word_ *, slot), value, __ATOMIC_RELEASE);
    return value;
}

MF_INLINE_ uintptr_t mf_load_(const volatile void *slot)
{
    return __atomic_load_n(MF_CAST_(const volatile mf_word_ *, slot), __ATOMIC_ACQUIRE);
}

MF_INLINE_ uintptr_t mf_exchange_(volatile void *slot, uintptr_t value)
{
    mf_pointer_barrier_(slot, value);
    return __atomic_exchange_n(MF_CAST_(volatile mf_word_ *, slot), value, __ATOMIC_SEQ_CST);
}

MF_INLINE_ bool mf_swap_if_(volatile void *slot, uintptr_t *found, uintptr_t desired)
{
    return __atomic_compare_exchange_n(MF_CAST_(volatile mf_word_ *, slot), found, desired, false,
                                       __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

/* One old node of a lock-free queue keeps all later ones alive, so no pointer may be left behind in
 * the caller's frame. Compilers save registers there around a call that they think is rare. So the
 * slow paths finish the job and are said to be likely, which beside the CAS costs nothing. */
MF_INLINE_ bool mf_cas_(volatile void *slot, void *expected, uintptr_t desired)
{
    uintptr_t found;
    if (__builtin_expect(mf_needs_shading_(slot, desired), 1))
        return mf_cas_slow_(slot, expected, desired);
    found = *MF_CAST_(mf_word_ *, expected);
    if (mf_swap_if_(slot, &found, desired))
        return true;
    /* `expected` may be a field of an object, as in a lock-free push. */
    if (__builtin_expect(mf_needs_shading_(expected, found), 1))
        mf_store_word_slow_(expected, found);
    else
        *MF_CAST_(volatile mf_word_ *, expected) = found;
    return false;
}

MF_INLINE_ void mf_assign_(void *slot, const void *value, size_t bytes, size_t alignment)
{
    size_t i;
    if (alignment < sizeof(uintptr_t) || bytes > 8 * sizeof(uintptr_t)) {
        mf_copy(slot, value, bytes);
        return;
    }
    for (i = 0; i < bytes / sizeof(uintptr_t); i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): padding is copied too */
        uintptr_t word = MF_CAST_(const mf_word_ *, value)[i];
        mf_word_barrier_(MF_CAST_(mf_word_ *, slot) + i, word);
        MF_CAST_(volatile mf_word_ *, slot)[i] = word;
    }
}

MF_INLINE_ void mf_keep_alive_(uintptr_t object)
{
    __asm__ __volatile__("" : : "r"(object) : "memory");
}

#ifdef __cplusplus
}
#endif

#endif
