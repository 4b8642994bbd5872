// What depends on the processor or the compiler. Hot loops are written once, in plain C++;
// `vectorized` compiles each a second time for AVX2 and chooses between the two at run time.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>

// On Windows every compiler takes the paths that MSVC does, so that MinGW can check them.
#if defined(_WIN32)
#include <intrin.h>
#endif

// There, GCC would also misalign the AVX2 registers that it keeps on the stack.
#if defined(__GNUC__) && defined(__x86_64__) && !defined(_WIN32)
#define COVEY_AVX2 1
#endif

// Hints to GCC about the loop that follows.
#if defined(__GNUC__) && !defined(__clang__)
// It is short, and unrolling it early would keep it from being vectorised.
#define COVEY_KEEP_LOOP _Pragma("GCC unroll 2")
// It cannot be vectorised, and its body is no longer than its counting.
#define COVEY_UNROLL _Pragma("GCC unroll 8")
// No turn reads what another writes.
#define COVEY_INDEPENDENT _Pragma("GCC ivdep")
#else
#define COVEY_KEEP_LOOP
#define COVEY_UNROLL
#define COVEY_INDEPENDENT
#endif

namespace covey {

inline bool has_avx2() {
#ifdef COVEY_AVX2
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#else
  return false;
#endif
}

inline std::atomic<bool> avx2_enabled{has_avx2()};

#ifdef COVEY_AVX2
template <class Loop>
#ifndef __SANITIZE_ADDRESS__  // Functions this long take minutes to instrument.
__attribute__((flatten))
#endif
__attribute__((target("avx2,bmi,bmi2,popcnt"))) auto with_avx2(const Loop& loop) {
  return loop();
}
#endif

// Runs `loop`, and all that it calls inline, on the widest instructions that this processor has.
template <class Loop>
auto vectorized(const Loop& loop) {
#ifdef COVEY_AVX2
  if (avx2_enabled.load(std::memory_order_relaxed)) return with_avx2(loop);
#endif
  return loop();
}

inline void prefetch([[maybe_unused]] const void* address) {
#if defined(__GNUC__)
  __builtin_prefetch(address);
#endif
}

inline uint64_t load_little_endian(const void* address) {
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "covey needs a little-endian processor."
#endif
  uint64_t word;
  std::memcpy(&word, address, sizeof word);
  return word;
}

// The position of the lowest set bit of a word that is not zero.
inline int lowest_bit(uint64_t word) {
#if defined(_WIN32)
  unsigned long position;
  _BitScanForward64(&position, word);
  return static_cast<int>(position);
#else
  return __builtin_ctzll(word);
#endif
}

}  // namespace covey
