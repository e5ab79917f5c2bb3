/* A module that scenarios load and unload. It has roots, and no calls. */
void *module_global;
void *module_table[128 * 1024];
_Thread_local void *module_local[1024];
