/* A scenario with the threads and exceptions of C++. */
#include "scenario.h"

#include <stdexcept>
#include <thread>

static void hold_while_unwinding()
{
    thread_local void *local;
    mf_store(&local, new_treasure(1));
    void *own = new_treasure(2);
    for (int i = 0; i < 3; i++) {
        try {
            throw std::runtime_error("on purpose");
        } catch (const std::runtime_error &) {
            await_cycles(1);
        }
    }
    check_treasure(local, 1);
    check_treasure(own, 2);
}

SCENARIO(std_threads)
{
    start_collecting();
    std::thread first(hold_while_unwinding), second(hold_while_unwinding);
    first.join();
    second.join();
    stop_collecting();
}
