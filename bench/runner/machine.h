/* Describes the machine, and reads how its time was spent. */
#ifndef BENCH_MACHINE_H
#define BENCH_MACHINE_H

#include <jansson.h>

/* Since boot, summed over the cores. */
struct machine_time {
    double stolen_s; /* by the host of a virtual machine */
    double others_s; /* used by anything but this process and its children */
};

struct machine_time machine_time(void);
double machine_gib(void);
json_t *machine_description(void);

/* Touches and frees memory, because a virtual machine's first touch of a page is slow. */
void machine_pretouch(unsigned mib);

#endif
