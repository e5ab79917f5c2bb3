/* Keeps the set of features in use. */
#include "grey/features_in_use.h"

_Atomic unsigned features_in_use;
