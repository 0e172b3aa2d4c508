#include "devices/cuda/branches.hpp"

#include <set>

#include "devices/cuda/capture.hpp"

namespace taskrun {
namespace {

using Nodes = std::vector<cudaGraphNode_t>;

// What the next launch would follow.
Nodes frontier(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  const cudaGraphNode_t* nodes = nullptr;
  size_t count = 0;
  check_cuda(
      cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &nodes, NO_EDGE_DATA & count),
      "to follow a capture");
  return {nodes, nodes + count};
}

void follow(const std::set<cudaGraphNode_t>& wanted, cudaStream_t stream) {
  Nodes nodes(wanted.begin(), wanted.end());
  check_cuda(cudaStreamUpdateCaptureDependencies(stream, nodes.data(), NO_EDGE_DATA nodes.size(),
                                                 cudaStreamSetCaptureDependencies),
             "to branch a capture");
}

}  // namespace

void capture_branches(const Needs& needs, const std::function<void(int)>& launch, Stream stream) {
  auto* const capturing = static_cast<cudaStream_t>(stream);
  const Nodes start = frontier(capturing);
  std::vector<Nodes> ends;
  std::set<cudaGraphNode_t> loose;
  for (int index = 0; index < std::ssize(needs); ++index) {
    std::set<cudaGraphNode_t> before;
    if (needs[index].empty()) before.insert(start.begin(), start.end());
    for (const int earlier : needs[index])
      before.insert(ends[earlier].begin(), ends[earlier].end());
    follow(before, capturing);
    launch(index);
    ends.push_back(frontier(capturing));
    for (cudaGraphNode_t node : before) loose.erase(node);
    loose.insert(ends.back().begin(), ends.back().end());
  }
  follow(loose, capturing);
}

}  // namespace taskrun
