/* Keeps the phase and the observer. */
#include "collector/phase.h"

#include "os/cpu.h"

#include <stdatomic.h>

static struct {
    _Alignas(CACHE_LINE) _Atomic enum phase phase;
    void (*observer)(enum cycle_point); /* fixed by the time that the collector has started */
} cycle;

void cycle_set_phase(enum phase phase)
{
    atomic_store_explicit(&cycle.phase, phase, memory_order_relaxed);
}

enum phase cycle_phase(void)
{
    return atomic_load_explicit(&cycle.phase, memory_order_relaxed);
}

void cycle_observe(void (*observer)(enum cycle_point point))
{
    cycle.observer = observer;
}

void cycle_tell_observer(enum cycle_point point)
{
    if (cycle.observer)
        cycle.observer(point);
}
