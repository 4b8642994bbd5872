// Lets Ctrl-C end a long loop that runs without the interpreter's lock.
#pragma once

#include <atomic>

namespace covey {

// Signals reach only the main thread. It passes them on to other threads through this.
struct StopFlag {
  std::atomic<bool> raised{false};
};

inline thread_local const StopFlag* watched_flag = nullptr;

// Throws if a signal handler raised, or if the flag that this thread watches is up. Call it about
// once a millisecond or less often.
void check_interrupt();

}  // namespace covey
