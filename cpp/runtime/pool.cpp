#include "runtime/pool.hpp"

#include <algorithm>
#include <chrono>
#include <system_error>
#include <utility>

namespace covey {
namespace {

// A tree's jobs follow each other within microseconds, and waking a sleeper takes tens of them.
constexpr std::chrono::microseconds kSpinTime{500};

// A wait this much longer than the caller's own work means that a worker lost its core mid-task.
constexpr std::chrono::microseconds kStall{500};

// How often a caller that waits for a worker looks for Ctrl-C.
constexpr std::chrono::milliseconds kBetweenLooks{20};

template <class Condition, class Pause>
bool spin_until(const Condition& ready, const Pause& pause) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int poll = 0; poll < 4096; ++poll) {
      if (ready()) return true;
    }
    pause();
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace

template <class Step>
void Pool::attempt(const Step& step) {
  try {
    if (!failed_.raised) step();
  } catch (...) {
    if (!failed_.raised.exchange(true)) error_ = std::current_exception();
  }
}

void Pool::close() {
  {
    std::lock_guard<std::mutex> lock(mutex_);
    closing_ = true;
  }
  wake_.notify_all();
  for (std::thread& worker : workers_) worker.join();
  workers_.clear();
}

void Pool::share(size_t n_tasks, const void* task, Call call) {
  size_t first = 0;
  for (; first < n_tasks && Clock::now() < alone_until_; ++first) call(task, first, 0);
  if (first == n_tasks) return;
  try {
    while (!closing_ && workers_.size() + 1 < std::min<size_t>(n_threads_, n_tasks)) {
      workers_.emplace_back(&Pool::serve, this, static_cast<int>(workers_.size()) + 1);
    }
  } catch (const std::system_error&) {
    // The system has no thread to spare; those that exist do the work.
  }
  task_ = task;
  call_ = call;
  n_tasks_ = n_tasks;
  unfinished_ = n_tasks - first;
  unclaimed_ = n_tasks - first;
  if (sleepers_ > 0) {
    std::lock_guard<std::mutex> lock(mutex_);
    wake_.notify_all();
  }
  const Clock::time_point started = Clock::now();
  claim_tasks(0);
  const Clock::time_point idle = Clock::now();
  if (!spin_until([&] { return unfinished_ == 0; }, [] {})) {
    while (!sleep_until_finished()) attempt(check_interrupt);
    // Working alone for ten times as long as each stall bounds what a busy machine can cost.
    const Clock::duration waited = Clock::now() - idle;
    if (waited > kStall + 2 * (idle - started)) {
      alone_until_ = idle + std::min<Clock::duration>(11 * waited, std::chrono::milliseconds(200));
    }
  }
  if (failed_.raised) {
    failed_.raised = false;
    std::rethrow_exception(std::exchange(error_, nullptr));
  }
}

// Returns false if it is time to look for Ctrl-C. The last task wakes the caller, who cannot poll
// instead: on Windows the shortest sleep lasts 15 ms.
bool Pool::sleep_until_finished() {
  std::unique_lock<std::mutex> lock(mutex_);
  caller_sleeps_ = true;
  const bool is_finished =
      finished_.wait_for(lock, kBetweenLooks, [&] { return unfinished_ == 0; });
  caller_sleeps_ = false;
  return is_finished;
}

void Pool::claim_tasks(int thread) {
  size_t left = unclaimed_;
  while (left > 0) {
    if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    // The job cannot end while a task of it is claimed, so its fields are safe to read.
    attempt([&] { call_(task_, n_tasks_ - left, thread); });
    if (--unfinished_ == 0 && caller_sleeps_) {
      std::lock_guard<std::mutex> lock(mutex_);
      finished_.notify_one();
    }
    left = unclaimed_;
  }
}

void Pool::serve(int thread) {
  watched_flag = &failed_;
  const auto called = [&] { return unclaimed_ > 0 || closing_; };
  while (!closing_) {
    // Yielding gives a busy neighbour its turn at a moment when this thread holds no task.
    if (!spin_until(called, [] { std::this_thread::yield(); })) {
      std::unique_lock<std::mutex> lock(mutex_);
      ++sleepers_;
      wake_.wait(lock, called);
      --sleepers_;
    }
    claim_tasks(thread);
  }
}

}  // namespace covey
