/* Defines what MF_GC_SETTING_ declares. */
#ifndef MAYFLY_CC_SETTINGS_H
#define MAYFLY_CC_SETTINGS_H

#define DEFINE_SETTING(T, name, initial)                                                           \
    void GC_set_##name(T value)                                                                    \
    {                                                                                              \
        GC_##name = value;                                                                         \
    }                                                                                              \
    T GC_get_##name(void)                                                                          \
    {                                                                                              \
        return GC_##name;                                                                          \
    }                                                                                              \
    T GC_##name = initial

#endif
