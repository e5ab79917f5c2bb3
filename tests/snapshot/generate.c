/* Writes a made-up snapshot to standard output. */
#include "synthetic.h"

#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    static struct snapshot_encoder out;
    begin_in_file(&out, stdout);
    if (argc == 2 && strcmp(argv[1], "sample") == 0) {
        put_sample(&out);
    } else if (argc != 3 || !put_shape(&out, argv[1], strtoull(argv[2], NULL, 10))) {
        fprintf(stderr, "usage: %s sample | (list|wide|indexed|tree|random|stale) OBJECTS\n",
                argv[0]);
        return 2;
    }
    return snapshot_end(&out) || fflush(stdout);
}
