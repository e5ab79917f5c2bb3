/* Reads this process's peak resident memory. getrusage would count the parent's from before exec.
 */
#ifndef BENCH_MEMORY_H
#define BENCH_MEMORY_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline double peak_mib(void)
{
    static const char label[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    while (status && fgets(line, sizeof line, status)) {
        if (strncmp(line, label, strlen(label)) == 0) {
            fclose(status);
            return strtod(line + strlen(label), NULL) / 1024;
        }
    }
    fputs("cannot read VmHWM from /proc/self/status\n", stderr);
    exit(EXIT_FAILURE);
}

#endif
