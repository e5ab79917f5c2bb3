/* Idioms of programs that declare libc's functions themselves, with no prototypes. */
#include "idioms.h"

#pragma GCC diagnostic ignored "-Wstrict-prototypes"

extern char *strtok_r();
extern void insque();

IDIOM(strtok_r_with_no_prototype)
{
    strtok_r(from[0], ",", to);
}

IDIOM(insque_with_no_prototype)
{
    void **element = from[0];
    element[0] = element[1] = NULL;
    insque(element, to);
}
