/* Asks the kernel whether threads have blocked, which no length of sleep can make sure of. */
#ifndef MAYFLY_TESTS_ASLEEP_H
#define MAYFLY_TESTS_ASLEEP_H

#include <dirent.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline bool is_asleep(int id)
{
    char text[128];
    snprintf(text, sizeof text, "/proc/self/task/%d/stat", id);
    FILE *file = fopen(text, "r");
    if (!file)
        return false;
    bool asleep = fgets(text, sizeof text, file) && strstr(text, ") S ");
    fclose(file);
    return asleep;
}

static inline bool others_are_asleep(void)
{
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        abort();
    bool asleep = true;
    for (const struct dirent *entry; asleep && (entry = readdir(threads));) {
        int id = (int)strtol(entry->d_name, NULL, 10);
        asleep = !id || id == gettid() || is_asleep(id);
    }
    closedir(threads);
    return asleep;
}

#endif
