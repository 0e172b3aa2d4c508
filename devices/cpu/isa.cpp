#include "devices/cpu/isa.hpp"

#include <cstdlib>
#include <optional>

#include "graphs/error.hpp"

namespace taskrun {
namespace {

bool cpu_has(Isa isa) {
#ifdef __x86_64__
  if (isa == Isa::avx512)
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  if (isa == Isa::avx2) return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#endif
  return isa == Isa::portable;
}

Isa choose() {
  const char* wanted = std::getenv("TASKRUN_ISA");
  std::optional<Isa> best;
  for (const Isa isa : {TASKRUN_BUILT_ISAS})
    if (cpu_has(isa) && (wanted == nullptr || name_of(isa) == wanted)) best = isa;
  if (best) return *best;
  if (wanted != nullptr)
    throw InputError("TASKRUN_ISA={}: this build or this CPU lacks that instruction set", wanted);
  throw InputError(
      "this build needs {}, which this CPU lacks; build here, or with "
      "-DTASKRUN_ISAS=all",
      name_of(Isa::TASKRUN_NARROWEST_ISA));
}

}  // namespace

Isa best_isa() {
  static const Isa best = choose();
  return best;
}

std::string_view name_of(Isa isa) {
  return isa == Isa::avx512 ? "avx512" : isa == Isa::avx2 ? "avx2" : "portable";
}

}  // namespace taskrun
