// Lets Ctrl-C end a long loop that runs without the interpreter's lock.
#pragma once

#include <atomic>

namespace covey {

// Signals reach only the main thread. It passes them on to Python's other threads through this.
struct StopFlag {
  std::atomic<bool> raised{false};
};

// Throws if a signal handler raised, or if the flag that this thread watches is up. Call it about
// once a millisecond or less often. On a pool's own workers it does nothing.
void check_interrupt();

}  // namespace covey
