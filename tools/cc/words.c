/* Builds command lines, and reads and writes response files with GNU quoting. */
#include "words.h"

#include "fail.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/mman.h>

enum {
    DEEPEST_RESPONSE_FILE = 64,
    LONGEST_COMMAND = 64 << 10 /* half of what Linux always allows, environment included */
};

void add_word(struct words *words, const char *word)
{
    if (words->count + 1 >= words->capacity) {
        words->capacity = 2 * words->capacity + 64;
        words->at = allocated(realloc(words->at, words->capacity * sizeof *words->at));
    }
    words->at[words->count++] = word;
    words->at[words->count] = NULL;
}

void add_list(struct words *words, const char *const *list)
{
    for (; list && *list; list++)
        add_word(words, *list);
}

/* The next word of a response file, or NULL at its end. */
static char *read_word(FILE *file)
{
    int next, quote = 0;
    while (isspace(next = getc(file))) {
    }
    if (next == EOF)
        return NULL;
    char *word;
    size_t length;
    FILE *text = allocated(open_memstream(&word, &length));
    for (; next != EOF && (quote || !isspace(next)); next = getc(file)) {
        if (next == quote)
            quote = 0;
        else if (!quote && (next == '"' || next == '\''))
            quote = next;
        else if (next != '\\' || (next = getc(file)) != EOF)
            putc(next, text);
    }
    fclose(text);
    return allocated(word);
}

static void expand(struct words *words, const char *word, int depth)
{
    FILE *file = word[0] == '@' ? fopen(word + 1, "r") : NULL;
    if (!file) {
        add_word(words, word);
        return;
    }
    if (depth == DEEPEST_RESPONSE_FILE)
        fail("the response file %s includes itself", word + 1);
    for (const char *inner; (inner = read_word(file));)
        expand(words, inner, depth + 1);
    if (ferror(file))
        fail("cannot read the response file %s: %s", word + 1, strerror(errno));
    fclose(file);
}

void add_expanded(struct words *words, const char *word)
{
    expand(words, word, 0);
}

static void write_word(FILE *file, const char *word)
{
    putc('"', file);
    for (; *word; word++) {
        if (*word == '"' || *word == '\\')
            putc('\\', file);
        putc(*word, file);
    }
    fputs("\"\n", file);
}

/* The file has no name, so nothing is left behind; the command inherits it. */
static const char *response_file(const char *const *arguments)
{
    int descriptor = memfd_create("arguments", 0);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    for (; file && *arguments; arguments++)
        write_word(file, *arguments);
    if (!file || fflush(file))
        fail("cannot write a response file: %s", strerror(errno));
    return formatted("@/proc/self/fd/%d", descriptor);
}

void add_arguments(struct words *command, const struct words *arguments)
{
    size_t bytes = 0;
    for (size_t i = 0; i < arguments->count; i++)
        bytes += strlen(arguments->at[i]) + 1 + sizeof(char *);
    if (bytes <= LONGEST_COMMAND)
        add_list(command, arguments->at);
    else
        ADD_WORDS(command, arguments->at[0], response_file(arguments->at + 1));
}

bool matches(const char *word, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, word, 0) == 0)
            return true;
    return false;
}

char *formatted(const char *format, ...)
{
    char *text;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&text, format, values);
    va_end(values);
    return allocated(length < 0 ? NULL : text);
}
