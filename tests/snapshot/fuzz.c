/* The libFuzzer entry for the snapshot reader. fuzz.sh builds and runs it. */
#include "exercise.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size);

int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size)
{
    unsigned char *sealed = memcpy(new_array(size, 1), data, size);
    reseal(sealed, size);
    exercise(sealed, size);
    free(sealed);
    return 0;
}
