// Threads that live no longer than one public call, which keeps `fork` safe.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/interrupt.hpp"

namespace covey {

// The caller works too, and tasks are claimed one at a time, so nobody waits for a thread that the
// system has not scheduled. Workers start with the first job that has more than one task.
class Pool {
 public:
  explicit Pool(int n_threads) : n_threads_(n_threads < 1 ? 1 : n_threads) {}
  ~Pool() { close(); }

  int size() const { return n_threads_; }
  void close();

  // Calls task(index, thread) for each index below n_tasks, with thread below size(). Work that
  // is not `worth_sharing` stays on the caller. The first exception ends the job and is rethrown.
  template <class Task>
  void run(size_t n_tasks, const Task& task, bool worth_sharing = true) {
    if (n_threads_ == 1 || n_tasks < 2 || !worth_sharing) {
      for (size_t index = 0; index < n_tasks; ++index) task(index, 0);
      return;
    }
    share(n_tasks, &task, [](const void* erased, size_t index, int thread) {
      (*static_cast<const Task*>(erased))(index, thread);
    });
  }

  // Calls task(begin, end, thread) on consecutive blocks that cover n_items, and heeds Ctrl-C.
  template <class Task>
  void run_blocks(size_t n_items, size_t block_size, const Task& task) {
    run((n_items + block_size - 1) / block_size, [&](size_t block, int thread) {
      check_interrupt();
      const size_t begin = block * block_size;
      task(begin, n_items - begin < block_size ? n_items : begin + block_size, thread);
    });
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Call = void (*)(const void*, size_t, int);

  void share(size_t n_tasks, const void* task, Call call);
  template <class Step>
  void attempt(const Step& step);
  bool sleep_until_finished();
  void claim_tasks(int thread);
  void serve(int thread);

  int n_threads_;
  std::vector<std::thread> workers_;
  const void* task_ = nullptr;
  Call call_ = nullptr;
  size_t n_tasks_ = 0;
  Clock::time_point alone_until_;
  std::exception_ptr error_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::condition_variable finished_;
  alignas(64) std::atomic<size_t> unclaimed_{0};
  alignas(64) std::atomic<size_t> unfinished_{0};
  alignas(64) std::atomic<int> sleepers_{0};
  std::atomic<bool> caller_sleeps_{false};
  StopFlag failed_;
  std::atomic<bool> closing_{false};
};

}  // namespace covey
