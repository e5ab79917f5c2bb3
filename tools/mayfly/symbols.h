/* Finds the function, file and line of an address in a program's code, and unwinds its stacks. It
 * reads the program's files, and their debug information, with libdw. */
#ifndef MAYFLY_TOOL_SYMBOLS_H
#define MAYFLY_TOOL_SYMBOLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An executable mapping of a file. */
struct code {
    char *path, *build_id; /* the second is in hexadecimal, or empty */
    uint64_t start, end, offset;
};

void free_code(struct code *code, size_t count);

/* The strings last as long as the symbols. What is not known is NULL, or line 0. */
struct source_frame {
    const char *function, *file, *module;
    const char *mangled; /* the function's full name, if it is one of C++ */
    int line;
    uint64_t address; /* as the module's file has it */
};

enum { MOST_INLINED = 16 };

/* A directory to try first for each file, by its last name. */
void symbols_look_in(const char *directory);

/* `code` must outlast the result. */
struct symbols *symbols_open(const struct code *code, size_t count);
/* For addresses as the file has them. */
struct symbols *symbols_open_file(const char *path, const char *build_id);
void symbols_close(struct symbols *symbols);

/* Gives at least one frame, innermost first: there are more where calls were inlined. */
size_t symbols_find(struct symbols *symbols, uint64_t address,
                    struct source_frame frames[MOST_INLINED]);

bool is_in_mayfly(const struct source_frame *frame);

/* A new string, as "put (cache.c:40) < main (main.c:9)", for up to `most` frames of the
 * instructions at `addresses`. It leaves out Mayfly's own functions at the start. */
char *new_stack_name(struct symbols *symbols, const uint64_t *addresses, size_t count, size_t most);

/* A stack, of which only the words that lead from frame to frame are known. */
struct stack_link {
    uint64_t address, value;
};
struct stack {
    uint64_t stack_pointer, return_address, frame_pointer; /* of the innermost frame */
    struct stack_link *links;                              /* ascending */
    size_t count;
};

/* For qsort. */
int compare_links(const void *left, const void *right);

/* Finds the frame that holds `slot`. Gives an address in its current instruction, and likewise for
 * its callers, up to `most` in all. Returns how many; 0 if the stack cannot be unwound that far. */
size_t symbols_unwind(struct symbols *symbols, const struct stack *stack, uint64_t slot,
                      uint64_t *addresses, size_t most);

#endif
