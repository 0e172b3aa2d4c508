// The instruction sets that the build has CPU kernels for, and the choice between them.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

namespace taskrun {

enum class Isa { portable, avx2, avx512 };

// The widest that both the build and this CPU have; TASKRUN_ISA in the environment narrows it.
Isa best_isa();

std::string_view name_of(Isa isa);

constexpr std::int64_t register_bytes(Isa isa) { return std::int64_t{16} << static_cast<int>(isa); }

// Calls `choose` with the best one as a compile-time constant.
template <class Choose>
auto with_best_isa(const Choose& choose) {
  [[maybe_unused]] const Isa isa = best_isa();
#ifdef TASKRUN_HAS_avx512
  if (isa == Isa::avx512) return choose(std::integral_constant<Isa, Isa::avx512>());
#endif
#ifdef TASKRUN_HAS_avx2
  if (isa == Isa::avx2) return choose(std::integral_constant<Isa, Isa::avx2>());
#endif
  return choose(std::integral_constant<Isa, Isa::TASKRUN_NARROWEST_ISA>());
}

}  // namespace taskrun
