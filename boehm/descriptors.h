/* Boehm's descriptors: one word that says where an object has pointers. */
#ifndef MAYFLY_BOEHM_DESCRIPTORS_H
#define MAYFLY_BOEHM_DESCRIPTORS_H

#include "common.h"

/* A new kind of the runtime's whose objects have the descriptor, or NULL if memory runs out. With
 * `add_size`, each object's size is added to the descriptor. Unless `period_words` is 0, the
 * descriptor is of each element of an array. */
struct mf_kind_ *descriptor_new_kind(GC_word descriptor, bool add_size, size_t period_words);

void descriptor_set_procedure(unsigned number, GC_mark_proc procedure);

#endif
