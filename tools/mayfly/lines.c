/* The `lines` command: puts functions, files and lines in place of the addresses in the verifier's
 * reports, or in a profile. */
#include "commands.h"
#include "support.h"
#include "symbols.h"

#include <errno.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

/* The last file that a line named, since the next mostly names it again. */
struct recent {
    char *path;
    struct symbols *symbols;
};

static char *new_place_name(struct recent *recent, char *path, uint64_t address)
{
    if (recent->path && strcmp(recent->path, path) == 0) {
        free(path);
    } else {
        free(recent->path);
        symbols_close(recent->symbols);
        *recent = (struct recent){path, symbols_open_file(path)};
    }
    struct source_frame frames[MOST_INLINED];
    symbols_find(recent->symbols, address, frames);
    return frames->file ? new_stack_name(recent->symbols, &address, 1, MOST_INLINED) : NULL;
}

/* Each line goes out at once, since the program that writes them may run for long. */
static void add_lines_to_text(FILE *in, FILE *out, char **line, size_t *capacity, ssize_t length)
{
    enum { WHOLE, PATH, ADDRESS, PARTS };
    regex_t place;
    struct recent recent = {0};
    if (regcomp(&place, "[^ ]+ \\((/.+)\\+(0x[0-9a-f]+)\\)$", REG_EXTENDED | REG_NEWLINE))
        need(NULL);
    for (; length > 0; length = getline(line, capacity, in)) {
        regmatch_t parts[PARTS];
        const char *text = *line;
        char *name = NULL;
        if (strstr(text, "mayfly: ") && regexec(&place, text, PARTS, parts, 0) == 0)
            name = new_place_name(&recent,
                                  need(strndup(text + parts[PATH].rm_so,
                                               (size_t)(parts[PATH].rm_eo - parts[PATH].rm_so))),
                                  strtoull(text + parts[ADDRESS].rm_so, NULL, 16));
        if (name)
            fprintf(out, "%.*s%s\n", (int)parts[WHOLE].rm_so, text, name);
        else
            fwrite(text, 1, (size_t)length, out);
        fflush(out);
        free(name);
    }
    free(recent.path);
    symbols_close(recent.symbols);
    regfree(&place);
}

static bool add_lines_to_rest(FILE *in, FILE *out, const char *start, size_t length)
{
    char *bytes, piece[1 << 16];
    size_t count;
    FILE *whole = need(open_memstream(&bytes, &count));
    fwrite(start, 1, length, whole);
    while ((length = fread(piece, 1, sizeof piece, in)))
        fwrite(piece, 1, length, whole);
    fclose(whole);
    bool added = add_lines_to_profile(out, (const unsigned char *)need(bytes), count);
    free(bytes);
    return added;
}

/* A profile starts with its empty string, and no text has that zero byte. */
bool add_lines(FILE *in, FILE *out)
{
    char *line = NULL;
    size_t capacity = 0;
    ssize_t length = getline(&line, &capacity, in);
    bool added = true;
    if (length >= 2 && memcmp(line, "2\0", 2) == 0)
        added = add_lines_to_rest(in, out, line, (size_t)length);
    else
        add_lines_to_text(in, out, &line, &capacity, length);
    free(line);
    return ferror(in) ? complain("cannot read the input: %s", strerror(errno)) : added;
}
