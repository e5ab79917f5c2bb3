/* A scan shades newborns too, as if they had been stored into an old object. The stack then costs
 * nothing until it runs again or a full cycle comes. */
#include "fibers/suspended.h"

#include "fibers/fiber.h"
#include "heap/spans.h"
#include "os/context.h"
#include "os/memory.h"

#include <string.h>

enum { STACKS_PER_CLOCK = 8 };
/* The scan of a stack that has run and is no deeper than this counts as part of the switch. */
enum { SHALLOW_STACK = 64 * 1024 };

static struct {
    size_t next, end;          /* of the numbers that a full cycle must scan */
    struct mf_stack *taken;    /* what is left of the list */
    struct mf_stack *unlisted; /* taken off that, and not yet scanned */
    struct suspended_bytes read;
    bool wants_list;
    bool list_is_lost;    /* by a fork, perhaps in a young cycle that had yet to begin marking */
    bool has_passed_over; /* some stop has, for a weak stack */
    struct mark_buffer marks;
} scans;

void suspended_begin_cycle(bool full)
{
    scans.next = 0;
    scans.read = (struct suspended_bytes){0};
    scans.end = full || scans.list_is_lost ? fibers_count() : 0;
    scans.list_is_lost = false;
    scans.wants_list = true;
}

void suspended_look_again(void)
{
    scans.wants_list = true;
}

struct suspended_bytes suspended_bytes_read(void)
{
    return scans.read;
}

void suspended_scan_all_after_fork(void)
{
    scans.taken = scans.unlisted = NULL;
    suspended_begin_cycle(true);
    scans.list_is_lost = true;
}

UNSANITIZED static void shade_all(const char *start, const char *end, void *marks)
{
    const volatile mf_word_ *word = (const mf_word_ *)round_up((uintptr_t)start, WORD);
    valgrind_ignore_errors(true);
    for (; (const char *)(word + 1) <= end; word++) {
        uintptr_t address = *word & mf_the_heap_.pointer_mask;
        if (address - (uintptr_t)heap.base > heap_top())
            continue;
        shade_new_root(marks, address);
        shade_new_root(marks, address - 1);
    }
    valgrind_ignore_errors(false);
}

/* A program may unmap an unfinished fiber's stack without telling, and map something else there. */
static bool may_vanish(const struct mf_stack *fiber)
{
    return heap_offset_of((uintptr_t)fiber->low) >= heap_top();
}

/* Other threads are running, so a stack may go even while it is read. */
static void shade_copy(const char *start, const char *end, void *fiber)
{
    if (!fiber_holds(fiber, start) || !may_vanish(fiber)) {
        shade_all(start, end, &scans.marks);
        return;
    }
    /* On no stack, since that may be small, and wiped, since globals are roots. */
    static _Alignas(WORD) char copy[OS_SMALLEST_PAGE];
    for (const char *next; start < end; start = next) {
        next = MIN(end, (const char *)round_up((uintptr_t)start + 1, sizeof copy));
        char *to = copy + (uintptr_t)start % sizeof copy;
        if (!os_copy_if_readable(to, start, (size_t)(next - start)))
            return;
        shade_all(to, to + (next - start), &scans.marks);
        memset(to, 0, (size_t)(next - start));
    }
}

/* Until the next cycle, stores into such an object have no barrier. */
static bool lies_in_newborn(const struct mf_stack *fiber)
{
    size_t object = heap_object_of((uintptr_t)fiber->low);
    return object &&
           span_has_young(heap_span_at(object), ANY_YOUNG & ~condemned_in(marking_word()));
}

/* Returns false if a thread is scanning it, and must be waited for. */
static bool scan(struct mf_stack *fiber, bool even_if_black)
{
    enum fiber_state state = fiber_try_hold(fiber);
    if (state != FIBER_SUSPENDED)
        return state != FIBER_HELD;
    uint32_t ticket = (uint32_t)(atomic_load(&request.word) >> 32);
    if (marking_word() & MARKING_CLEAN && fiber->clean_for == ticket && !fiber->all_black) {
        fiber_list(fiber);
    } else if (!fiber->all_black || even_if_black) {
        size_t depth = (size_t)(fiber->high - fiber->pointer);
        scans.read.that_ran += !fiber->all_black && depth > SHALLOW_STACK ? depth : 0;
        scans.read.of_all += even_if_black ? depth : 0;
        fiber_visit(fiber, shade_copy, fiber);
        fiber->all_black = !lies_in_newborn(fiber);
        if (!fiber->all_black)
            fiber_list(fiber);
        fiber->clean_for = ticket;
    }
    fiber_let_go(fiber);
    return true;
}

static enum step scan_one(void)
{
    if (scans.next < scans.end) {
        bool scanned = scan(fiber_numbered(scans.next), true);
        scans.next += scanned;
        return scanned ? STEP_TAKEN : STEP_BLOCKED;
    }
    if (!scans.unlisted && !scans.taken && scans.wants_list) {
        scans.wants_list = false;
        scans.taken = fibers_take_listed();
    }
    if (!scans.unlisted && !scans.taken)
        return STEP_NONE_LEFT;
    if (!scans.unlisted) {
        scans.unlisted = scans.taken;
        scans.taken = scans.unlisted->next_listed;
        atomic_store(&scans.unlisted->listed, false);
    }
    if (!scan(scans.unlisted, false))
        return STEP_BLOCKED;
    scans.unlisted = NULL;
    return STEP_TAKEN;
}

enum step suspended_shade_some(uint64_t deadline)
{
    enum step first = scan_one();
    for (unsigned count = 1;
         first == STEP_TAKEN && (count % STACKS_PER_CLOCK || os_now() < deadline); count++)
        if (scan_one() != STEP_TAKEN)
            break;
    mark_buffer_report(&scans.marks);
    return first;
}

static bool is_suspended(const struct mf_stack *fiber)
{
    return atomic_load(&fiber->state) == FIBER_SUSPENDED;
}

static bool is_readable(const struct mf_stack *fiber)
{
    const char *page = (const char *)round_down((uintptr_t)fiber->pointer, os_page_bytes());
    while (page < fiber->high && os_is_readable(page))
        page += os_page_bytes();
    return page >= fiber->high;
}

static bool is_unreached(const struct mf_stack *fiber)
{
    return fiber->is_weak && points_to_colour((uintptr_t)fiber->low, condemned_in(marking_word()));
}

/* The marker sees to a weak stack that is traced. */
static bool needs_scan(const struct mf_stack *fiber)
{
    if (may_vanish(fiber))
        return is_readable(fiber);
    return !fiber->is_weak || !heap_block_at(heap_offset_of((uintptr_t)fiber->low))->pointers;
}

bool suspended_visit_reached(os_range_fn *visit, void *context)
{
    bool any = false;
    for (size_t i = 0; i < fibers_count(); i++) {
        struct mf_stack *fiber = fiber_numbered(i);
        if (!fiber->is_passed_over || is_unreached(fiber))
            continue;
        fiber->is_passed_over = false;
        fiber_visit(fiber, visit, context);
        any = true;
    }
    return any;
}

bool suspended_shade_resurrected(void)
{
    bool any =
        scans.has_passed_over && suspended_visit_reached(shade_roots_even_if_dead, &scans.marks);
    mark_buffer_flush(&scans.marks);
    return any;
}

void suspended_inspect(os_range_fn *visit, void *context)
{
    bool has_ended = marking_word() & MARKING_DONE;
    for (size_t i = 0; i < fibers_count(); i++) {
        const struct mf_stack *fiber = fiber_numbered(i);
        if (is_suspended(fiber) && !(has_ended && is_unreached(fiber)) && needs_scan(fiber))
            fiber_visit(fiber, visit, context);
    }
}

void suspended_visit(os_range_fn *visit, void *context)
{
    for (size_t i = 0; i < fibers_count(); i++) {
        struct mf_stack *fiber = fiber_numbered(i);
        bool wanted = is_suspended(fiber) && needs_scan(fiber);
        fiber->is_passed_over = wanted && fiber->is_weak;
        scans.has_passed_over |= fiber->is_passed_over;
        if (wanted && !fiber->is_weak)
            fiber_visit(fiber, visit, context);
    }
}

/* Nothing can resume a dead one, or reuse its memory before the sweep. */
void suspended_remove_dead(void)
{
    for (size_t i = 0; i < fibers_count(); i++) {
        struct mf_stack *fiber = fiber_numbered(i);
        if (fiber_try_hold(fiber) != FIBER_SUSPENDED)
            continue;
        const char *dead = is_unreached(fiber) ? fiber->low : NULL;
        fiber_let_go(fiber);
        if (dead)
            fiber_remove(dead);
    }
}
