/* A module that scenarios load and unload. It has roots, and does not call Mayfly. */
#include <pthread.h>

void *module_global;
void *module_table[128 * 1024];
_Thread_local void *module_local[1024];

int module_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);
int module_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    return pthread_create(thread, NULL, run, argument);
}
