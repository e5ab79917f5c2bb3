/* Opens the windows, and draws the cell that each one picks. */
#include "heap/sampling.h"

#include "os/assert.h"

#include <mayfly.h>

struct sampling sampling;

/* SplitMix64. */
static uint32_t random_below(struct sampler *sampler, uint32_t limit)
{
    if (!sampler->random)
        sampler->random = os_now() ^ (uintptr_t)sampler << 24;
    uint64_t bits = sampler->random += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (uint32_t)((bits >> 32) * limit >> 32);
}

static struct sample_window open_window(struct sampler *sampler, size_t cell_bytes)
{
    size_t period = atomic_load_explicit(&sampling.period, memory_order_relaxed);
    if (!period)
        return (struct sample_window){.cells = 1, .picked = 1};
    uint32_t cells = (uint32_t)MIN(MAX(period / MAX(cell_bytes, 1), 1), UINT32_MAX);
    return (struct sample_window){.cells = cells, .picked = random_below(sampler, cells)};
}

static uint32_t weight_of_next(const struct sample_window *window)
{
    return window->used == window->picked ? window->cells : 0;
}

size_t sampling_shorten_run(struct sampler *sampler, struct sample_window *window,
                            size_t cell_bytes, size_t most_bytes)
{
    if (window->used == window->cells)
        *window = open_window(sampler, cell_bytes);
    if (atomic_load_explicit(&sampling.every_object, memory_order_relaxed))
        return cell_bytes;
    uint32_t end = window->used < window->picked ? window->picked : window->cells;
    return MIN((end - window->used) * cell_bytes, most_bytes);
}

void sampling_count_run(struct sampler *sampler, struct sample_window *window, size_t cells)
{
    ASSERT(cells <= window->cells - window->used);
    sampler->weight = weight_of_next(window);
    sampler->weighed = true;
    window->used += (uint32_t)cells;
}

void *sampling_report(struct sampler *sampler, void *object, size_t bytes, const void *caller)
{
    size_t weight = sampler->weight;
    /* An object that is from no run is the first of a window of its own. */
    if (!sampler->weighed) {
        struct sample_window window = open_window(sampler, bytes);
        weight = weight_of_next(&window);
    }
    sampler->weighed = false;
    if (weight || atomic_load_explicit(&sampling.every_object, memory_order_relaxed))
        atomic_load_explicit(&sampling.observer, memory_order_acquire)(object, bytes, weight,
                                                                       caller);
    mf_keep_alive(object);
    return object;
}
