mayfly_suite(weak weak.c)
mayfly_suite(weak_maps weak_maps.c)
mayfly_suite(finalizers finalizers.c)
mayfly_suite(links links.c)
