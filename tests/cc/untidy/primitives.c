/* The Lisp's built-in functions, and main. */
#include "untidy.h"

#define PRIMITIVE(name) static Value name(Value *a, __attribute__((unused)) int n)

static Value make(int tag, const void *bits)
{
    Value v;
    int i;
    for (v.tag = (char)tag, i = 0; i < 8; i++)
        v.u.bytes[i] = ((const char *)&bits)[i];
    return v;
}

#define NUMBER(x) make(INT, (void *)(long)(x))
#define TRUTH(x) ((x) ? NUMBER(1) : nil)
#define DEFINE(name, result)                                                                       \
    PRIMITIVE(name)                                                                                \
    {                                                                                              \
        return result;                                                                             \
    }

static Value *need(Value *v, int tag)
{
    if (v->tag != tag)
        die("wrong-type", *v);
    return v;
}

DEFINE(add, NUMBER(need(a, INT)->u.i + need(a + 1, INT)->u.i))
DEFINE(subtract, NUMBER(a[0].u.i - a[1].u.i))
DEFINE(multiply, NUMBER(a[0].u.i *a[1].u.i))
DEFINE(modulo, NUMBER(a[0].u.i % a[1].u.i))
DEFINE(less, TRUTH(a[0].u.i < a[1].u.i))
DEFINE(same, TRUTH(a[0].tag == a[1].tag && a[0].u.i == a[1].u.i))
DEFINE(pair, cons(a[0], a[1]))
DEFINE(car, CAR(*need(a, PAIR)))
DEFINE(cdr, CDR(*need(a, PAIR)))
DEFINE(set_cdr, CDR(a[0]) = a[1])
DEFINE(throw, (die(a[0].u.sym->name, a[1]), nil))
DEFINE(table, ((void)a, make(TABLE, GC_NEW(Table))))
DEFINE(at, VEC_AT(a[0].u.vec, Value, a[1].u.i))
DEFINE(size, NUMBER(a[0].u.vec->n))
DEFINE(insert, *(Value *)vec_insert(a[0].u.vec, a[1].u.i, a + 2))
DEFINE(delete, (vec_delete(a[0].u.vec, a[1].u.i), a[0]))
DEFINE(digest, NUMBER(hash(a[0].u.str->ptr) % 1000003))
DEFINE(evaluate, read_form(&(char *){GC_STRDUP(a[0].u.str->ptr)}))
DEFINE(page, make(STRING, format_page(random_page(a[0].u.i, a[1].u.i)->ptr, 60)))
DEFINE(pages, NUMBER(format_in_threads(a[0].u.i) % 1000003))

PRIMITIVE(vector)
{
    Vec *v = GC_NEW(Vec);
    for (v->size = sizeof *a; n--;)
        vec_insert(v, 0, a + n);
    return make(VECTOR, v);
}

/* Values change places as doubles, as in a NaN-boxing interpreter. */
PRIMITIVE(reverse)
{
    Value *p = (Value *)a->u.vec->data, *q = p + a->u.vec->n - 1;
    for (; p < q; p++, q--) {
        double d = p->u.d;
        char t = p->tag;
        p->u.d = q->u.d, p->tag = q->tag;
        q->u.d = d, q->tag = t;
    }
    return *a;
}

PRIMITIVE(text)
{
    Str s = str_new("");
    while (n--)
        print(s, *a++);
    return make(STRING, s);
}

PRIMITIVE(show)
{
    puts(text(a, n).u.str->ptr);
    return nil;
}

PRIMITIVE(split)
{
    char **state = GC_NEW(char *), *word;
    Value words = vector(a, 0), v;
    for (word = strtok_r(GC_STRDUP(a->u.str->ptr), " \n", state); word;
         word = strtok_r(0, " \n", state))
        v = make(STRING, str_new(word)), vec_insert(words.u.vec, words.u.vec->n, &v);
    return words;
}

PRIMITIVE(get)
{
    long *slot = table_slot(a[0].u.table, a[1].u.str->ptr, 0);
    return slot ? *(Value *)*slot : a[2];
}

PRIMITIVE(put)
{
    Value *box = GC_NEW(Value);
    *table_slot(a[0].u.table, a[1].u.str->ptr, 1) = (long)box;
    return *box = a[2];
}

/* It allocates while qsort holds the elements. */
static int by_text(const void *x, const void *y)
{
    return strcmp(text((Value *)x, 1).u.str->ptr, text((Value *)y, 1).u.str->ptr);
}

PRIMITIVE(sort)
{
    qsort(a->u.vec->data, a->u.vec->n, sizeof(Value), by_text);
    return *a;
}

void define_primitives(void)
{
    static const struct {
        const char *name;
        Value (*run)(Value *, int);
    } all[] = {{"+", add},         {"-", subtract},  {"*", multiply},    {"%", modulo},
               {"<", less},        {"=", same},      {"cons", pair},     {"car", car},
               {"cdr", cdr},       {"throw", throw}, {"table", table},   {"set-cdr", set_cdr},
               {"at", at},         {"size", size},   {"insert", insert}, {"delete", delete},
               {"digest", digest}, {"page", page},   {"read", evaluate}, {"pages", pages},
               {"vector", vector}, {"text", text},   {"show", show},     {"reverse", reverse},
               {"split", split},   {"get", get},     {"put", put},       {"sort", sort}};
    unsigned i;
    for (i = 0; i < sizeof all / sizeof *all; i++) {
        struct symbol *s = intern(all[i].name).u.sym;
        s->bound = 1, s->global.tag = PRIM, s->global.u.prim = all[i].run;
    }
}

int main(void)
{
    Str script;
    int c;
    GC_INIT();
    define_primitives();
    for (script = str_new(""); (c = getchar()) != EOF;)
        str_addc(script, c);
    eval_text(script->ptr);
    return 0;
}
