/* Borrows the demangler of libstdc++, which is loaded only for a program in C++. */
#include "demangle.h"
#include "input.h"
#include "support.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

typedef char *demangler(const char *symbol, char *buffer, size_t *length, int *status);

bool is_mangled(const char *symbol)
{
    return symbol && strncmp(symbol, "_Z", 2) == 0;
}

static demangler *find_demangler(void)
{
    static demangler *found;
    static bool sought;
    void *library = sought ? NULL : dlopen("libstdc++.so.6", RTLD_LAZY);
    sought = true;
    if (library)
        *(void **)&found = dlsym(library, "__cxa_demangle");
    return found;
}

char *new_variable_name(const char *symbol)
{
    demangler *demangle = is_mangled(symbol) ? find_demangler() : NULL;
    char *name = demangle ? demangle(symbol, NULL, NULL, &(int){0}) : NULL;
    if (!name)
        return new_text("%s", symbol);
    char *plain = new_plain_text((const unsigned char *)name, strlen(name));
    free(name);
    return plain;
}

char *new_function_name(const char *symbol)
{
    char *name = new_variable_name(symbol), *at = is_mangled(symbol) ? strrchr(name, ')') : NULL;
    for (int depth = 0; at && at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (!depth) {
            *at = '\0';
            break;
        }
    }
    return name;
}
