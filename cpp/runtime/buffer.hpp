#pragma once

#include <cstddef>
#include <memory>
#include <new>

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace covey {

// An array of plain values that is left uninitialised, so that the threads that fill it share the
// cost of its pages. It starts on a cache line, and a large one asks for huge pages.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t size) : size_(size) {
    const size_t bytes = size * sizeof(T);
    const size_t alignment = bytes >= kHugePage ? kHugePage : 64;
    const std::align_val_t aligned{alignment};
    values_ = {static_cast<T*>(::operator new(bytes, aligned)), Release{aligned}};
#if defined(__linux__)
    if (alignment == kHugePage) madvise(values_.get(), bytes, MADV_HUGEPAGE);
#endif
  }

  size_t size() const { return size_; }
  T* data() { return values_.get(); }
  const T* data() const { return values_.get(); }
  T& operator[](size_t index) { return data()[index]; }
  const T& operator[](size_t index) const { return data()[index]; }

 private:
  static constexpr size_t kHugePage = size_t{1} << 21;
  struct Release {
    std::align_val_t alignment;
    void operator()(T* values) const { ::operator delete(values, alignment); }
  };

  size_t size_ = 0;
  std::unique_ptr<T, Release> values_;
};

}  // namespace covey
