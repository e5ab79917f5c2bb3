/* Finds a snapshot's objects by address, in constant time for a heap of even density. */
#include "heap.h"
#include "support.h"

#include <stdlib.h>

enum { OBJECTS_PER_BUCKET = 4, LOOKAHEAD = 16 };

/* Addresses outside the heap fall into the nearest bucket. The heap has an object. */
static size_t bucket_of(const struct heap *heap, uint64_t address)
{
    uint64_t first = heap->address[heap->root_count], last = heap->address[heap->node_count - 1];
    if (address < first)
        return 0;
    return ((address < last ? address : last) - first) >> heap->bucket_shift;
}

void heap_index(struct heap *heap)
{
    if (!object_count(heap))
        return;
    while (bucket_of(heap, UINT64_MAX) > object_count(heap) / OBJECTS_PER_BUCKET)
        heap->bucket_shift++;
    heap->buckets = new_array(bucket_of(heap, UINT64_MAX) + 2, sizeof *heap->buckets);
    size_t filled = 0;
    for (uint32_t object = heap->root_count; object < heap->node_count; object++)
        while (filled <= bucket_of(heap, heap->address[object]))
            heap->buckets[filled++] = object;
    heap->buckets[filled] = heap->node_count;
}

static uint32_t last_at_or_before(const struct heap *heap, uint64_t address)
{
    size_t bucket = bucket_of(heap, address);
    uint32_t low = heap->buckets[bucket], high = heap->buckets[bucket + 1];
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (heap->address[middle] <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low == heap->root_count ? NONE : low - 1;
}

uint32_t heap_find(const struct heap *heap, uint64_t address)
{
    uint32_t object = heap->buckets ? last_at_or_before(heap, address) : NONE;
    if (object == NONE || heap->address[object] == address)
        return object;
    return address - heap->address[object] < bytes_of(heap, object) ? object : NONE;
}

void heap_find_all(const struct heap *heap, const uint64_t *addresses, uint32_t *objects,
                   uint32_t count)
{
    progress_stage("linking objects", count);
    for (uint32_t i = 0; i < count; i++) {
        if (heap->buckets && count - i > 2 * LOOKAHEAD) {
            __builtin_prefetch(&heap->buckets[bucket_of(heap, addresses[i + 2 * LOOKAHEAD])]);
            const uint32_t *bucket = &heap->buckets[bucket_of(heap, addresses[i + LOOKAHEAD])];
            __builtin_prefetch(&heap->address[bucket[0]]);
            __builtin_prefetch(&heap->address[bucket[1]]);
        }
        objects[i] = heap_find(heap, addresses[i]);
        progress_step(i);
    }
}

static int compare_edges(const void *edge, const void *keyed)
{
    uint32_t a = *(const uint32_t *)edge, b = ((const struct keyed_edge *)keyed)->edge;
    return (a > b) - (a < b);
}

uint32_t heap_key_of(const struct heap *heap, uint32_t edge)
{
    const struct keyed_edge *keyed =
        bsearch(&edge, heap->keyed, heap->keyed_count, sizeof *keyed, compare_edges);
    return keyed->key;
}

const struct thread *heap_thread_of(const struct heap *heap, uint32_t root)
{
    for (uint32_t i = 0; heap->roots[root].thread && i < heap->thread_count; i++)
        if (heap->threads[i].id == heap->roots[root].thread)
            return &heap->threads[i];
    return NULL;
}

static void free_notes(struct heap *heap)
{
    for (uint32_t i = 0; i < heap->site_count; i++)
        free(heap->sites[i].addresses);
    for (uint32_t i = 0; i < heap->thread_count; i++) {
        free(heap->threads[i].name);
        free(heap->threads[i].stack.links);
    }
    free_code(heap->code, heap->code_count);
    free(heap->sites);
    free(heap->samples);
    free(heap->threads);
}

static void free_type(struct type *type)
{
    for (size_t i = 0; i < type->field_count; i++)
        free(type->fields[i].name);
    free(type->fields);
    free(type->name);
}

void heap_free(struct heap *heap)
{
    for (uint32_t i = 0; i < heap->type_count; i++)
        free_type(&heap->types[i]);
    for (uint32_t i = 0; i < heap->root_count; i++)
        free(heap->roots[i].name);
    free_notes(heap);
    void *arrays[] = {heap->types,   heap->shapes, heap->roots,      heap->keyed,
                      heap->address, heap->shape,  heap->first_edge, heap->colour,
                      heap->label,   heap->target, heap->buckets};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        free(arrays[i]);
    *heap = (struct heap){0};
}
