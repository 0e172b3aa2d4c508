// The processes that run one job. StarPU-MPI moves the data of tasks; all else here is for
// agreeing, files and failures.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

struct _starpu_data_state;

namespace taskrun {

// Unless it says otherwise, every rank makes each call, and in the same order.
class Ranks {
 public:
  // Null unless mpirun or srun has started several. Those of a node get neighbouring numbers.
  static std::shared_ptr<Ranks> of_launcher();
  // From a communicator's Fortran handle. Both throw InputError.
  static std::shared_ptr<Ranks> of_host(int communicator);

  virtual ~Ranks() = default;
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;

  [[nodiscard]] int own() const { return own_; }
  [[nodiscard]] int size() const { return static_cast<int>(node_of_rank_.size()); }
  [[nodiscard]] const std::vector<int>& node_of_rank() const { return node_of_rank_; }

  // What each has given, by rank.
  std::vector<std::string> share(const std::string& own);
  std::vector<std::vector<double>> share(const std::vector<double>& own);
  std::vector<double> sum(const std::vector<double>& own);
  // If the work throws on any rank, this throws on all. The work may `share`, but no more.
  void together(const std::function<void()>& work);

  // Only rank 0 gets anything.
  virtual std::vector<std::string> gather(const std::string& own) = 0;
  // From rank 0.
  virtual void broadcast(void* data, int bytes) = 0;

  struct Parcel {
    int peer;
    bool is_sent;
    std::byte* data;
    std::int64_t bytes;
  };
  // Only the peers take part. It returns when all have gone or come.
  virtual void trade(std::span<const Parcel> parcels) = 0;

  // StarPU-MPI runs while any of what this gives lives, which must be within StarPU's own life.
  virtual std::shared_ptr<void> join_starpu() = 0;
  // Once the tasks that were submitted before are done with the handle. Only the peer takes part.
  virtual void post(_starpu_data_state* handle, int peer, bool is_sent) = 0;

  // For any rank alone. It ends them all, and one message is printed, however many fail.
  [[noreturn]] virtual void fail(const std::exception_ptr& failure) = 0;

 protected:
  Ranks() = default;
  virtual std::vector<std::string> all_gather(const std::string& own) = 0;

  int own_ = 0;
  std::vector<int> node_of_rank_;

 private:
  bool has_heard_of_a_failure_ = false;
};

// How many processes the launcher has started, and this one's number.
struct Launcher {
  static Launcher of_environment();

  int size = 1;
  int rank = 0;
};

// As the command's exit status, with its message.
std::pair<int, std::string> status_of(const std::exception_ptr& failure);

}  // namespace taskrun
