/* A thread's own part in handshakes. The "asker" is the thread that runs a handshake, and holds the
 * cycle lock. A thread's record starts as zeros, so it can be asked before it has ever called
 * Mayfly.
 *
 * A thread answers by itself when it enters or leaves a slow path, is answered for while it is
 * parked in a blocking call, and otherwise answers in a signal handler. Between thread_enter and
 * thread_leave it is "busy", and nothing answers for it. */
#ifndef MAYFLY_THREADS_THREAD_H
#define MAYFLY_THREADS_THREAD_H

#include "grey/remembered.h"
#include "heap/allocator.h"
#include "os/interrupt.h"
#include "os/threads.h"
#include "threads/request.h"
#include "threads/stack.h"

#include <pthread.h>

enum thread_state {
    THREAD_RUNNING,
    THREAD_SIGNALLING, /* the asker is about to send the signal */
    THREAD_SIGNALLED,  /* it is sent, and may not have arrived */
    THREAD_RESENDING,  /* the asker is about to send it again */
    THREAD_PARKED,
    THREAD_HELD, /* parked, and being answered for: the thread may not leave */
};

/* The stacks that a thread runs on; see fibers/fiber.h. `left` is the one that it is still on
 * between fiber_depart and the switch itself. */
struct fibers_of_thread {
    struct mf_stack *current, *own;
    struct os_stack left;
};

/* Unless a field says otherwise, it belongs to the thread, or to the asker while it is held. */
struct thread {
    _Atomic uint32_t state;    /* an enum thread_state, changed by CAS */
    _Atomic uint32_t answered; /* the ticket of the last request answered */
    _Atomic bool awaited;      /* counted among the laggards; whoever clears it uncounts it */
    _Atomic bool background;   /* one of the collector's own, which holds no roots */
    _Atomic bool needs_signal; /* its last answer was in the handler */
    _Atomic bool blocked;      /* and found it asleep in a system call */
    _Atomic bool dormant;      /* set by the asker while it is held; see dormant.h */
    volatile bool busy;
    /* Unless it is 0, the program's signals must wait, though the thread is not busy. */
    volatile unsigned shielded;
    volatile bool is_zeroing;   /* a large object: it is shielded for long, but holds no lock */
    volatile bool owes_signals; /* some are waiting, and signal_mask is the mask to go back to */
    bool interrupted;           /* it is in the handler, so it may be inside the C library */
    bool enrolled;              /* its exit will be noticed */
    bool ran_handler;           /* one of the program's, so it may be on a sigaltstack */
    uint64_t signal_mask;
    /* Where its roots begin, while it is parked or in a call that may answer; otherwise NULL. The
     * registers are saved above this. */
    const char *stack_pointer;
    /* The frame that last set that, whose own words are overwritten once it returns. A snapshot
     * unwinds the stack from here. The caller's register is complemented, so as to be no root. */
    struct frame_note {
        const char *frame;
        uintptr_t return_address, not_frame_pointer;
    } frame_note;
    const char *signal_stack_end; /* set while it is parked on a sigaltstack */
    char *const *told_stack_end;  /* see mf_set_stack_end_ */
    void *fake_stack;             /* AddressSanitizer's, as of when it parked */
    /* Where a parked pthread_join puts the result, before the C library lets go of the ended
     * thread. */
    void *volatile joined;
    uint32_t scanned_in;   /* the cycle that last scanned it while parked */
    uint32_t parked_scans; /* how many have, since it parked */
    struct allocator allocator;
    struct mark_buffer marks;
    struct fibers_of_thread fibers;

    /* A handshake seldom needs the rest, which holds no roots. */
    struct os_stack_switch stack_switch;  /* that which its signal made, while the handler runs */
    struct os_cleanup *cleanup;           /* unparks it if its blocking call is cancelled */
    uint64_t signalled_at, cpu_when_late; /* the asker's */
    _Atomic unsigned resends;             /* since it last took a signal, or answered */
    _Atomic bool needs_spare;             /* it has blocked the usual signal */
    _Atomic bool watched;                 /* it has set the key that tells of its end */
    volatile bool took_signal;
    uint32_t helped_after; /* the request that it had answered when a weak read last helped */
    size_t excused, excuses_left;     /* from waiting for finalizers that make no progress */
    size_t registrations, next_check; /* of finalizers; at the second it counts descriptors */
    /* What the tries at an answer have come to, while they leave part of a deep stack unscanned. */
    struct deep_scan {
        uintptr_t furthest;
        uint64_t rests_until;
        unsigned doublings; /* of their budget */
    } deep_scan;
    struct recent_slots recent_slots;
};

/* After so many scans, all that a parked thread holds is black. */
enum { SCANS_UNTIL_BLACK = 2 };
enum { THREAD_HOT_BYTES = offsetof(struct thread, stack_switch) };
_Static_assert(sizeof(struct thread) <= OS_RECORD_BYTES, "a thread fits its record");

/* Ends the program if it cannot. */
__attribute__((cold, returns_nonnull)) struct thread *thread_make_own(void);

ALWAYS_INLINE struct thread *thread_own(void)
{
    return likely(os_own_record) ? os_own_record : thread_make_own();
}

#define this_thread (*thread_own())

/* For code that the program runs without knowing of Mayfly: whether it may use this_thread. */
ALWAYS_INLINE bool thread_has_record(void)
{
    return likely(os_own_record) || os_make_own_record();
}

enum answer_place {
    AT_ALLOCATION, /* the thread is in a call that a signal handler may not make */
    ANYWHERE,      /* it may be in the midst of an inline path */
    WHILE_PARKED,  /* likewise, and another thread is answering for it */
};

/* The collector's side of a thread's life. All but the last may run in a signal handler. */
struct thread_actions {
    /* Returns false if the roots cannot be read now. */
    bool (*answer)(struct os_thread *owner, uint32_t message, enum answer_place place);
    /* A pointer that belongs to a thread that has not started, or has ended. */
    void (*hand_over)(const void *pointer);
    void (*woke)(void);
    /* The thread is about to end, and is busy. */
    void (*ending)(void);
};

/* Before any thread enters: a thread that has entered will call `on_end` as it ends, and that must
 * call thread_end. */
void threads_notice_ends(void (*on_end)(void *));
void thread_end(void);
void threads_start(const struct thread_actions *actions);
const struct thread_actions *thread_actions(void);

ALWAYS_INLINE struct thread *thread_of(struct os_thread *owner)
{
    return os_thread_record(owner);
}

/* Returns false if the state was not `from`. */
ALWAYS_INLINE bool thread_change_state(struct thread *thread, uint32_t from, uint32_t to)
{
    return atomic_load_explicit(&thread->state, memory_order_relaxed) == from &&
           atomic_compare_exchange_strong(&thread->state, &from, to);
}

ALWAYS_INLINE bool thread_is_asked(void)
{
    uint64_t word = atomic_load_explicit(&request.word, memory_order_relaxed);
    return (uint32_t)(word >> 32) !=
           atomic_load_explicit(&this_thread.answered, memory_order_relaxed);
}

/* The calling thread must be busy. */
void thread_answer(enum answer_place place);
/* The same for a thread that is not busy, and may be anywhere. */
void thread_answer_if_asked(void);
/* The owner must be the caller and busy, or be held. */
void thread_answer_for(struct os_thread *owner, enum answer_place place);

/* The count of laggards, which tells the asker when another walk is worth making. */
void thread_await(struct thread *thread);
void thread_stop_awaiting(struct thread *thread);
size_t threads_awaited(void);
void threads_forget_awaited(void);

/* The kernel and the C library order a thread's end before the round or the stop that no longer
 * finds it. These two tell ThreadSanitizer so. */
void thread_release_end(void);
void threads_acquire_ends(void);

/* Sees to it that the calling thread will call the `on_end` of threads_notice_ends. */
void thread_watch_for_end(void);
/* The same for a signal handler, if that takes no malloc. */
void thread_try_to_watch_for_end(void);

void thread_enter_slow(void);
void thread_leave_slow(void);
/* Runs the handlers of the signals that were put off. Call it whenever a thread stops being
 * busy. */
void thread_deliver_signals(void);

ALWAYS_INLINE void thread_set_busy(bool busy)
{
    atomic_signal_fence(memory_order_seq_cst);
    this_thread.busy = busy;
    atomic_signal_fence(memory_order_seq_cst);
}

/* Between these, which nest, no signal handler of the program's can leave by longjmp. Every lock
 * that a thread takes while it is not busy needs that. */
ALWAYS_INLINE void thread_shield(void)
{
    this_thread.shielded++;
}

ALWAYS_INLINE void thread_unshield(void)
{
    this_thread.shielded--;
    if (unlikely(this_thread.owes_signals) && !this_thread.busy)
        thread_deliver_signals();
}

void thread_lock(pthread_mutex_t *mutex);
void thread_unlock(pthread_mutex_t *mutex);

/* The thread must not be busy already. */
ALWAYS_INLINE void thread_enter(void)
{
    if (unlikely(!this_thread.enrolled ||
                 atomic_load_explicit(&this_thread.state, memory_order_relaxed) >= THREAD_PARKED))
        thread_enter_slow();
    thread_set_busy(true);
}

/* It may answer, so whatever the caller made must be in a variable that it goes on to use. It may
 * also run the program's signal handlers, which need not return. */
ALWAYS_INLINE void thread_leave(void)
{
    thread_set_busy(false);
    if (unlikely(thread_is_asked() || !this_thread.enrolled || this_thread.owes_signals))
        thread_leave_slow();
}

/* Saves the registers in the calling function's frame, which the next call then stands below. */
#define SAVE_REGISTERS() __builtin_unwind_init()

/* How a busy thread lets itself be scanned while it works or waits inside the runtime. Until the
 * end of the enclosing block, its roots are its registers and its stack from the calling function
 * upwards. So what the runtime leaves in deeper frames keeps nothing alive. */
#define ROOTS_BEGIN_HERE()                                                                         \
    SAVE_REGISTERS();                                                                              \
    __attribute__((cleanup(thread_roots_end), unused)) char roots_scope = (thread_roots_begin(), 0)

void thread_roots_begin(void);

ALWAYS_INLINE void thread_roots_end(const char *scope)
{
    (void)scope;
    this_thread.stack_pointer = NULL;
}

/* Parks the thread, after SAVE_REGISTERS. Until it unparks, the caller may use only pointers that
 * it had stored in memory before. It must not be busy. */
void thread_park(void);
void thread_unpark(void);

/* Between these, cancellation unparks the thread. `cleanup` must be in the caller's frame. The
 * second takes what the first returned. */
struct os_cleanup *thread_push_cleanup(struct os_cleanup *cleanup);
void thread_pop_cleanup(struct os_cleanup *outer);

/* For a signal handler: unparks the thread, and parks it again as it was, if it was. */
struct parking {
    const char *stack_pointer, *signal_stack_end;
};
struct parking thread_interrupt_parking(void);
void thread_resume_parking(struct parking parking);

/* For a busy thread under ROOTS_BEGIN_HERE that has nothing to do but wait. With a duration of 0,
 * it only lets others have its core. */
void thread_sleep_parked(uint64_t duration);

/* Marks the calling thread as the collector's own. */
void thread_become_background(const char *name);
/* Makes it a new thread of the program's. It must not have used the heap. */
void thread_become_foreground(void);

#endif
