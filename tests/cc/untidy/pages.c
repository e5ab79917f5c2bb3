/* Parses markup into a tree and lays it out in lines, also on several threads at once. */
#include "untidy.h"

#include <search.h>

struct node {
    struct node *next, *prev; /* for insque */
    struct node *parent, *last;
    int is_text;
    union {
        struct {
            char *start, *end;
        } text;
        struct {
            char name[8];
            Table attributes;
        } element;
    } u;
};

struct style {
    int indent, shout;
    Str prefix;
    Vec *links;
};

Str random_page(unsigned seed, int paragraphs)
{
    static const char *const tags[] = {"p", "b", "ul", "a"};
    Str s = str_new("");
    int open = 0;
    while (paragraphs > 0 || open) {
        unsigned r = (seed = seed * 1103515245 + 12345) >> 16;
        Str piece;
        if (r % 7 == 0 && open < 6 && paragraphs-- > 0)
            open++, piece = str_printf("<%s href=u%u id=%u>", tags[r / 7 % 4], r % 97, r);
        else if (r % 7 == 1 && open)
            open--, piece = str_new("</>");
        else
            piece = str_printf("w%x ", r % 301);
        str_cat(s, piece->ptr, piece->len);
    }
    return s;
}

static struct node *append(struct node *parent, struct node model)
{
    struct node *n = GC_NEW(struct node);
    *n = model;
    n->parent = parent;
    insque(n, parent->last);
    return parent->last = n;
}

static struct node *parse(const char *html)
{
    struct scanner {
        char *rest, *tag;
    } *s = GC_NEW(struct scanner);
    struct node *root = GC_NEW(struct node), *at = root, model;
    char *word;
    for (s->rest = GC_STRDUP(html); s->rest;) {
        memset(&model, 0, sizeof model);
        model.is_text = 1;
        model.u.text.start = strsep(&s->rest, "<");
        model.u.text.end = strchr(model.u.text.start, 0);
        append(at, model);
        if (!(s->tag = strsep(&s->rest, ">")))
            break;
        if (*s->tag == '/') {
            at = at->parent;
            continue;
        }
        memset(&model, 0, sizeof model);
        snprintf(model.u.element.name, sizeof model.u.element.name, "%s", strsep(&s->tag, " "));
        while ((word = strsep(&s->tag, "=")))
            *table_slot(&model.u.element.attributes, word, 1) = (long)strsep(&s->tag, " ");
        at = append(at, model);
    }
    return root;
}

static void put_words(Vec *lines, struct node *n, struct style *style, int width)
{
    char *p;
    for (p = n->u.text.start; p < n->u.text.end; p++) {
        Str line = VEC_AT(lines, Str, lines->n - 1);
        str_addc(line, style->shout && *p == 'w' ? 'W' : *p);
        if (*p == ' ' && line->len + style->indent > width) {
            str_insert(line, 0, style->prefix->ptr);
            line = str_new("");
            vec_insert(lines, lines->n, &line);
        }
    }
}

static void lay_out(Vec *lines, struct node *parent, struct style style, int width)
{
    struct node *n = parent->last;
    while (n && n->prev)
        n = n->prev;
    for (; n; n = n->next) {
        struct style inner = style;
        if (n->is_text) {
            put_words(lines, n, &style, width);
            continue;
        }
        if (*n->u.element.name == 'a')
            vec_insert(style.links, 0, table_slot(&n->u.element.attributes, "href", 0));
        if (*n->u.element.name == 'u')
            inner.indent += 2, inner.prefix = str_printf("%s* ", style.prefix->ptr);
        inner.shout |= *n->u.element.name == 'b';
        lay_out(lines, n, inner, width);
    }
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

Str format_page(const char *html, int width)
{
    Vec lines = {0, 0, 0, sizeof(Str)}, links = {0, 0, 0, sizeof(char *)};
    Str out = str_new(""), first = str_new("");
    struct style plain = {0, 0, str_new(""), &links};
    int i;
    vec_insert(&lines, 0, &first);
    lay_out(&lines, parse(html), plain, width);
    for (; lines.n; vec_delete(&lines, 0))
        str_cat(out, VEC_AT(&lines, Str, 0)->ptr, VEC_AT(&lines, Str, 0)->len), str_addc(out, '\n');
    if (links.n)
        qsort(links.data, links.n, links.size, by_name);
    for (i = 0; i < links.n; i++)
        str_cat(out, VEC_AT(&links, char *, i), (int)strlen(VEC_AT(&links, char *, i)));
    return out;
}

static struct job {
    struct job *next;
    Str page;
} * waiting, *finished;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *work(void *log)
{
    for (;;) {
        struct job *job;
        pthread_mutex_lock(&lock);
        if ((job = waiting))
            waiting = job->next;
        pthread_mutex_unlock(&lock);
        if (!job)
            return str_new(((Str)log)->ptr);
        job->page = format_page(job->page->ptr, 40);
        do
            job->next = __atomic_load_n(&finished, __ATOMIC_RELAXED);
        while (!__sync_bool_compare_and_swap(&finished, job->next, job));
    }
}

unsigned long format_in_threads(int pages)
{
    struct worker {
        pthread_t id;
        void *result;
    } *workers = GC_MALLOC(3 * sizeof *workers);
    unsigned long sum = 0;
    int i;
    for (i = 0; i < pages; i++) {
        struct job job = {waiting, random_page(i, 30)};
        *(waiting = GC_NEW(struct job)) = job;
    }
    for (i = 0; i < 3; i++)
        if (pthread_create(&workers[i].id, 0, work, str_printf("worker %d", i)))
            abort();
    for (i = 0; i < 3; i++)
        pthread_join(workers[i].id, &workers[i].result);
    for (; finished; finished = finished->next)
        sum += hash(finished->page->ptr);
    while (i--)
        sum += hash(((Str)workers[i].result)->ptr);
    return sum;
}
