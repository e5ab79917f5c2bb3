/* What a search may choose, and the state that the processes share. */

/* FIRST and SECOND are sums of these: what each thread may do. Without SECOND there is one. */
#define NEW 1           /* allocate */
#define FIELDS 2        /* load and store the fields of objects that it holds */
#define RANGES 4        /* likewise a slot in a registered range */
#define STACKS 8        /* likewise a slot in the first thread's stack */
#define GLOBALS 16      /* likewise a global */
#define ONCE 32         /* assign the global once, with no barrier, and load it */
#define PINS 64
#define COPIES 128
#define GUESSES 256     /* store bits that only look like a pointer */
#define PARKS 512
#define ASSISTS 1024
#define EXITS 2048
#define RELAXES 4096    /* between cycles, skip the barrier for young slots */
#define REMEMBERS 8192      /* leave a young value white, if the next cycle will look at the slot */
#define WEAK 16384      /* object 1 is a weak reference */
#define MAPS 32768      /* with WEAK: it is an entry of a weak map */
#define FINALIZERS 65536 /* give object 2 a finalizer */
#define FIBERS 131072

#ifdef SECOND
#define THREADS 2
#else
#define THREADS 1
#define SECOND 0
#endif
#define MAY(what) ((t == 0 -> (FIRST) : (SECOND)) & (what))
#define USED(what) (((FIRST) | (SECOND)) & (what))

/* CYCLES is a sum of these: what the pacer may plan. */
#define YOUNG 1
#define FULL 2
#define FULL_ONLY 4
#ifndef CYCLES
#define CYCLES (YOUNG + FULL)
#endif

/* With -DFINE, others may run between any two accesses of a barrier or a marker. Without it, a
 * barrier is one step and its store another, and a marker scans an object in one. */
#ifdef FINE
#define STEPS
#else
#define STEPS atomic
#endif

/* Objects are 1 to OBJECTS, and 0 is NULL. Each has one field, the slot of the same number. The
 * other slots are outside the heap, so their colour is FREE. */
#ifndef OBJECTS
#define OBJECTS 2
#endif
#ifndef CHAINS /* if 1, a field points only to a later object, which makes a search much smaller */
#define CHAINS 0
#endif
#define ALL_OBJECTS (BIT(OBJECTS + 1) - 2)
#define RANGE 4
#define STACK 5
#define GLOBAL 6
#define VALUE 7 /* but this is the second field of a weak map's entry */
#define OWNER(at) (at == VALUE -> 1 : at)
#define IS_WEAK(at) (USED(WEAK) && (at == 1 || at == VALUE))
#define TRACED(object) (IS_WEAK(object) -> 0 : slot[object])

byte colour[8];
byte slot[8];
byte pinned;
byte finalizable;
byte born[2]; /* by parity: the objects whose first cycle has yet to end */

#define SET_OF(object) (BIT(object) & ALL_OBJECTS)
#define PAINTED(colours) ((colour[1] & (colours) -> 2 : 0) | (colour[2] & (colours) -> 4 : 0) | \
                          (colour[3] & (colours) -> 8 : 0))

/* The marking word. */
#define CONDEMNED_IN(word) ((word) & 15)
#define BLACK_IN(word) ((word) >> 4 & 15)
#define CLEAN 256
#define DONE 512
#define IGNORES_NEWBORNS 1024
#define PARITY_OF(colours) (((colours) & ANY_YOUNG) >> 1)
short marking = DONE | BLACK_0 << 4;
#define IS_CONDEMNED(object) (colour[object] & CONDEMNED_IN(marking))

byte grey[2];    /* by parity */
byte remembered[2];   /* likewise; a set of slots, which may include GLOBAL */
short admitted;  /* the word that markers work under, or 0 */
byte in_hand[3]; /* what each marker has taken */

/* The program's threads come first. The last record is the collector's own. */
#define COLLECTOR 2
typedef Thread {
    byte held;   /* the objects in its stack and registers */
    byte peeked; /* one that is in a register, and that a weak read has yet to vouch for */
    byte young = YOUNG_0;
    byte skips = BLACK_0; /* the colours that its barrier lets pass; 0 if that is off */
    bool relaxed;
    byte chunk[2];
    bool shaded_condemned;
    bool busy;
    bool parked;
    bool scanned; /* while parked, in this cycle */
    byte parked_scans;
    bool ended
}
Thread thread[3];

/* A stack, when its thread is not running on it. */
typedef Fiber {
    byte held;
    bool running, listed, all_black;
    byte age /* requests since the one that it is clean for, up to 2 */
}
Fiber fiber[3];

/* Guarded by the cycle lock. A round's message is made of these, and they are fixed until it ends. */
byte young = YOUNG_0;
byte black = BLACK_0;
bool barrier_on = true;
bool is_full;
bool full_only;
bool with_roots;
byte asked; /* the threads that have yet to answer */

byte unswept;
byte swept_colours;
