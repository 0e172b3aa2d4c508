// Neighbouring tasks of a chain whose kernels run at once on an FPGA, joined by streams.
#pragma once

#include <map>

#include "graphs/design.hpp"
#include "graphs/problem.hpp"

namespace taskrun {

class Group {
 public:
  // A tap's bank is 0 while it goes to memory.
  struct Member {
    int task;
    std::vector<Tap> inputs, outputs;
    int start = 0;  // the step of the group at which it can take its first
    // By earlier member, and then by step of this one: the last of its steps that must be over.
    std::map<int, std::vector<int>> follows{};
  };

  Group(const Problem& problem, const Fabric& fabric) : problem_(problem), fabric_(fabric) {}

  // False if the task must wait for the group to end. The first is always taken.
  bool admit(int task);
  // Its outputs to this buffer go to no memory.
  void keep_on_chip(int buffer);

  [[nodiscard]] const std::vector<Member>& members() const { return members_; }
  // Between members, by their numbers here.
  [[nodiscard]] std::vector<Design::Link> links() const { return links_at(span(fabric_)); }
  [[nodiscard]] Build build_of(const Member& member) const;

 private:
  // Its depth counts rows of a pass.
  using Wire = Design::Link;

  [[nodiscard]] const Circuit& circuit_of(const Member& member) const {
    return *problem_.tasks[member.task].circuit;
  }
  [[nodiscard]] int buffer_of(const Member& member, const Tap& tap) const {
    return problem_.tasks[member.task].buffers[tap.port];
  }
  [[nodiscard]] bool overlap(const Member& a, const Tap& of_a, const Member& b,
                             const Tap& of_b) const;
  [[nodiscard]] bool suits(const Circuit& circuit) const;
  [[nodiscard]] int span(const Fabric& fabric) const;
  [[nodiscard]] std::vector<Design::Link> links_at(int span) const;
  bool connect(Member& next, std::vector<Wire>& wires) const;
  void follow(Member& next, const Wire& wire) const;
  [[nodiscard]] bool can_store(const Member& next, const Tap& output) const;

  const Problem& problem_;
  const Fabric& fabric_;
  std::vector<Member> members_;
  std::vector<Wire> wires_;
};

}  // namespace taskrun
