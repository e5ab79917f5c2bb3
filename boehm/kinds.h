/* Boehm's numbered kinds of objects. */
#ifndef MAYFLY_BOEHM_KINDS_H
#define MAYFLY_BOEHM_KINDS_H

#include "common.h"

/* Writes what the program, or else the object's kind, says that it is. */
void kind_describe(void *object, char text[GC_TYPE_DESCR_LEN]);

#endif
