// A file that is replaced only by a complete new one.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace taskrun {

class AtomicFile {
 public:
  // Throws InputError if `bytes` could not be written there. It leaves nothing behind.
  explicit AtomicFile(std::string name, double bytes = 0);

  [[nodiscard]] const std::string& name() const { return name_; }
  // A terminal, a pipe or /dev/null, which takes text as it comes.
  [[nodiscard]] bool is_stream() const { return is_stream_; }

  // `write` gets a temporary path beside the file. Both throw RunError.
  void replace(const std::function<void(const std::filesystem::path&)>& write) const;
  void replace_with(std::string_view content) const;

  // For a signal handler: removes the temporary file, if one is being written.
  static void abandon();
  // The same for a file that another rank writes, which may be killed. Empty: none.
  static void watch_over(std::string temporary);
  [[nodiscard]] const std::filesystem::path& temporary() const { return temporary_; }

 private:
  std::string name_;
  std::filesystem::path target_;  // behind any links
  std::filesystem::path temporary_;
  bool is_stream_ = false;
};

// Throws InputError if `written` is one of the other paths. Empty ones do not count.
void refuse_overwriting(const std::string& written, const std::vector<std::string>& others);

}  // namespace taskrun
