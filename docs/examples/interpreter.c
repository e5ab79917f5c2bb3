/* A small Lisp that runs on several threads, with NaN-boxed values, closures, interned symbols that
 * can die, and coroutines on stacks of their own. */
#include <mayfly.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

/* ---- Values: a double, or a NaN with a kind in its top 16 bits and an address below ---- */

typedef uintptr_t value;
enum kind { NUMBER, PAIR = 0xfffc, SYMBOL, CLOSURE, COROUTINE };
#define ADDRESS_BITS (((value)1 << 48) - 1)
#define NIL ((value)PAIR << 48)

union number {
    double number;
    value bits;
};
#define NUMBER_OF(v) ((union number){.bits = (v)}.number)
#define FROM_NUMBER(n) ((union number){.number = (n)}.bits)

static void fail(const char *why)
{
    fprintf(stderr, "lisp: %s\n", why);
    exit(EXIT_FAILURE);
}

static void *need(void *object)
{
    if (!object)
        fail("out of memory");
    return object;
}

static enum kind kind_of(value v)
{
    return v >> 48 >= PAIR ? v >> 48 : NUMBER;
}

static value box(enum kind kind, const void *object)
{
    return (value)kind << 48 | (value)object;
}

static void *unbox(value v, enum kind kind)
{
    if (kind_of(v) != kind || v == NIL)
        fail("a value is of the wrong kind");
    return (void *)(v & ADDRESS_BITS);
}

/* A closure is a pair too: its (parameter body), and its environment. */
struct pair {
    value head, tail;
};
MF_TYPE(pair_type, struct pair, head, tail);

static value make_pair(enum kind kind, value head, value tail)
{
    struct pair *pair = need(mf_new(&pair_type));
    mf_store(&pair->head, head);
    mf_store(&pair->tail, tail);
    return box(kind, pair);
}

static struct pair *pair_of(value v)
{
    return unbox(v, PAIR);
}

static value item(value list, int index)
{
    return index ? item(pair_of(list)->tail, index - 1) : pair_of(list)->head;
}

/* ---- Symbols: strings in an open-addressed table of weak references, a word each ---- */

static struct {
    pthread_mutex_t lock;
    struct mf_weak *slots;
    size_t room, used; /* a slot stays used when its symbol dies */
} symbols = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The symbol of that name, which is `fresh` if there was none. */
static char *find_or_add(char *fresh)
{
    size_t at = 0;
    for (const char *c = fresh; *c; c++)
        at = (at ^ (size_t)*c) * 0x100000001b3;
    size_t mask = symbols.room - 1;
    for (at &= mask; !mf_weak_is_unset(&symbols.slots[at]); at = (at + 1) & mask) {
        char *name = mf_weak_get(&symbols.slots[at]);
        if (name && strcmp(name, fresh) == 0)
            return name;
    }
    mf_weak_set(&symbols.slots[at], fresh);
    symbols.used++;
    return fresh;
}

static void rebuild_symbols(void)
{
    struct mf_weak *old = symbols.slots;
    size_t old_room = symbols.room, live = 0;
    for (size_t i = 0; i < old_room; i++)
        live += mf_weak_get(&old[i]) != NULL;
    symbols.room = 64;
    while (symbols.room < 4 * live)
        symbols.room *= 2;
    symbols.used = 0;
    mf_store(&symbols.slots, need(mf_weak_array_new(symbols.room)));
    for (size_t i = 0; i < old_room; i++) {
        char *name = mf_weak_get(&old[i]);
        if (name)
            find_or_add(name);
    }
}

static value intern(const char *text, size_t length)
{
    char *name = memcpy(need(mf_alloc_data(length + 1)), text, length);
    pthread_mutex_lock(&symbols.lock);
    if (2 * symbols.used >= symbols.room)
        rebuild_symbols();
    name = find_or_add(name);
    pthread_mutex_unlock(&symbols.lock);
    return box(SYMBOL, name);
}

static value parse(const char **text);

static value parse_rest(const char **text)
{
    *text += strspn(*text, " ");
    if (**text == ')')
        return ++*text, NIL;
    value head = parse(text);
    return make_pair(PAIR, head, parse_rest(text));
}

static value parse(const char **text)
{
    const char *start = *text += strspn(*text, " ");
    if (*start == '(')
        return ++*text, parse_rest(text);
    size_t length = strcspn(start, " ()");
    if (!length)
        fail("unbalanced parentheses");
    *text += length;
    return *start >= '0' && *start <= '9' ? FROM_NUMBER(strtod(start, NULL))
                                          : intern(start, length);
}

/* ---- Coroutines ---- */

enum { STACK_BYTES = 64 * 1024 };

struct fiber {
    value function, yielded;
    bool finished;
    char *stack;
    ucontext_t context, resumer;
};
MF_TYPE(fiber_type, struct fiber, function, yielded, stack);

/* A suspended stack is a root, and leads to its fiber. So the program holds this handle instead,
 * whose finalizer lets go of the stack of a coroutine that was left unfinished. */
struct coroutine {
    struct fiber *fiber;
};
MF_TYPE(coroutine_type, struct coroutine, fiber);

static _Thread_local struct fiber *running;

static value apply(value function, value argument);

static void run_fiber(void)
{
    apply(running->function, NIL);
    mf_store(&running->yielded, NIL);
    running->finished = true;
}

static void drop_stack(void *object, void *unused)
{
    (void)unused;
    const struct coroutine *coroutine = object;
    mf_remove_stack(coroutine->fiber->stack);
}

static value make_coroutine(value function)
{
    struct coroutine *coroutine = need(mf_new(&coroutine_type));
    struct fiber *fiber = mf_store(&coroutine->fiber, need(mf_new(&fiber_type)));
    mf_store(&fiber->function, function);
    mf_store(&fiber->stack, need(mf_alloc_raw(STACK_BYTES)));
    getcontext(&fiber->context);
    fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = STACK_BYTES};
    fiber->context.uc_link = &fiber->resumer;
    makecontext(&fiber->context, run_fiber, 0);
    if (mf_on_finalize(coroutine, drop_stack, NULL) != 0)
        fail("out of memory");
    return box(COROUTINE, coroutine);
}

static value resume(const struct coroutine *coroutine)
{
    struct fiber *fiber = coroutine->fiber, *outer = running;
    running = fiber;
    if (!fiber->finished)
        swapcontext(&fiber->resumer, &fiber->context);
    running = outer;
    mf_keep_alive(coroutine); /* or it could be finalized while it runs */
    return fiber->yielded;
}

static value yield(value v)
{
    if (!running)
        fail("yield outside a coroutine");
    mf_store(&running->yielded, v);
    swapcontext(&running->context, &running->resumer);
    return v;
}

/* ---- Evaluation. An environment is a list of (symbol . value). ---- */

enum { IF, FN, LET, ADD, LESS, SAME, NAME, SPAWN, RESUME, YIELD, KEYWORDS };
static value keywords[KEYWORDS];

static value extend(value env, value symbol, value v)
{
    return make_pair(PAIR, make_pair(PAIR, symbol, v), env);
}

static value look_up(value env, value symbol)
{
    for (; env != NIL; env = pair_of(env)->tail)
        if (item(item(env, 0), 0) == symbol)
            return pair_of(item(env, 0))->tail;
    fail("a symbol is unbound");
    return NIL;
}

static value operate(int keyword, value a, value b)
{
    char name[32];
    switch (keyword) {
    case ADD:
        return FROM_NUMBER(NUMBER_OF(a) + NUMBER_OF(b));
    case LESS:
        return NUMBER_OF(a) < NUMBER_OF(b) ? a : NIL;
    case SAME:
        return a == b ? a : NIL;
    case NAME:
        return intern(name, (size_t)snprintf(name, sizeof name, "n%g", NUMBER_OF(a)));
    case SPAWN:
        return make_coroutine(a);
    case RESUME:
        return resume(unbox(a, COROUTINE));
    default:
        return yield(a);
    }
}

/* A call in tail position goes round the loop. */
static value eval(value form, value env)
{
    while (kind_of(form) == PAIR && form != NIL) {
        int keyword = 0;
        while (keyword < KEYWORDS && keywords[keyword] != item(form, 0))
            keyword++;
        if (keyword == IF) {
            form = item(form, eval(item(form, 1), env) != NIL ? 2 : 3);
        } else if (keyword == FN) {
            return make_pair(CLOSURE, pair_of(form)->tail, env);
        } else if (keyword == LET) {
            env = extend(env, item(form, 1), NIL);
            value v = eval(item(form, 2), env);
            mf_store(&pair_of(item(env, 0))->tail, v);
            form = item(form, 3);
        } else if (keyword < KEYWORDS) {
            value first = eval(item(form, 1), env);
            return operate(keyword, first, keyword <= SAME ? eval(item(form, 2), env) : NIL);
        } else {
            const struct pair *closure = unbox(eval(item(form, 0), env), CLOSURE);
            env = extend(closure->tail, item(closure->head, 0), eval(item(form, 1), env));
            form = item(closure->head, 1);
        }
    }
    return kind_of(form) == SYMBOL ? look_up(env, form) : form;
}

static value apply(value function, value argument)
{
    const struct pair *closure = unbox(function, CLOSURE);
    return eval(item(closure->head, 1), extend(closure->tail, item(closure->head, 0), argument));
}

/* 100 times: makes an endless counter, sums its first 200 numbers if their names intern alike, and
 * drops it. */
static const char program[] =
    "(let count (fn n (count (+ (yield n) 1)))"
    " (let counter (fn unused (spawn (fn unused (count 0))))"
    " (let sum (fn c (fn total (let n (resume c)"
    "   (if (< n 200) ((sum c) (+ total (if (same (name (+ total n)) (name (+ n total))) n 0)))"
    "    total))))"
    " (let repeat (fn i (fn total (if (< i 100) ((repeat (+ i 1)) ((sum (counter 0)) total)) "
    "total)))"
    " ((repeat 0) 0)))))";

enum { THREADS = 4 };

static void *run_program(void *result)
{
    const char *text = program;
    *(double *)result = NUMBER_OF(eval(parse(&text), NIL));
    return NULL;
}

int main(void)
{
    if (mf_init(&(struct mf_options){.pointer_mask = ADDRESS_BITS}) != 0)
        return EXIT_FAILURE;
    const char *names = "if fn let + < same name spawn resume yield";
    for (int i = 0; i < KEYWORDS; i++)
        mf_store(&keywords[i], parse(&names));

    pthread_t threads[THREADS];
    double results[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, run_program, &results[i]);
    int wrong = 0;
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        printf("thread %d: %.0f\n", i, results[i]);
        wrong += results[i] != 100 * 199 * 100;
    }
    return wrong != 0;
}
