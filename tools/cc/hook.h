/* How the driver hands over to the hook, the library that it preloads into clang. */
#ifndef MAYFLY_CC_HOOK_H
#define MAYFLY_CC_HOOK_H

/* In the private prefix. */
#define HOOK_FILE "hook.so"

/* Followed by that prefix, it is clang's first argument, and the hook takes it away. If the hook
 * did not load, clang refuses it, and so never compiles without barriers. */
#define HOOK_ARGUMENT "--mayfly-cc-hook="

/* LD_PRELOAD starts with this, then has a colon and the user's value if there is one. The hook is
 * named by a descriptor, since that variable cannot hold a blank or a colon. */
#define HOOK_PRELOAD "/proc/self/fd/%d"

#endif
