/* Strings, arrays and hash tables. */
#include "untidy.h"

#include <stdarg.h>

Str str_new(const char *s)
{
    Str x = GC_MALLOC(sizeof *x);
    x->ptr = GC_MALLOC_ATOMIC(x->room = 8);
    x->len = 0;
    str_cat(x, s, (int)strlen(s));
    return x;
}

void str_cat(Str s, const char *p, int n)
{
    char *d;
    if (s->len + n >= s->room) {
        char *old = s->ptr;
        s->ptr = GC_MALLOC_ATOMIC(s->room = (s->len + n) * 3 / 2 + 1);
        memcpy(s->ptr, old, s->len);
    }
    for (d = s->ptr + s->len, s->len += n; n--;)
        *d++ = *p++;
    *d = 0;
}

void str_addc(Str s, int c)
{
    char ch = (char)c;
    str_cat(s, &ch, 1);
}

void str_insert(Str s, int at, const char *p)
{
    int n = (int)strlen(p), tail = s->len - at;
    str_cat(s, p, n);
    memmove(s->ptr + at + n, s->ptr + at, tail);
    memcpy(s->ptr + at, p, n);
}

Str str_printf(const char *fmt, ...)
{
    char buf[256];
    va_list ap;
    va_start(ap, fmt);
    vsnprintf(buf, sizeof buf, fmt, ap);
    va_end(ap);
    return str_new(buf);
}

void *vec_insert(Vec *v, int at, const void *item)
{
    char *p;
    int i;
    if (v->n == v->max)
        v->data = GC_REALLOC(v->data, (size_t)(v->max += v->max / 2 + 1) * v->size);
    p = v->data + at * v->size;
    memmove(p + v->size, p, (size_t)(v->n++ - at) * v->size);
    for (i = 0; i < v->size; i++)
        p[i] = ((const char *)item)[i];
    return p;
}

void vec_delete(Vec *v, int at)
{
    char *p = v->data + at * v->size, *end = v->data + --v->n * v->size;
    for (; p < end; p++)
        *p = p[v->size];
    memset(end, 0, v->size);
}

unsigned long hash(const char *s)
{
    unsigned long h = 5381;
    while (*s)
        h = h * 33 ^ (unsigned char)*s++;
    return h;
}

static void rehash(Table *t)
{
    Table old = *t;
    struct bucket *e, *next, **b;
    t->size = old.size * 2 + 3;
    t->buckets = GC_MALLOC(t->size * sizeof(void *));
    while (old.size--)
        for (e = old.buckets[old.size]; e; e = next) {
            b = &t->buckets[hash((char *)e->key) % t->size];
            next = e->next, e->next = *b, *b = e;
        }
    GC_FREE(old.buckets);
}

/* Moves what it finds to the front of its chain. */
long *table_slot(Table *t, const char *key, int create)
{
    struct bucket **head, **p, *e;
    if (t->used >= t->size * 2)
        rehash(t);
    for (p = head = t->buckets + hash(key) % t->size; (e = *p); p = &e->next)
        if (!strcmp((char *)e->key, key)) {
            *p = e->next;
            goto found;
        }
    if (!create)
        return 0;
    e = GC_NEW(struct bucket);
    e->key = (long)GC_STRDUP(key);
    t->used++;
found:
    e->next = *head;
    *head = e;
    return &e->value;
}
