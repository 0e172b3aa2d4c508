// What crosses the chip in a cycle. All of this folder is HLS source: C++14 with no heap,
// recursion, exceptions or virtual calls.
//
// A kernel is a pattern's `run`. Its first parameter, the site, has `build()`, `input(i)`,
// `output(i)` and `place(i)`, and the arrays `ByColumn<T>` and `Store<T>`, which hold a span and a
// store once they have been `fit`. In an exported kernel all of those are constants.
#pragma once

#include <cstdint>
#include <cstring>

#include "devices/patterns/inline.hpp"
#include "graphs/wiring.hpp"

namespace taskrun {
namespace chip {

struct Word {
  std::uint64_t part[word_bytes / 8];
};

// The blocks of a call, and the layout of its first port. Addresses are those of block 0.
struct Launch {
  std::int64_t first_block, end_block;
  std::int64_t width, points;

  TASKRUN_INLINE std::int64_t first_column() const { return first_block * width; }
  // In whole bunches, so with some padding.
  TASKRUN_INLINE std::int64_t end_column() const {
    const std::int64_t bunched = (points + bunch - 1) / bunch * bunch;
    return end_block * width < bunched ? end_block * width : bunched;
  }
  // Of the pass that starts at this column.
  TASKRUN_INLINE int columns_from(std::int64_t first, int span) const {
    return end_column() - first < span ? static_cast<int>(end_column() - first) : span;
  }
};

template <class To, class From>
TASKRUN_INLINE To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From), "they must be as wide");
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

template <class Real>
TASKRUN_INLINE Real unpack(const Word& word, Element element, int lane) {
  if (element == Element::float64) return static_cast<Real>(same_bits<double>(word.part[lane]));
  const auto half = static_cast<std::uint32_t>(word.part[lane / 2] >> (lane % 2 * 32));
  return element == Element::float32 ? static_cast<Real>(same_bits<float>(half))
                                     : static_cast<Real>(same_bits<std::int32_t>(half));
}

// Lanes are packed in order, and hold reals.
template <class Real>
TASKRUN_INLINE void pack(Word& word, Element element, int lane, Real value) {
  if (element == Element::float64) {
    word.part[lane] = same_bits<std::uint64_t>(static_cast<double>(value));
    return;
  }
  const std::uint64_t half = same_bits<std::uint32_t>(static_cast<float>(value));
  word.part[lane / 2] = lane % 2 == 0 ? half : word.part[lane / 2] | half << 32;
}

}  // namespace chip
}  // namespace taskrun
