/* Chooses the spans that a thread claims its cells from, and keeps its runs. */
#include "heap/allocator.h"

#include "heap/claim.h"
#include "heap/faults.h"
#include "heap/freed.h"
#include "heap/sweep.h"
#include "heap/trim.h"
#include "heap/written.h"
#include "os/memory.h"

#include <string.h>

enum {
    LONGEST_RUN = 16 * 1024, /* zeroed at once, and still in the first-level cache when used */
    /* A thread gets a block of its own once it has lately used this much of the class. */
    EARNING_BYTES = 2048,
    LARGEST_BATCH = 512 * 1024, /* of holes that a thread takes at once */
    CELLS_WITHOUT_TABLE = 128,
    SPARE_TABLES = 64,
    LARGEST_CREDIT = 4 * 1024 * 1024,
};

/* What the slow paths keep beside each run. */
struct run_notes {
    uint32_t span;
    uint16_t next;
    bool listed;
    uint32_t bytes_now, bytes_before; /* claimed under this young colour, and under the last */
    struct sample_window window;
};

struct run_table {
    struct mf_run_ runs[RUNS];
    struct run_notes notes[RUNS];
    uint32_t left_active; /* the last owner's list */
};

/* Left by threads that have ended, with all runs retired. Where a thread is started for each job,
 * the next one is spared the mapping, and gets runs at once for the classes that such jobs use. */
static struct run_table *_Atomic spare_tables[SPARE_TABLES];

/* Read-only, so that it is not scanned with the globals. */
__attribute__((section(".rodata.mayfly"))) const struct mf_run_ allocator_no_runs[RUNS] = {{0}};

static struct {
    _Alignas(CACHE_LINE) _Atomic uint64_t bytes;
} total;

static struct block *take_spans(struct allocator *allocator, struct cell_class *class, size_t bytes)
{
    /* One of very many types, and seldom used. */
    faults_spare_memory(class->layout->shared && !bytes);
    return spans_take(class, allocator->young, MIN(bytes, LARGEST_BATCH));
}

ALWAYS_INLINE struct claim claim_own(struct block *span, size_t most_bytes, unsigned young)
{
    if (likely(!is_trimmed(span)))
        return claim_cells(span, most_bytes, young);
    heap_lock();
    struct claim claim = trim_claim_cells(span, most_bytes, young);
    heap_unlock();
    return claim;
}

/* Locks a list of spans to share, and sets `*shard` to its shard. That is the thread's own if it
 * can afford one for the class. Otherwise all shards use the same, which the class decides. */
static uint32_t *lock_open_list(const struct cell_class *class, unsigned young, unsigned *shard)
{
    if (atomic_load_explicit(&class->run, memory_order_relaxed)) {
        shard_lock(*shard = os_shard());
        uint32_t *list = spans_open_list(class, *shard, young, false);
        if (list)
            return list;
        shard_unlock(*shard);
    }
    shard_lock(*shard = class->number % os_shards());
    return spans_open_list(class, *shard, young, true);
}

/* First adds `more` to the list, unless it is NULL. */
static struct claim claim_from_open_list(const struct cell_class *class, unsigned young,
                                         struct block *more)
{
    unsigned shard;
    uint32_t *list = lock_open_list(class, young, &shard);
    if (more) {
        more->next = *list;
        *list = more->first;
    }
    struct claim claim = {0};
    while (*list && !(claim = claim_own(&heap.blocks[*list], 0, young)).bytes)
        *list = heap.blocks[*list].next;
    shard_unlock(shard);
    return claim;
}

static void count_towards_run(struct cell_class *class, size_t bytes)
{
    size_t before = atomic_fetch_add_explicit(&class->shared_bytes, bytes, memory_order_relaxed);
    if (before < EARNING_BYTES && before + bytes >= EARNING_BYTES)
        layout_assign_run(class);
}

static struct claim claim_shared_cell(struct allocator *allocator, struct cell_class *class)
{
    struct claim claim;
    for (struct block *more = NULL;
         !(claim = claim_from_open_list(class, allocator->young, more)).bytes &&
         (more = take_spans(allocator, class, 0));)
        continue;
    allocator->unbilled += claim.bytes;
    if (!atomic_load_explicit(&class->run, memory_order_relaxed))
        count_towards_run(class, claim.bytes);
    return claim;
}

/* Returns the first cell of a new run from the run's span, or moves on to its next span and returns
 * NULL. */
ALWAYS_INLINE void *start_run(struct allocator *allocator, size_t index)
{
    struct mf_run_ *run = &allocator->table->runs[index];
    struct run_notes *notes = &allocator->table->notes[index];
    struct block *span = &heap.blocks[notes->span];
    written_expect((struct extent){span->first, span->blocks});
    size_t most_bytes = MIN(notes->bytes_now + notes->bytes_before, LONGEST_RUN);
    bool sampled = sampling_is_on();
    if (sampled)
        most_bytes = sampling_shorten_run(&allocator->sampler, &notes->window, span->class->bytes,
                                          most_bytes);
    struct claim claim = claim_own(span, most_bytes, allocator->young);
    if (!claim.bytes) {
        notes->span = span->next;
        return NULL;
    }
    if (sampled)
        sampling_count_run(&allocator->sampler, &notes->window, claim.bytes / span->class->bytes);
    allocator->unbilled += claim.bytes;
    notes->bytes_now = (uint32_t)MIN(notes->bytes_now + claim.bytes, UINT32_MAX / 2);
    run->cursor = (uintptr_t)claim.start;
    run->limit = claim.chained ? 0 : (uintptr_t)claim.end;
    run->chain_limit = (uintptr_t)claim.end;
    void *cell = NULL;
    mf_bump_(index * sizeof *run, (size_t)span->granules * GRANULE, &cell);
    return cell;
}

static void *next_run(struct allocator *allocator, size_t index)
{
    void *cell = NULL;
    while (!cell && allocator->table->notes[index].span)
        cell = start_run(allocator, index);
    return cell;
}

static struct run_table *take_table(void)
{
    struct run_table *table = NULL;
    for (size_t i = 0; !table && i < SPARE_TABLES; i++)
        if (atomic_load_explicit(&spare_tables[i], memory_order_relaxed))
            table = atomic_exchange_explicit(&spare_tables[i], NULL, memory_order_acq_rel);
    return table ? table : os_map(sizeof *table);
}

static void leave_table(struct run_table *table)
{
    for (size_t i = 0; table && i < SPARE_TABLES; i++)
        if (!atomic_load_explicit(&spare_tables[i], memory_order_relaxed))
            table = atomic_exchange_explicit(&spare_tables[i], table, memory_order_acq_rel);
    os_unmap(table, sizeof *table);
}

/* The index of the thread's run for the class, entered in its list; 0 if it cannot have one. */
static uint32_t list_run(struct allocator *allocator, const struct cell_class *class)
{
    uint32_t index = atomic_load_explicit(&class->run, memory_order_relaxed);
    if (!index || allocator->closed)
        return 0;
    if (!allocator->table) {
        /* A thread that allocates next to nothing is spared the table. */
        if (allocator->cells_taken < CELLS_WITHOUT_TABLE)
            return 0;
        allocator->table = take_table();
        if (!allocator->table)
            return 0;
        allocator->active = allocator->table->left_active;
        mf_this_thread_.runs = allocator->table->runs;
    }
    struct run_notes *notes = &allocator->table->notes[index];
    if (!notes->listed) {
        notes->listed = true;
        notes->next = (uint16_t)allocator->active;
        allocator->active = index;
    }
    return index;
}

/* The run has nothing left, and no span. */
static NOINLINE void *refill_from_new_span(struct allocator *allocator, struct cell_class *class)
{
    uint32_t index = list_run(allocator, class);
    struct run_notes *notes = index ? &allocator->table->notes[index] : NULL;
    size_t earning = MAX(EARNING_BYTES, (class->span_blocks - 1) * BLOCK_BYTES / 2) + class->bytes;
    /* With the limit in sight, the rest of a span that a thread seldom uses will be missed. */
    if (pages_taken_bytes() > pages_capacity() / 8)
        earning = 2 * class->span_blocks * BLOCK_BYTES;
    if (notes && notes->bytes_now + notes->bytes_before >= earning) {
        size_t batch = (notes->bytes_now + notes->bytes_before) / 8;
        for (struct block *span; (span = take_spans(allocator, class, batch));) {
            notes->span = span->first;
            void *cell = next_run(allocator, index);
            if (cell)
                return cell;
        }
    }
    struct claim claim = claim_shared_cell(allocator, class);
    if (claim.bytes && !class->layout->raw)
        memset(claim.start, 0, claim.bytes);
    allocator->cells_taken++;
    if (notes)
        notes->bytes_now += (uint32_t)claim.bytes;
    return claim.start;
}

void *allocator_refill(struct allocator *allocator, struct cell_class *class)
{
    uint32_t index = atomic_load_explicit(&class->run, memory_order_relaxed);
    void *cell = likely(allocator->table) ? next_run(allocator, index) : NULL;
    return likely(cell) ? cell : refill_from_new_span(allocator, class);
}

/* Cells from `address` on, in the run's span, count as not handed out. */
static void move_frontier(const struct run_notes *notes, uintptr_t address)
{
    struct block *span = &heap.blocks[notes->span];
    size_t granule = (address - (uintptr_t)heap.base - span_offset(span)) / GRANULE;
    atomic_store_explicit(&span->frontier, (uint32_t)granule, memory_order_relaxed);
}

static void retire_run(struct mf_run_ *run, struct run_notes *notes, bool interrupted)
{
    if (notes->span) {
        size_t unused = run->chain_limit - run->cursor;
        size_t in_flight = interrupted && unused ? heap.blocks[notes->span].class->bytes : 0;
        move_frontier(notes, run->cursor + in_flight);
        notes->bytes_now -= (uint32_t)MIN(unused, notes->bytes_now);
    }
    run->limit = run->chain_limit = 0;
    notes->span = 0;
    notes->window = (struct sample_window){0};
    notes->bytes_before = notes->bytes_now;
    notes->bytes_now = 0;
}

static void limit_credit(struct allocator *allocator, size_t most)
{
    if (allocator->credit <= most)
        return;
    allocator_bill(allocator);
    sweep_count_freed(allocator->credit - most);
    allocator->credit = most;
}

void allocator_credit(struct allocator *allocator, size_t bytes)
{
    allocator->credit += bytes;
    limit_credit(allocator, allocator->freed ? LARGEST_CREDIT : 0);
}

size_t allocator_spend_credit(struct allocator *allocator, size_t bytes)
{
    size_t spent = MIN(allocator->credit, bytes);
    allocator->credit -= spent;
    if (spent)
        allocator->freed->turnover.reused += spent;
    return bytes - spent;
}

void allocator_retire(struct allocator *allocator, bool interrupted)
{
    uint32_t still_active = 0;
    for (uint32_t index = allocator->active, next; index; index = next) {
        struct run_notes *notes = &allocator->table->notes[index];
        next = notes->next;
        retire_run(&allocator->table->runs[index], notes, interrupted);
        notes->listed = notes->bytes_before;
        if (notes->listed) {
            notes->next = (uint16_t)still_active;
            still_active = index;
        }
    }
    allocator->active = still_active;
    if (allocator->freed)
        allocator->freed->is_open = false;
    limit_credit(allocator, 0);
    allocator_bill(allocator);
}

void allocator_close(struct allocator *allocator)
{
    if (allocator->freed)
        freed_close(allocator->freed);
    allocator->freed = NULL;
    allocator_retire(allocator, false);
    mf_this_thread_.runs = (struct mf_run_ *)allocator_no_runs;
    if (allocator->table)
        allocator->table->left_active = allocator->active;
    leave_table(allocator->table);
    *allocator = (struct allocator){.young = allocator->young, .closed = true};
}

void allocator_hide_unused(const struct allocator *allocator, bool hide)
{
    const struct run_table *table = allocator->table;
    for (uint32_t index = allocator->active; index; index = table->notes[index].next) {
        const struct mf_run_ *run = &table->runs[index];
        if (table->notes[index].span)
            move_frontier(&table->notes[index], hide ? run->cursor : run->chain_limit);
    }
}

size_t allocator_bill(struct allocator *allocator)
{
    size_t bytes = allocator->unbilled;
    allocator->unbilled = 0;
    if (bytes)
        atomic_fetch_add_explicit(&total.bytes, bytes, memory_order_relaxed);
    return bytes;
}

uint64_t allocator_total(void)
{
    return atomic_load_explicit(&total.bytes, memory_order_relaxed);
}

size_t allocator_used_bytes(void)
{
    /* In this order, what was freed is also in the total. */
    uint64_t freed = sweep_freed_bytes();
    return allocator_total() - freed;
}
