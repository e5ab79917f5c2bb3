/* An object has an edge to its argument, so the argument leads back just if the two are in one
 * strongly connected component. Tarjan's depth-first search finds those among the condemned
 * objects, in linear time and in short steps.
 *
 * The program may change an object that is condemned but alive. Whatever the search then decides,
 * no argument is lost: each is marked if its object is, and is resurrected otherwise. */
#include "weak/arguments.h"

#include "finalizers/finalizers.h"
#include "finalizers/lingering.h"
#include "heap/object_map.h"
#include "weak/edges.h"

enum { STEPS_PER_CLOCK = 64, STEPS_OF_A_GLANCE = 8 };

/* An object's number is its place in `open`, from 1. Once its component is complete, it is this bit
 * plus a number for the component, and so greater than any place. */
#define COMPLETE (UINT32_C(1) << 31)

struct frame {
    struct edges edges;
    uint32_t place;
    uint32_t lowest; /* the lowest place that the object is known to lead to */
};

static struct {
    struct os_array undecided; /* the objects that were added */
    struct os_array path;      /* frames, from an argument down to the object being searched */
    struct os_array open;      /* the objects that were met, and whose component is not complete */
    struct object_map numbers;
    uint32_t components;
    size_t bytes; /* met since the last decision */
} search;

bool arguments_add(size_t object)
{
    size_t *item = os_array_push(&search.undecided, sizeof *item);
    if (item)
        *item = object;
    return item;
}

void arguments_forget(void)
{
    os_array_free(&search.undecided);
    os_array_free(&search.path);
    os_array_free(&search.open);
    object_map_free(&search.numbers);
    search.components = 0;
}

static struct frame *top_frame(void)
{
    return (struct frame *)search.path.items + search.path.count - 1;
}

static uint32_t number_of(size_t object)
{
    return object_map_get(&search.numbers, object);
}

/* Returns false if memory runs out. The object then counts as leading nowhere. */
static bool descend_to(size_t object)
{
    uint32_t *number = object_map_slot(&search.numbers, object);
    size_t *open = number && search.open.count + 1 < COMPLETE
                       ? os_array_push(&search.open, sizeof *open)
                       : NULL;
    struct frame *frame = open ? os_array_push(&search.path, sizeof *frame) : NULL;
    if (!frame) {
        search.open.count -= open != NULL;
        return false;
    }
    *open = object;
    *number = (uint32_t)search.open.count;
    *frame = (struct frame){edges_of(object), *number, *number};
    search.bytes += span_object_bytes(heap_span_at(object));
    return true;
}

/* The top frame has no edges left. If it leads to nothing lower, the open objects from it on are a
 * component, of which this completes one object. */
static void ascend(void)
{
    struct frame frame = *top_frame();
    if (frame.lowest == frame.place) {
        size_t object = ((size_t *)search.open.items)[--search.open.count];
        *object_map_slot(&search.numbers, object) = COMPLETE | search.components;
        if (object != frame.edges.object)
            return;
        search.components++;
        search.path.count--;
    } else {
        search.path.count--;
        top_frame()->lowest = MIN(top_frame()->lowest, frame.lowest);
    }
}

static bool is_marked_or_met(uintptr_t word)
{
    size_t object = condemned_object_of(word);
    return !object || number_of(object);
}

static void follow_an_edge(void)
{
    struct frame *frame = top_frame();
    size_t target;
    if (!edges_next(&frame->edges, is_marked_or_met, &target))
        ascend();
    else if (target && number_of(target))
        frame->lowest = MIN(frame->lowest, number_of(target));
    else if (target)
        descend_to(target);
}

/* Most arguments that lead back are their object's owner. Seeing that takes no search, and so no
 * memory for one. */
static bool points_straight_back(size_t arg, size_t object)
{
    struct edges edges = edges_of(arg);
    size_t target = 0;
    for (int i = 0; i < STEPS_OF_A_GLANCE && target != object; i++)
        if (!edges_next(&edges, is_marked_or_met, &target))
            break;
    return target == object;
}

/* Decides about the last object, unless that takes a search, which it then begins. */
static void decide(struct mark_buffer *marks)
{
    size_t object = ((size_t *)search.undecided.items)[search.undecided.count - 1];
    uintptr_t word = finalizers_arg_of(object);
    size_t arg = condemned_object_of(word);
    bool is_met = arg && number_of(arg);
    bool leads_back =
        is_met ? number_of(arg) == number_of(object) : arg && points_straight_back(arg, object);
    if (arg && !is_met && !leads_back && descend_to(arg))
        return;
    if (arg && !leads_back) {
        shade_condemned(marks, word);
        lingering_add(search.bytes);
    }
    search.bytes = 0;
    search.undecided.count--;
}

bool arguments_shade_some(struct mark_buffer *marks, uint64_t deadline)
{
    for (size_t steps = 1; steps % STEPS_PER_CLOCK || os_now() < deadline; steps++) {
        if (search.path.count)
            follow_an_edge();
        else if (search.undecided.count)
            decide(marks);
        else
            return true;
    }
    return false;
}
