#include "tools/bench/child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "graphs/error.hpp"

namespace taskrun {

std::string output_of(std::vector<std::string> command, double* peak_bytes) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw RunError("cannot make a pipe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child = 0;
  if (peak_bytes != nullptr)
    std::ofstream("/proc/self/clear_refs") << 5;  // or it inherits our peak
  int status = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string output;
  std::array<char, 4096> piece{};
  for (ssize_t length = 0; (length = read(ends[0], piece.data(), piece.size())) > 0;)
    output.append(piece.data(), length);
  close(ends[0]);
  rusage usage{};
  if (status == 0) wait4(child, &status, 0, &usage);
  if (peak_bytes != nullptr) *peak_bytes = 1024 * static_cast<double>(usage.ru_maxrss);
  if (status != 0) throw RunError("the timed command {} failed", command.front());
  return output;
}

std::filesystem::path build_tree() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

}  // namespace taskrun
