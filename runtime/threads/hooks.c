/* Keeps the hooks and the kinds, and sends what they mark to whoever called them. */
#include "threads/hooks.h"

#include "os/modules.h"
#include "os/sanitizers.h"
#include "threads/thread.h"

#include <stdlib.h>
#include <string.h>

struct mf_kind_ {
    struct layout layout;
    mf_mark_procedure_ *procedure;
    void *context;
    char name[];
};

/* Where mf_mark_range_ sends ranges on one thread. On the others it shades them. */
struct diversion {
    os_range_fn *visit;
    void *context;
};

static const struct mf_hooks_ no_hooks;
static const struct mf_hooks_ *_Atomic hooks = &no_hooks;
static _Atomic bool have_procedures;
static struct thread *_Atomic diverted_thread;
static struct diversion diversion;

void mf_set_hooks_(const struct mf_hooks_ *wanted)
{
    atomic_store(&hooks, wanted);
    os_sift_globals(wanted->sift_globals);
}

bool hooks_allow_stop(void)
{
    bool (*may_stop)(void) = atomic_load(&hooks)->may_stop;
    return !may_stop || may_stop();
}

void hooks_tell(enum mf_event_ event, bool full)
{
    void (*tell)(enum mf_event_, bool) = atomic_load(&hooks)->event;
    if (tell)
        tell(event, full);
}

static void divert(os_range_fn *visit, void *context)
{
    diversion = (struct diversion){visit, context};
    atomic_store_explicit(&diverted_thread, visit ? &this_thread : NULL, memory_order_relaxed);
}

void mf_mark_range_(const void *start, const void *end)
{
    if (atomic_load_explicit(&diverted_thread, memory_order_relaxed) == &this_thread)
        diversion.visit(start, end, diversion.context);
    else
        shade_roots_even_if_dead(start, end, &this_thread.marks);
}

void hooks_visit_roots(os_range_fn *visit, void *context)
{
    void (*mark_roots)(void) = atomic_load(&hooks)->mark_roots;
    divert(visit, context);
    if (mark_roots)
        mark_roots();
    divert(NULL, NULL);
}

/* The marker holds its chunk until this has flushed, so marking cannot end in between. */
static void run_procedure(const struct layout *layout, size_t object)
{
    const struct mf_kind_ *kind = (const struct mf_kind_ *)layout;
    kind->procedure(heap.base + object, kind->context);
    mark_buffer_flush(&this_thread.marks);
}

void hooks_visit_edges(size_t object, os_range_fn *visit, void *context)
{
    const struct layout *layout = heap_span_at(object)->class->layout;
    divert(visit, context);
    if (layout->procedure)
        layout->procedure(layout, object);
    divert(NULL, NULL);
}

bool hooks_have_procedures(void)
{
    return atomic_load_explicit(&have_procedures, memory_order_relaxed);
}

bool mf_is_marked_(const void *pointer)
{
    size_t object = heap_object_of((uintptr_t)pointer);
    return object && heap_paint_at(object) & black_in(marking_word());
}

struct mf_kind_ *mf_kind_new_(const char *name, bool traced, mf_mark_procedure_ *procedure,
                              void *context)
{
    struct mf_kind_ *kind = calloc(1, sizeof *kind + strlen(name) + 1);
    if (!kind)
        return NULL;
    sanitizers_keep(kind);
    const struct layout *model = traced && !procedure ? &layout_any : &layout_data;
    kind->layout = (struct layout){.name = memcpy(kind->name, name, strlen(name) + 1),
                                   .traced = model->traced,
                                   .conservative = model->conservative,
                                   .is_kind = true,
                                   .procedure = procedure ? run_procedure : NULL,
                                   .period_words = 1,
                                   .bits = model->bits};
    kind->procedure = procedure;
    kind->context = context;
    if (procedure)
        atomic_store(&have_procedures, true);
    return kind;
}

struct mf_kind_ *mf_kind_with_pointers_(const char *name, const uint64_t *bits, size_t head_words,
                                        size_t period_words)
{
    struct mf_kind_ *kind = mf_kind_new_(name, false, NULL, NULL);
    if (!kind)
        return NULL;
    size_t words = head_words + period_words;
    kind->layout.traced = bitmap_find(bits, 0, words, true) < words;
    kind->layout.bits = bits;
    kind->layout.head_words = head_words;
    kind->layout.period_words = period_words;
    return kind;
}

struct layout *hooks_layout_of(struct mf_kind_ *kind)
{
    return &kind->layout;
}

struct mf_kind_ *mf_kind_of_(const void *pointer)
{
    size_t object = heap_object_of((uintptr_t)pointer);
    struct layout *layout = object ? heap_span_at(object)->class->layout : NULL;
    return layout && layout->is_kind ? (struct mf_kind_ *)layout : NULL;
}
