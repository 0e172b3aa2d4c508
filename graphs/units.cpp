#include "graphs/units.hpp"

#include <udunits2.h>

#include <memory>
#include <mutex>

namespace taskrun {

bool same_unit(const std::string& a, const std::string& b) {
  if (a == b) return true;

  static std::mutex library;
  const std::scoped_lock lock(library);
  const ut_error_message_handler hosts_handler = ut_set_error_message_handler(ut_ignore);
  static const ut_system* const system = ut_read_xml(nullptr);
  using Unit = std::unique_ptr<ut_unit, decltype(&ut_free)>;
  const Unit first(ut_parse(system, a.c_str(), UT_UTF8), ut_free);
  const Unit second(ut_parse(system, b.c_str(), UT_UTF8), ut_free);
  const bool same = first && second && ut_compare(first.get(), second.get()) == 0;
  ut_set_error_message_handler(hosts_handler);
  return same;
}

}  // namespace taskrun
