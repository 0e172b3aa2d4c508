#include "graphs/graph_file.hpp"

#include "graphs/extension.hpp"
#include "graphs/shipped.hpp"
#include "graphs/stg.hpp"
#include "taskrun/graph.pb.h"

namespace taskrun {

std::shared_ptr<const GraphFile> GraphFile::open(const std::string& name,
                                                 const std::filesystem::path& folder) {
  if (const auto shipped = shipped_graphs().find(name); shipped != shipped_graphs().end())
    return std::make_shared<GraphFile>(name, std::string(shipped->second), FileFormat::text);

  const std::filesystem::path path = (folder / name).lexically_normal();
  std::error_code ignored;
  if (!path.has_extension() && !exists(path, ignored))
    throw InputError("'{}' is neither a file nor a shipped graph{}", name,
                     suggestion(name, names_of(shipped_graphs())));
  if (is_directory(path, ignored)) throw InputError("{}: is a folder, not a graph", path.string());
  const bool is_stg = has_extension(path, {".stg"});
  const FileFormat format = is_stg ? FileFormat::binary : format_of(path, "graph");
  std::string content = read_whole(path, "graph");
  if (is_stg) content = read_stg(path, content).graph(format);
  auto file = std::make_shared<GraphFile>(path.string(), std::move(content), format);
  file->path_ = weakly_canonical(path);
  return file;
}

GraphFile::GraphFile(std::string name, std::string content, FileFormat format)
    : MessageFile(std::move(name), std::move(content), format,
                  {schema::Graph::default_instance(), "graph", graph_format_version}) {}

const schema::Graph& GraphFile::message() const { return as<schema::Graph>(); }

}  // namespace taskrun
