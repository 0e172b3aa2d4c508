#pragma once

#include <numeric>
#include <vector>

namespace taskrun {

class DisjointSets {
 public:
  explicit DisjointSets(size_t size) : parent_(size) {
    std::iota(parent_.begin(), parent_.end(), 0);
  }

  int leader(int member) {
    while (parent_[member] != member) member = parent_[member] = parent_[parent_[member]];
    return member;
  }

  void join(const std::vector<int>& members) {
    for (const int member : members) {
      const int first = leader(members.front());
      parent_[leader(member)] = first;
    }
  }

 private:
  std::vector<int> parent_;
};

}  // namespace taskrun
