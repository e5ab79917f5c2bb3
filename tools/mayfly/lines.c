/* The `lines` command: puts functions, files and lines in place of the addresses in the verifier's
 * reports, or in a profile. */
#include "commands.h"
#include "snapshot_format.h"
#include "support.h"
#include "symbols.h"

#include <errno.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

/* The last file that a line named, since the next mostly names it again. */
struct recent {
    char *path, *build_id;
    struct symbols *symbols;
};

enum { WHOLE, PATH, ADDRESS, BUILD, BUILD_ID, PARTS };

static char *new_part(const char *text, regmatch_t part)
{
    return need(
        strndup(text + (part.rm_so < 0 ? 0 : part.rm_so), (size_t)(part.rm_eo - part.rm_so)));
}

static void forget(struct recent *recent)
{
    free(recent->path);
    free(recent->build_id);
    symbols_close(recent->symbols);
}

static char *new_place_name(struct recent *recent, const char *text, const regmatch_t *parts)
{
    struct recent named = {new_part(text, parts[PATH]), new_part(text, parts[BUILD_ID]), NULL};
    if (recent->path && strcmp(recent->path, named.path) == 0 &&
        strcmp(recent->build_id, named.build_id) == 0) {
        forget(&named);
    } else {
        forget(recent);
        named.symbols = symbols_open_file(named.path, named.build_id);
        *recent = named;
    }
    uint64_t address = strtoull(text + parts[ADDRESS].rm_so, NULL, 16);
    struct source_frame frames[MOST_INLINED];
    symbols_find(recent->symbols, address, frames);
    return frames->file ? new_stack_name(recent->symbols, &address, 1, MOST_INLINED) : NULL;
}

/* Each line goes out at once, since the program that writes them may run for long. */
static void add_lines_to_text(FILE *in, FILE *out, char **line, size_t *capacity, ssize_t length)
{
    regex_t place;
    struct recent recent = {0};
    if (regcomp(&place, "[^ ]+ \\((/.+)\\+(0x[0-9a-f]+)(, build ([0-9a-f]+))?\\)$",
                REG_EXTENDED | REG_NEWLINE))
        need(NULL);
    for (; length > 0; length = getline(line, capacity, in)) {
        regmatch_t parts[PARTS];
        const char *text = *line;
        char *name = NULL;
        if (strstr(text, "mayfly: ") && regexec(&place, text, PARTS, parts, 0) == 0)
            name = new_place_name(&recent, text, parts);
        if (name)
            fprintf(out, "%.*s%s\n", (int)parts[WHOLE].rm_so, text, name);
        else
            fwrite(text, 1, (size_t)length, out);
        fflush(out);
        free(name);
    }
    forget(&recent);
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
    else if (length >= 2 && memcmp(line, "\x1f\x8b", 2) == 0)
        added = complain("the input is compressed; pass it through gunzip first");
    else if (length == SNAPSHOT_MAGIC_BYTES &&
             memcmp(line, SNAPSHOT_MAGIC, SNAPSHOT_MAGIC_BYTES) == 0)
        added = complain("the input is a snapshot; 'mayfly types' shows its lines");
    else
        add_lines_to_text(in, out, &line, &capacity, length);
    free(line);
    return ferror(in) ? complain("cannot read the input: %s", strerror(errno)) : added;
}
