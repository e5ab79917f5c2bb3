/* A bytecode interpreter that boxes every value, and keeps its stack and variables in a frame on
 * the heap. With explicit frees it counts references. An operation calls a script that builds a
 * list and sums it; one result in 16 replaces an older one in a table. */
#include "programs.h"

enum { CALLS = 250000, KEPT_RESULTS = 16000, KEEP_EVERY = 16, FRAME_SLOTS = 16 };

/* The head of every box. The empty list is NULL. */
struct value {
    uint32_t is_pair, references;
};

struct number {
    struct value head;
    int64_t integer;
};

struct pair {
    struct value head;
    struct value *first, *rest;
};
TYPE(pair_type, struct pair, first, rest);

enum opcode { PUSH, NIL, GET, SET, ADD, MUL, MOD, LESS, CONS, FIRST, REST, JUMP, UNLESS, RETURN };
enum variable { X, I, LIST, SUM, VARIABLES };

/* clang-format off */
static const struct instruction {
    enum opcode opcode;
    int operand;
} script[] = {
    /*  0: list = nil; i = 0 */
    {NIL, 0}, {SET, LIST}, {PUSH, 0}, {SET, I},
    /*  4: while i < 32 */
    {GET, I}, {PUSH, 32}, {LESS, 0}, {UNLESS, 25},
    /*  8:     x = (x * 75 + i) % 65537 */
    {GET, X}, {PUSH, 75}, {MUL, 0}, {GET, I}, {ADD, 0}, {PUSH, 65537}, {MOD, 0}, {SET, X},
    /* 16:     list = cons(x, list); i = i + 1 */
    {GET, X}, {GET, LIST}, {CONS, 0}, {SET, LIST}, {GET, I}, {PUSH, 1}, {ADD, 0}, {SET, I},
    {JUMP, 4},
    /* 25: sum = 0; i = list */
    {PUSH, 0}, {SET, SUM}, {GET, LIST}, {SET, I},
    /* 29: while i */
    {GET, I}, {UNLESS, 40},
    /* 31:     sum = sum + first(i); i = rest(i) */
    {GET, SUM}, {GET, I}, {FIRST, 0}, {ADD, 0}, {SET, SUM}, {GET, I}, {REST, 0}, {SET, I},
    {JUMP, 29},
    /* 40: return cons(sum, list) */
    {GET, SUM}, {GET, LIST}, {CONS, 0}, {RETURN, 0},
};
/* clang-format on */

/* NOLINTBEGIN(clang-analyzer-core.*): the analyser tries scripts other than this one. */
static struct pair *as_pair(struct value *value)
{
    return (struct pair *)value;
}

static int64_t integer_of(const struct value *value)
{
    return ((const struct number *)value)->integer;
}

static struct value *retain(struct value *value)
{
    if (PEER_FREES && value)
        value->references++;
    return value;
}

static void destroy(struct value *value);

static inline void release(struct value *value)
{
    if (PEER_FREES && value && --value->references == 0)
        destroy(value);
}

static void destroy(struct value *value)
{
    if (value->is_pair) {
        release(as_pair(value)->first);
        release(as_pair(value)->rest);
    }
    FREE(value);
}

static struct value *box(int64_t integer)
{
    struct number *number = NEW_DATA(sizeof *number);
    *number = (struct number){{false, 1}, integer};
    return &number->head;
}

/* Takes over the caller's references, as `assign` does. */
static struct value *cons(struct value *first, struct value *rest)
{
    struct pair *pair = NEW(pair_type);
    pair->head = (struct value){true, 1};
    STORE(&pair->first, first);
    STORE(&pair->rest, rest);
    return &pair->head;
}

static inline void assign(struct value **slot, struct value *value)
{
    struct value *old = *slot;
    STORE(slot, value);
    release(old);
}

/* Replaces the two operands below `top` with `result`. */
static inline struct value **reduce(struct value **top, int64_t result)
{
    release(top[-1]);
    assign(&top[-2], box(result));
    return top - 1;
}

static bool test_and_release(struct value *value)
{
    bool truth = value && (value->is_pair || integer_of(value));
    release(value);
    return truth;
}

static struct value *execute(struct value **frame)
{
    struct value **top = frame + VARIABLES;
    for (const struct instruction *next = script;;) {
        struct instruction now = *next++;
        /* clang-format off */
        switch (now.opcode) {
        case PUSH:   STORE(top++, box(now.operand)); break;
        case NIL:    STORE(top++, NULL); break;
        case GET:    STORE(top++, retain(frame[now.operand])); break;
        case SET:    assign(&frame[now.operand], *--top); break;
        case ADD:    top = reduce(top, integer_of(top[-2]) + integer_of(top[-1])); break;
        case MUL:    top = reduce(top, integer_of(top[-2]) * integer_of(top[-1])); break;
        case MOD:    top = reduce(top, integer_of(top[-2]) % integer_of(top[-1])); break;
        case LESS:   top = reduce(top, integer_of(top[-2]) < integer_of(top[-1])); break;
        case CONS:   top--; STORE(&top[-1], cons(top[-1], top[0])); break;
        case FIRST:  assign(&top[-1], retain(as_pair(top[-1])->first)); break;
        case REST:   assign(&top[-1], retain(as_pair(top[-1])->rest)); break;
        case JUMP:   next = script + now.operand; break;
        case UNLESS: if (!test_and_release(*--top)) next = script + now.operand; break;
        case RETURN: return top[-1];
        }
        /* clang-format on */
    }
}

/* NOLINTEND(clang-analyzer-core.*) */

static struct value *call_script(struct thread *thread, struct value **frame)
{
    assign(&frame[X], box((int64_t)random_below(thread, 65537)));
    struct value *result = execute(frame);
    check(thread, (uint64_t)integer_of(as_pair(result)->first));
    return result;
}

void run_interpreter(struct thread *thread)
{
    size_t kept = live_share(thread, KEPT_RESULTS), calls = work_share(thread, CALLS);
    struct value **frame = NEW_POINTERS(FRAME_SLOTS), **table = NEW_POINTERS(kept);
    for (size_t i = 0; i < kept; i++)
        assign(&table[i], call_script(thread, frame));
    start_timing(thread);
    for (size_t i = 0; i < calls; i++) {
        struct value *result = call_script(thread, frame);
        if (i % KEEP_EVERY == 0)
            assign(&table[random_below(thread, kept)], result);
        else
            release(result);
        end_step(thread);
    }
    stop_timing(thread);
    for (size_t i = 0; i < kept; i++)
        for (struct value *list = table[i]; list; list = as_pair(list)->rest)
            check(thread, (uint64_t)integer_of(as_pair(list)->first));
    FREE(table);
    FREE(frame);
}
