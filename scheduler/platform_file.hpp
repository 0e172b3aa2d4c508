// Platforms as they are stored.
#pragma once

#include <map>
#include <string>

#include "graphs/codelet.hpp"
#include "graphs/message_file.hpp"

namespace taskrun {

constexpr unsigned platform_format_version = 1;

// The text of each file in scheduler/platforms, by name.
const std::map<std::string, std::string_view>& shipped_platforms();

// Figures of codelets that the catalog lacks.
enum class Strangers { refused, kept };

// A shipped platform's name, or a path. Both throw InputError with the place of a wrong figure.
Platform open_platform(const std::string& name, const Catalog& catalog);
Platform parse_platform(const std::string& name, std::string content, FileFormat format,
                        const Catalog& catalog, Strangers strangers = Strangers::refused);

std::string platform_text(const Platform& platform, FileFormat format);

}  // namespace taskrun
