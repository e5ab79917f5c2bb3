/* The reader, the printer and the evaluator. */
#include "untidy.h"

#include <ctype.h>

struct frame {
    struct frame *up;
    Vec vars;
};
struct binding {
    struct symbol *name;
    Value value;
};
struct closure {
    Value params, body;
    uintptr_t env; /* its low bit says whether this is a macro */
};
struct escape {
    struct escape *outer;
    Value thrown;
    jmp_buf jump;
};

Value nil;
static Table *symbols;
static struct escape *handlers;

Value cons(Value a, Value b)
{
    Value v;
    struct pair p;
    p.car = a, p.cdr = b;
    v.tag = PAIR;
    *(v.u.pair = GC_NEW(struct pair)) = p;
    return v;
}

Value intern(const char *name)
{
    Value v = {SYM, {0}};
    long *slot;
    if (!symbols)
        symbols = GC_MALLOC_UNCOLLECTABLE(sizeof *symbols);
    if (!*(slot = table_slot(symbols, name, 1))) {
        struct symbol *s = GC_MALLOC(sizeof *s + strlen(name));
        memcpy((char *)s + __builtin_offsetof(struct symbol, name), name, strlen(name) + 1);
        *slot = (long)s;
    }
    v.u.i = *slot;
    return v;
}

void die(const char *what, Value v)
{
    if (!handlers) {
        Str s = str_new("");
        print(s, v);
        fprintf(stderr, "%s: %s\n", what, s->ptr);
        exit(1);
    }
    handlers->thrown = cons(intern(what), v);
    longjmp(handlers->jump, 1);
}

static void skip(char **t)
{
    while (isspace((unsigned char)**t) || **t == ';')
        *t += **t == ';' ? strcspn(*t, "\n") : 1;
}

static Value read_atom(char **t)
{
    Value v = {INT, {0}};
    Str word = str_new("");
    int n = (int)strcspn(*t, "() \n");
    char **end = GC_NEW(char *);
    str_cat(word, *t, n);
    *t += n;
    v.u.i = strtol(word->ptr, end, 10);
    if (!**end)
        return v;
    v.tag = REAL, v.u.d = strtod(word->ptr, end);
    return **end ? intern(word->ptr) : v;
}

Value read_form(char **t)
{
    Value v = nil, *tail = &v;
    skip(t);
    switch (*(*t)++) {
    case '\'':
        return cons(intern("quote"), cons(read_form(t), nil));
    case '"':
        for (v.tag = STRING, v.u.str = str_new(""); **t != '"'; ++*t)
            str_addc(v.u.str, **t);
        break;
    case '(':
        for (skip(t); **t != ')'; skip(t), tail = &CDR(*tail))
            *tail = cons(read_form(t), nil);
        break;
    default:
        --*t;
        return read_atom(t);
    }
    ++*t;
    return v;
}

void print(Str out, Value v)
{
    Str s;
    int i;
    switch (v.tag) {
    case INT:
        s = str_printf("%ld", v.u.i);
        break;
    case REAL:
        s = str_printf("%.3f", v.u.d);
        break;
    case SYM:
        s = str_new(v.u.sym->name);
        break;
    case STRING:
        s = v.u.str;
        break;
    case VECTOR:
        for (s = str_new("["), i = 0; i < v.u.vec->n; i++)
            print(s, VEC_AT(v.u.vec, Value, i)), str_addc(s, ',');
        str_addc(s, ']');
        break;
    case PAIR:
        for (s = str_new(""); v.tag == PAIR; v = CDR(v))
            str_addc(s, s->len ? ' ' : '('), print(s, CAR(v));
        if (v.tag != NIL)
            str_cat(s, " . ", 3), print(s, v);
        str_addc(s, ')');
        break;
    default:
        s = str_new(v.tag == NIL ? "()" : "#");
    }
    str_cat(out, s->ptr, s->len);
}

static Value *lookup(Value name, struct frame *f)
{
    int i;
    for (; f; f = f->up)
        for (i = 0; i < f->vars.n; i++)
            if (VEC_AT(&f->vars, struct binding, i).name == name.u.sym)
                return &VEC_AT(&f->vars, struct binding, i).value;
    if (!name.u.sym->bound)
        die("unbound", name);
    return &name.u.sym->global;
}

static struct frame *bind(struct closure *c, Value *args, int n)
{
    struct frame *f = GC_NEW(struct frame);
    struct binding b;
    Value p;
    f->up = (struct frame *)(c->env & ~(uintptr_t)1);
    f->vars.size = sizeof b;
    for (p = c->params; p.tag == PAIR; p = CDR(p), n--) {
        if (!n)
            die("arguments", c->params);
        b.name = CAR(p).u.sym, b.value = *args++;
        vec_insert(&f->vars, 0, &b);
    }
    if (p.tag == SYM) {
        for (b.name = p.u.sym, b.value = nil; n--;)
            b.value = cons(args[n], b.value);
        vec_insert(&f->vars, 0, &b);
    }
    return f;
}

static Value eval(Value x, struct frame *env);

static Value all_but_last(Value body, struct frame *env)
{
    for (; CDR(body).tag == PAIR; body = CDR(body))
        eval(CAR(body), env);
    return CAR(body);
}

Value apply(Value f, Value *args, int n)
{
    struct frame *env;
    if (f.tag == PRIM)
        return f.u.prim(args, n);
    if (f.tag != CLOSURE)
        die("not-a-function", f);
    env = bind(f.u.closure, args, n);
    return eval(all_but_last(f.u.closure->body, env), env);
}

static Value try(Value form, struct frame *env)
{
    struct escape *volatile e = GC_NEW(struct escape);
    e->outer = handlers;
    handlers = e;
    if (!setjmp(e->jump))
        e->thrown = eval(form, env);
    handlers = e->outer;
    return e->thrown;
}

#define IS(x, word) ((x).tag == SYM && !strcmp((x).u.sym->name, word))

static Value eval(Value x, struct frame *env)
{
    Value f, rest, args[8];
    int n, macro;
again:
    if (x.tag != PAIR)
        return x.tag == SYM ? *lookup(x, env) : x;
    f = CAR(x), rest = CDR(x);
    if (IS(f, "quote"))
        return CAR(rest);
    if (IS(f, "try"))
        return try(CAR(rest), env);
    if (IS(f, "if")) {
        x = eval(CAR(rest), env).tag ? CAR(CDR(rest)) : CAR(CDR(CDR(rest)));
        goto again;
    }
    if (IS(f, "define") || IS(f, "set")) {
        Value v = eval(CAR(CDR(rest)), env);
        CAR(rest).u.sym->bound |= IS(f, "define");
        return *lookup(CAR(rest), env) = v;
    }
    if (IS(f, "fn") || IS(f, "macro")) {
        struct closure c = {CAR(rest), CDR(rest), (uintptr_t)env + IS(f, "macro")};
        x.tag = CLOSURE;
        x.u.closure = memcpy(GC_MALLOC(sizeof c), &c, sizeof c);
        return x;
    }
    f = eval(f, env);
    macro = f.tag == CLOSURE && f.u.closure->env & 1;
    for (n = 0; rest.tag == PAIR && n < 8; rest = CDR(rest))
        args[n++] = macro ? CAR(rest) : eval(CAR(rest), env);
    if (macro) { /* the expansion overwrites the call */
        Value expansion = apply(f, args, n);
        *x.u.pair = *expansion.u.pair;
        goto again;
    }
    if (f.tag != CLOSURE)
        return apply(f, args, n);
    env = bind(f.u.closure, args, n);
    x = all_but_last(f.u.closure->body, env);
    goto again;
}

Value eval_text(char *text)
{
    static char *cursor; /* the only pointer to the text, and an interior one */
    Value v = nil;
    for (cursor = text; skip(&cursor), *cursor;)
        v = eval(read_form(&cursor), 0);
    return v;
}
