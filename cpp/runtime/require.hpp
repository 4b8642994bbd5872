#pragma once

#include <stdexcept>

namespace covey {

// Reaches Python as a ValueError.
inline void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

}  // namespace covey
