/* A parser that builds documents of nested lists, words and numbers. An operation parses one text
 * of 16 to 32,768 values, and walks and drops a document; one in eight stays open for a while
 * first. */
#include <stdio.h>

#include "programs.h"

enum { DOCUMENTS = 4000, OPEN_DOCUMENTS = 150, KEEP_EVERY = 8, TEXTS = 12, STEP_NODES = 64 };
enum { LEAST_VALUES = 16, MOST_ITEMS = 12, LONGEST_WORD = 24 };

struct node {
    struct node **items; /* a list has these */
    char *word;          /* a word has this */
    size_t count;        /* of items or letters; or a number's value */
};
TYPE(node_type, struct node, items, word);

struct parser {
    struct thread *thread;
    const char *next;
    size_t nodes;
};

/* Writes a text of about `values` values, none longer than LONGEST_WORD + 1, and returns its end.
 */
static char *write_text(struct thread *thread, char *out, size_t values)
{
    if (values > 1) {
        size_t items = 2 + random_below(thread, MOST_ITEMS - 1);
        items = items < values ? items : values - 1;
        *out++ = '(';
        for (size_t i = 0; i < items; i++)
            out = write_text(thread, out, (values - 1 + i) / items);
        *out++ = ')';
    } else if (random_below(thread, 3) == 0) {
        out += sprintf(out, "%zu ", random_below(thread, 100000));
    } else {
        for (size_t left = 1 + random_below(thread, LONGEST_WORD); left; left--)
            *out++ = (char)('a' + random_below(thread, 26));
        *out++ = ' ';
    }
    return out;
}

static struct node *parse(struct parser *parser);

static void parse_list(struct parser *parser, struct node *list)
{
    size_t capacity = 4;
    STORE(&list->items, NEW_POINTERS(capacity));
    for (parser->next++; *parser->next != ')'; list->count++) {
        if (list->count == capacity) {
            size_t bytes = capacity * sizeof *list->items;
            STORE(&list->items, RESIZE(list->items, bytes, 2 * bytes));
            capacity *= 2;
        }
        struct node *item = parse(parser);
        STORE(&list->items[list->count], item);
    }
}

static void parse_word(struct parser *parser, struct node *node)
{
    node->count = (size_t)(strchr(parser->next, ' ') - parser->next);
    STORE(&node->word, memcpy(NEW_DATA(node->count + 1), parser->next, node->count));
    node->word[node->count] = '\0';
    parser->next += node->count;
}

static struct node *parse(struct parser *parser)
{
    struct node *node = NEW(node_type);
    STORE(&node->items, NULL);
    STORE(&node->word, NULL);
    node->count = 0;
    if (*parser->next == '(')
        parse_list(parser, node);
    else if (*parser->next >= 'a')
        parse_word(parser, node);
    else
        while (*parser->next != ' ')
            node->count = node->count * 10 + (size_t)(*parser->next++ - '0');
    parser->next++;
    end_operation(parser->thread, parser->nodes++, STEP_NODES);
    return node;
}

static void check_and_drop(struct parser *parser, struct node *node)
{
    check(parser->thread, node->count);
    if (node->items) {
        for (size_t i = 0; i < node->count; i++)
            check_and_drop(parser, node->items[i]);
        FREE(node->items);
    } else if (node->word) {
        check(parser->thread, (unsigned char)node->word[0]);
        FREE(node->word);
    }
    FREE(node);
    end_operation(parser->thread, parser->nodes++, STEP_NODES);
}

static struct node *parse_any(struct parser *parser, char *const *texts)
{
    parser->next = texts[random_below(parser->thread, TEXTS)];
    return parse(parser);
}

void run_parser(struct thread *thread)
{
    size_t kept = live_share(thread, OPEN_DOCUMENTS), documents = work_share(thread, DOCUMENTS);
    struct parser parser = {thread, NULL, 0};
    struct node **open = NEW_POINTERS(kept);
    char *texts[TEXTS];
    for (size_t i = 0, values = LEAST_VALUES; i < TEXTS; i++, values *= 2) {
        texts[i] = NEW_DATA(values * (LONGEST_WORD + 1) + 1);
        *write_text(thread, texts[i], values) = '\0';
    }
    for (size_t i = 0; i < kept; i++)
        STORE(&open[i], parse_any(&parser, texts));
    start_timing(thread);
    for (size_t i = 0; i < documents; i++) {
        struct node *document = parse_any(&parser, texts), *dropped = document;
        if (i % KEEP_EVERY == 0) {
            dropped = open[i / KEEP_EVERY % kept];
            STORE(&open[i / KEEP_EVERY % kept], document);
        }
        check_and_drop(&parser, dropped);
    }
    stop_timing(thread);
    for (size_t i = 0; i < kept; i++)
        check_and_drop(&parser, open[i]);
    for (size_t i = 0; i < TEXTS; i++)
        FREE(texts[i]);
    FREE(open);
}
