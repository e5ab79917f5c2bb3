/* Allocates one object and exits. The runner times it from outside. */
#include "memory.h"
#include "peer.h"

int main(void)
{
    peer_start();
    volatile char *object = NEW_DATA(16);
    *object = 1;
    printf("{\"checksum\":\"%d\",\"peak_mib\":%.2f}\n", *object, peak_mib());
    FREE((void *)object);
    return 0;
}
