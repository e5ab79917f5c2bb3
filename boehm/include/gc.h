/* The older name of <gc/gc.h>. */
#include <gc/gc.h>
