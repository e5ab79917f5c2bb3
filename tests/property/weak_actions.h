/* Actions with weak references, a weak map and finalizers. */
#ifndef MAYFLY_TESTS_WEAK_ACTIONS_H
#define MAYFLY_TESTS_WEAK_ACTIONS_H

#include "property/actions.h"

void weak_open(void);
void weak_close(void);
void act_weakly(struct player *player);

/* For an audit: follows the object's value in the map, and counts what is known of it. */
void weak_audit_object(struct audit *audit, struct object *object);
/* After an audit, when all garbage should be gone: what is weak leads to exactly what that reached,
 * and every other finalizer has run. */
void weak_check_settled(const struct audit *audit);

#endif
