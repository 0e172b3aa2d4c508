// A graph as it is stored: binary (.pb), text (.txtpb) or JSON (.json).
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace google::protobuf {
class Arena;
class Message;
}  // namespace google::protobuf

namespace taskrun {

namespace schema {
class Graph;
}

constexpr unsigned graph_format_version = 1;

enum class GraphFormat { binary, text, json };

// By the extension, in any letter case.
GraphFormat graph_format_of(const std::filesystem::path& path);

class GraphFile {
 public:
  // A shipped graph's name, or a path from `folder`.
  static std::shared_ptr<const GraphFile> open(const std::string& name,
                                               const std::filesystem::path& folder = {});

  // `name` is what messages call it.
  GraphFile(std::string name, std::string content, GraphFormat format);
  ~GraphFile();
  GraphFile(const GraphFile&) = delete;
  GraphFile& operator=(const GraphFile&) = delete;

  [[nodiscard]] const std::string& name() const { return name_; }
  // Empty unless it came from a file.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const schema::Graph& message() const { return *message_; }
  [[nodiscard]] std::string serialize(GraphFormat format) const;

  // Such as "a.txtpb:12: steps[1].task". This searches, so it is for messages only.
  [[nodiscard]] std::string locate(const google::protobuf::Message& part) const;

 private:
  std::string parse(bool allow_unknown_fields);

  std::string name_;
  std::filesystem::path path_;
  std::string content_;
  GraphFormat format_;
  std::unique_ptr<google::protobuf::Arena> arena_;
  schema::Graph* message_;
};

// Where something was written.
struct Place {
  const GraphFile* file = nullptr;
  const google::protobuf::Message* part = nullptr;

  [[nodiscard]] std::string text() const { return file->locate(*part); }
};

}  // namespace taskrun
