#include "tools/vitis/project.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <sstream>

#include "graphs/error.hpp"
#include "graphs/message_file.hpp"

namespace taskrun {
namespace {

using Kind = Design::Argument::Kind;

// And those that it includes in turn.
void add_headers(std::string_view text, Project& project) {
  const std::string_view directive = "#include ";
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(directive)) continue;
    const size_t start = directive.size() + 1;
    const std::string name = line.substr(start, line.find_first_of("\">", start) - start);
    // A user's codelet includes the library's header. Vitis gets one without the library.
    const auto header = kernel_headers().find(
        name == "taskrun/columns.hpp" ? "devices/fpga/chip/users_columns.hpp" : name);
    if (header != kernel_headers().end() &&
        project.emplace("include/" + name, header->second).second)
      add_headers(header->second, project);
  }
}

// Gives the name by which a kernel includes it.
std::string add_source(const std::string& source, std::map<std::string, std::string>& users,
                       Project& project) {
  if (kernel_headers().contains(source)) return source;
  const auto [name, is_new] =
      users.emplace(source, fmt::format("user/codelets_{}.hpp", users.size() + 1));
  if (is_new)
    add_headers(project["include/" + name->second] = read_whole(source, "source of a codelet"),
                project);
  return name->second;
}

std::string argument_on(const Design::Kernel& kernel, Kind kind, int link) {
  const auto argument = std::find_if(
      kernel.arguments.begin(), kernel.arguments.end(),
      [&](const Design::Argument& one) { return one.kind == kind && one.index == link; });
  return fmt::format("{}_1.{}", kernel.name, argument->name);
}

std::string link_configuration(const Design& design, const Fabric& fabric) {
  std::string text = "[connectivity]\n";
  for (const Design::Kernel& kernel : design.kernels) {
    text += fmt::format("nk={0}:1:{0}_1\n", kernel.name);
    for (const Design::Argument& argument : kernel.arguments)
      if (argument.is_buffer())
        text += fmt::format("sp={}_1.{}:{}\n", kernel.name, argument.name,
                            fabric.banks[kernel.bank_of(argument)]);
  }
  for (int index = 0; index < std::ssize(design.links); ++index) {
    const Design::Link& link = design.links[index];
    text += fmt::format("stream_connect={}:{}:{}\n",
                        argument_on(design.kernels[link.from], Kind::stream_out, index),
                        argument_on(design.kernels[link.to], Kind::stream_in, index), link.depth);
  }
  return text;
}

std::string script(const Design& design, const Fabric& fabric) {
  return fmt::format(R"script(#!/usr/bin/env bash
# Builds taskrun.xclbin with Vitis.
set -euo pipefail
platform=${{1:?usage: build.sh PLATFORM [hw|hw_emu|sw_emu]}}
common=(--target "${{2:-hw}}" --platform "$platform")
cd "$(dirname "$0")"

kernels=(
  {}
)
for kernel in "${{kernels[@]}}"; do
  v++ --compile "${{common[@]}}" --kernel "$kernel" --hls.clock "{:.0f}:$kernel" -I include \
    --output "$kernel.xo" "kernels/$kernel.cpp"
done
v++ --link "${{common[@]}}" --config link.cfg --output taskrun.xclbin "${{kernels[@]/%/.xo}}"
)script",
                     fmt::join(names_of(design.kernels), "\n  "), fabric.clock_hertz);
}

}  // namespace

Project vitis_project(const Design& design, const Fabric& fabric) {
  Project project{{"link.cfg", link_configuration(design, fabric)},
                  {build_script, script(design, fabric)}};
  std::map<std::string, std::string> users;  // their files' names here, by their paths
  for (int index = 0; index < std::ssize(design.kernels); ++index) {
    const Design::Kernel& kernel = design.kernels[index];
    const std::string text =
        kernel_source(design, index, add_source(kernel.circuit->source, users, project));
    add_headers(project[fmt::format("kernels/{}.cpp", kernel.name)] = text, project);
  }
  return project;
}

}  // namespace taskrun
