/* Command lines, as growing lists of words. The driver is short-lived and frees none of them. */
#ifndef MAYFLY_CC_WORDS_H
#define MAYFLY_CC_WORDS_H

#include <stdbool.h>
#include <stddef.h>

struct words {
    const char **at; /* ends with NULL, once a word has been added */
    size_t count, capacity;
};

void add_word(struct words *words, const char *word);
void add_list(struct words *words, const char *const *list);
#define ADD_WORDS(words, ...) add_list(words, (const char *const[]){__VA_ARGS__, NULL})

/* Adds `word`; or, if it is @FILE and that file can be read, the words in it. */
void add_expanded(struct words *words, const char *word);

/* Adds them all; but those after the first in a response file, if exec would refuse so many. */
void add_arguments(struct words *command, const struct words *arguments);

/* Whether `word` matches one of the shell patterns in a list that ends with NULL. */
bool matches(const char *word, const char *const *patterns);
#define MATCHES(word, ...) matches(word, (const char *const[]){__VA_ARGS__, NULL})

__attribute__((format(printf, 1, 2))) char *formatted(const char *format, ...);

#endif
