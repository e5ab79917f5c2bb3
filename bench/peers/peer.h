/* What a workload may ask of a memory manager. The build names one adapter in PEER_HEADER.
 *
 *   TYPE(name, T, fields...)   declares a type and its pointer fields, at file scope
 *   NEW(name)                  an object of that type; the caller sets every field
 *   NEW_DATA(bytes)            memory that holds no pointers, not necessarily zeroed
 *   NEW_POINTERS(count)        an array of null pointers
 *   RESIZE(object, old_bytes, bytes)    realloc
 *   STORE, LOAD, CAS, EXCHANGE, COPY    pointer accesses, with the meanings of mf_store and its kin
 *   FREE(object)               nothing under a collector
 *   PEER_FREES                 whether the program must free; guards code that only serves that
 *   peer_start()               called first in main
 *
 * The probes and the awkward programs use more, and the floor is built without them. STRDUP and
 * NEW_ALIGNED(bytes, alignment) are in the other adapters, and the rest only in those of
 * collectors. A probe is left out for a peer that lacks what it measures.
 */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include PEER_HEADER

#endif
