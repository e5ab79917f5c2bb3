/* Asks a program's loader for its libraries, as ldd does, and looks for Boehm's collector there. */
#include "linkage.h"

#include "support.h"

#include <elf.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool read_at(int file, void *into, size_t bytes, uint64_t offset)
{
    return pread(file, into, bytes, (off_t)offset) == (ssize_t)bytes;
}

/* Returns false unless the file is a 64-bit ELF one. A static program's loader is "". */
static bool read_loader(int file, char *loader, size_t room)
{
    Elf64_Ehdr header;
    if (!read_at(file, &header, sizeof header, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    memset(loader, 0, room);
    for (unsigned i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        if (!read_at(file, &segment, sizeof segment, header.e_phoff + i * sizeof segment))
            return false;
        if (segment.p_type == PT_INTERP)
            return segment.p_filesz < room &&
                   read_at(file, loader, segment.p_filesz, segment.p_offset);
    }
    return true;
}

/* Returns lines of the form "\tNAME => PATH (ADDRESS)", or NULL if the loader failed. */
static char *list_libraries(char *loader, const char *path)
{
    int ends[2], status = 0;
    if (pipe2(ends, O_CLOEXEC))
        return NULL;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    char *real = realpath(path, NULL), *listing = NULL; /* $ORIGIN is the real file's folder */
    pid_t child;
    int error = posix_spawn(&child, loader, &actions, NULL,
                            (char *[]){loader, "--list", real, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    free(real);
    close(ends[1]);
    FILE *output = need(fdopen(ends[0], "r"));
    bool listed = getdelim(&listing, &(size_t){0}, '\0', output) > 0;
    fclose(output);
    if (!error)
        waitpid(child, &status, 0);
    if (listed && !status)
        return listing;
    free(listing);
    return NULL;
}

/* Symbols can be stripped, but a warning of the collector's stays. Its text is put together here so
 * that this program is not itself taken for a copy. */
static bool holds_boehm(const char *path)
{
    struct stat status = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    fstat(file, &status);
    size_t bytes = (size_t)status.st_size;
    void *contents = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (contents == MAP_FAILED)
        return false;
    char *warning = new_text("GC Warning: %s", "Out of Memory!");
    bool found = memmem(contents, bytes, warning, strlen(warning));
    free(warning);
    munmap(contents, bytes);
    return found;
}

static char *find_holder(const char *program, char *listing)
{
    if (holds_boehm(program))
        return new_text("%s", program);
    for (char *line; (line = strsep(&listing, "\n"));) {
        char *path = strchr(line, '/'), *address = strrchr(line, '(');
        if (!path || !address || address < path)
            continue;
        address[-1] = '\0';
        if (holds_boehm(path))
            return new_text("%s", path);
    }
    return NULL;
}

static bool changes_identity(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
                                        (status.st_mode & S_ISGID && status.st_gid != getgid()));
}

enum linkage linkage_of(const char *path, char **holder)
{
    char loader[256];
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return LINKAGE_UNKNOWN;
    bool is_elf = read_loader(file, loader, sizeof loader);
    close(file);
    if (!is_elf)
        return LINKAGE_UNKNOWN;
    if (changes_identity(path))
        return IGNORES_PRELOADS;

    /* The listing fails where libgc.so.1 is needed and not installed, yet ours will serve. */
    char *listing = *loader ? list_libraries(loader, path) : new_text("%s", "");
    if (!listing)
        return LINKAGE_UNKNOWN;
    bool links = strstr(listing, "\tlibgc.so.1 ") || strstr(listing, "/libgc.so.1 ");
    *holder = links ? NULL : find_holder(path, listing);
    free(listing);
    return links ? LINKS_BOEHM : *holder ? BUNDLES_BOEHM : LACKS_BOEHM;
}
