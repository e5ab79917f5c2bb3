/* A Lisp with a string library and a page formatter, written as old programs for Boehm's collector
 * are: globals, unions, casts, setjmp and no thought of barriers. The untidiness is the point.
 * With -DLEAK it uses calloc instead, which gives the output to compare with. */
#ifndef UNTIDY_H
#define UNTIDY_H

#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef LEAK
#include <pthread.h>
#define GC_INIT()
#define GC_MALLOC(n) calloc(1, n)
#define GC_MALLOC_ATOMIC(n) malloc(n)
#define GC_MALLOC_UNCOLLECTABLE(n) calloc(1, n)
#define GC_REALLOC(p, n) realloc(p, n)
#define GC_STRDUP(s) strdup(s)
#define GC_FREE(p) free(p)
#define GC_NEW(t) ((t *)GC_MALLOC(sizeof(t)))
#else
#define GC_THREADS
#include <gc.h>
#endif

typedef struct {
    char *ptr;
    int len, room;
} * Str;

Str str_new(const char *s);
void str_cat(Str s, const char *p, int n);
void str_addc(Str s, int c);
void str_insert(Str s, int at, const char *p);
Str str_printf(const char *fmt, ...);

/* A growing array of elements of any size. */
typedef struct {
    char *data;
    int n, max, size;
} Vec;

void *vec_insert(Vec *v, int at, const void *item);
void vec_delete(Vec *v, int at);
#define VEC_AT(v, type, i) (((type *)(v)->data)[i])

/* Keys and values are whatever fits in a long. */
typedef struct table {
    struct bucket {
        struct bucket *next;
        long key, value;
    } * *buckets;
    unsigned size, used;
} Table;

long *table_slot(Table *t, const char *key, int create);
unsigned long hash(const char *s);

enum { NIL, INT, REAL, SYM, STRING, PAIR, VECTOR, TABLE, PRIM, CLOSURE, ESCAPE };

typedef struct value {
    char tag;
    union {
        long i;
        double d;
        char bytes[8];
        struct symbol *sym;
        Str str;
        struct pair *pair;
        Vec *vec;
        Table *table;
        struct closure *closure;
        struct escape *escape;
        struct value (*prim)(struct value *, int);
    } u;
} Value;

struct pair {
    Value car, cdr;
};

struct symbol {
    Value global;
    int bound;
    char name[1]; /* and so on */
};

extern Value nil;

Value cons(Value a, Value b);
Value intern(const char *name);
Value read_form(char **text);
void print(Str out, Value v);
Value eval_text(char *text);
Value apply(Value f, Value *args, int n);
void die(const char *what, Value v) __attribute__((noreturn));
void define_primitives(void);

Str format_page(const char *html, int width);
Str random_page(unsigned seed, int paragraphs);
unsigned long format_in_threads(int pages);

#define CAR(v) ((v).u.pair->car)
#define CDR(v) ((v).u.pair->cdr)

#endif
