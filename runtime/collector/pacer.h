/* The pacer decides when the next cycle starts, whether it is young or full, and how much its
 * assists must do. It is arithmetic only: it reads no clock and no global. */
#ifndef MAYFLY_COLLECTOR_PACER_H
#define MAYFLY_COLLECTOR_PACER_H

#include "collector/goal.h"

struct pacer_settings {
    size_t capacity;       /* the most bytes that objects can take */
    size_t grey_threshold; /* 0 to follow the nursery */
    unsigned growth;       /* in percent of live data; 0 to follow the cost of marking */
    bool keep_barrier;     /* never give young cycles up */
    bool may_remember_slots;
    bool plain_stores;
    size_t period; /* unless 0, the most bytes between cycles, of which many are full */
};

/* What a finished cycle measured. Work is in the marker's units. */
struct cycle_report {
    bool full;
    size_t used;             /* at its end */
    size_t live;             /* found by a full cycle */
    size_t lingering;        /* the part of that which is known to be garbage */
    size_t young_bytes;      /* allocated under the colour that it condemned */
    size_t freed;            /* by its sweep */
    size_t allocated_during; /* from its start to its end */
    size_t shaded;           /* young objects that the barrier shaded for it */
    size_t root_bytes;       /* the cost of its handshakes and root scans, as bytes scanned */
    size_t old_root_bytes;   /* of further roots, which only a full cycle reads */
    uint64_t work, assist_work;
    double time_share;        /* its length, over the time since the cycle before it ended */
    unsigned running;         /* the program's threads that had a core */
    bool spare_core, crowded; /* they left a core idle; or more threads wanted one */
    size_t newborn;           /* allocated since the young colour changed */
    size_t least_goal;        /* that the program has asked for */

    /* Under plain stores. */
    uint64_t rescan_work;  /* the part of `work` that went into written pages */
    uint64_t stopped_work; /* and the part that was done in stops */
    size_t written_pages, faults;
    unsigned stops;
    uint64_t longest_stop; /* in nanoseconds */
};

/* Outside the first of these every cycle is full, and the barrier is off between them. */
enum mode {
    MODE_GENERATIONAL,
    MODE_FULL_ONLY, /* young cycles have cost more than they saved */
    MODE_LAST_FULL, /* they are tried again after this cycle, which must prepare (rule 8) */
};

/* A copy brings its padding from a stack into a global, which is a root. So the small fields share
 * a word, and leave too little padding for a stale pointer. */
struct plan {
    bool full;
    bool remembers_slots; /* the barrier may remember a slot and leave a young value white */
    bool has_head_start;  /* workers have an idle core, so assists owe nothing at first */
    bool one_stop;        /* under plain stores: all of the marking is done in the first stop */
    enum mode mode;
    size_t start_after;    /* bytes from now */
    size_t grey_threshold; /* or this many shaded objects; SIZE_MAX if none */
    size_t runway;         /* the bytes within which it should end */
    size_t slack;          /* and how far past that threads may run before they wait */
    uint64_t work;         /* expected */
};

struct pacer {
    struct pacer_settings settings;
    struct goal goal;
    size_t nursery, full_runway;
    enum mode mode;
    bool remembers_slots;

    /* As last reported. */
    size_t least_goal, old_root_bytes;
    unsigned running;
    bool spare_core, crowded;

    uint64_t live_work;  /* of the last full cycle */
    uint64_t old_work;   /* that, and what young cycles have marked since */
    uint64_t young_work; /* of the last young cycle */
    uint64_t waste;      /* since the last full cycle; see is_wasting_rescans */
    size_t root_bytes;   /* lately */
    double young_cost;   /* likewise */
    double time_share;   /* likewise, of young cycles */
    double kept_share;   /* of promoted_work, that the last full cycle had to do again */

    unsigned young_cycles;            /* since the last full one */
    unsigned poor_cycles;             /* young ones in a row that cost more than full ones would */
    unsigned fulls_to_retry, backoff; /* until young cycles are tried: now, and the next time */
    unsigned futile_cycles, one_stop_cycles; /* see learn_from_stops */
    uint64_t most_work_in_stop;              /* likewise */
};

struct plan pacer_start(struct pacer *pacer, struct pacer_settings settings);
struct plan pacer_plan(struct pacer *pacer, const struct cycle_report *report);
struct plan pacer_set_capacity(struct pacer *pacer, size_t capacity, size_t used);
/* For a full cycle that someone asked for, in place of the planned one. */
struct plan pacer_plan_full(const struct pacer *pacer, size_t used);

/* The work by which marking is behind its plan, `allocated` bytes into the cycle. */
uint64_t pacer_debt(const struct plan *plan, size_t allocated, uint64_t work_done);

/* Whether a full cycle left so little free that going on would be thrashing. */
bool pacer_is_exhausted(size_t capacity, size_t live);

#endif
