// NumPy arrays on their way into and out of the kernel.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <initializer_list>
#include <utility>
#include <vector>

namespace covey {

namespace nb = nanobind;

template <class T, int N = 1>
using Input = nb::ndarray<const T, nb::ndim<N>, nb::c_contig, nb::device::cpu>;

// Bind these with `.noconvert()`: a converted copy would take the results with it.
template <class T, int N = 1>
using Output = nb::ndarray<T, nb::ndim<N>, nb::c_contig, nb::device::cpu>;

template <class T>
using Array = nb::ndarray<nb::numpy, T>;

// Hands a vector to NumPy without a copy. Needs the interpreter's lock.
template <class T>
Array<T> to_numpy(std::vector<T> values, std::initializer_list<size_t> shape = {}) {
  auto* held = new std::vector<T>(std::move(values));
  nb::capsule owner(held, [](void* p) noexcept { delete static_cast<std::vector<T>*>(p); });
  if (shape.size() == 0) return Array<T>(held->data(), {held->size()}, owner);
  return Array<T>(held->data(), shape, owner);
}

template <class T>
std::vector<T> to_vector(const Input<T>& array) {
  return std::vector<T>(array.data(), array.data() + array.size());
}

}  // namespace covey
