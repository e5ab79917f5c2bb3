/* Turns the collector's events into the timeline's spans and counters, and decides when to flush:
 * after each cycle, and after any phase that was not brief. So a crash loses little, a small cycle
 * costs few writes, and an idle process needs no timer. */
#include "collector/timeline.h"

#include "heap/allocator.h"

/* Guarded by the cycle lock. */
static struct {
    enum phase phase;
    uint64_t phase_began, cycle_began, sweep_began, flushed;
} now_in;

void timeline_delay(enum delay kind, uint64_t start, uint64_t end)
{
    static const char *const names[] = {
        [DELAY_HANDSHAKE] = "handshake", [DELAY_ASSIST] = "assist", [DELAY_WAIT] = "wait"};
    timeline_file_thread_span(names[kind], start, end);
    if (cycle_phase() == PHASE_IDLE)
        timeline_file_flush();
}

static void change_phase(enum phase phase, uint64_t now)
{
    static const char *const names[] = {[PHASE_DISARM] = "barrier off",
                                        [PHASE_DROP] = "drop grey set",
                                        [PHASE_ARM] = "barrier on",
                                        [PHASE_FLIP] = "flip",
                                        [PHASE_ROOTS] = "roots",
                                        [PHASE_MARK] = "mark",
                                        [PHASE_RESCAN] = "rescan",
                                        [PHASE_GLOBALS] = "globals",
                                        [PHASE_STOP] = "stop",
                                        [PHASE_WRITTEN] = "written pages",
                                        [PHASE_CLEAR] = "clear and resurrect",
                                        [PHASE_SWEEP] = "sweep"};
    if (now_in.phase != PHASE_IDLE)
        timeline_file_cycle_span(names[now_in.phase], NULL, now_in.phase_began, now);
    now_in.phase = phase;
    now_in.phase_began = now;
}

void timeline_phase(enum phase phase)
{
    uint64_t now = os_now();
    if (now_in.phase == PHASE_IDLE)
        now_in.cycle_began = now - 1; /* so that viewers put it above its first phase */
    if (phase == PHASE_SWEEP) {
        now_in.sweep_began = now;
        timeline_file_counter("heap bytes", now, allocator_used_bytes());
    }
    change_phase(phase, now);
    if (phase == PHASE_IDLE || now - now_in.flushed > MILLISECOND) {
        now_in.flushed = now;
        timeline_file_flush();
    }
}

void timeline_cycle(const struct cycle_report *report, const char *trigger, size_t goal)
{
    uint64_t now = os_now();
    change_phase(PHASE_IDLE, now);
    timeline_file_cycle_span(report->full ? "full cycle" : "young cycle", trigger,
                             now_in.cycle_began, now);
    timeline_file_counter("grey objects", now_in.cycle_began, report->shaded);
    timeline_file_counter("grey objects", now_in.sweep_began, 0);
    timeline_file_counter("heap bytes", now, report->used);
    timeline_file_counter("goal bytes", now, goal);
}
