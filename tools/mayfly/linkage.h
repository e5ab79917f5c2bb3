/* Tells how a program comes by Boehm's collector, without running it. */
#ifndef MAYFLY_TOOL_LINKAGE_H
#define MAYFLY_TOOL_LINKAGE_H

enum linkage {
    LINKS_BOEHM,
    BUNDLES_BOEHM,
    LACKS_BOEHM,
    IGNORES_PRELOADS,
    LINKAGE_UNKNOWN /* a script, say */
};

/* For BUNDLES_BOEHM, `holder` gets the path of the program or library with the copy, to be
 * freed. */
enum linkage linkage_of(const char *path, char **holder);

#endif
