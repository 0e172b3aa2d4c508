#include "devices/fpga/circuits.hpp"

#include <cxxabi.h>

#include <cstdlib>

namespace taskrun {

std::string name_of_type(const std::type_info& type) {
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  return name.get();
}

Element element_of(ElementType type, Precision precision) {
  if (type == ElementType::integer) return Element::int32;
  return element_bytes(type, precision) == sizeof(double) ? Element::float64 : Element::float32;
}

}  // namespace taskrun
