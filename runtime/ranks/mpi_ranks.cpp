#include <starpu_mpi.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <numeric>
#include <optional>
#include <thread>

#include "graphs/error.hpp"
#include "runtime/files/atomic_file.hpp"
#include "runtime/ranks/ranks.hpp"

namespace taskrun {
namespace {

using namespace std::chrono_literals;

enum Tag { parcel_tag, failure_tag };

bool is_finalized() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  return finalized != 0;
}

// MPI would spin, and ranks may share a core.
void await(std::span<MPI_Request> requests) {
  const auto start = std::chrono::steady_clock::now();
  for (int done = 0;;) {
    MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
    if (done != 0) return;
    if (std::chrono::steady_clock::now() - start < 5ms)
      std::this_thread::yield();
    else
      std::this_thread::sleep_for(100us);
  }
}

template <class Start>
void perform(const Start& start) {
  MPI_Request request = MPI_REQUEST_NULL;
  start(&request);
  await({&request, 1});  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): that tests it
}

class Communicator {
 public:
  Communicator(MPI_Comm from, int key) {
    MPI_Comm_split(from, 0, key, &handle);
    MPI_Comm_set_errhandler(handle, MPI_ERRORS_ARE_FATAL);
  }
  ~Communicator() {
    if (!is_finalized()) MPI_Comm_free(&handle);
  }
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  MPI_Comm handle = MPI_COMM_NULL;
};

// It listens on every communicator that it has seen until it stops.
class StarpuMpi {
 public:
  static std::shared_ptr<StarpuMpi> joined_by(const std::shared_ptr<Communicator>& channel) {
    static std::weak_ptr<StarpuMpi> living;
    std::shared_ptr<StarpuMpi> one = living.lock();
    if (!one) {
      if (starpu_mpi_init_comm(nullptr, nullptr, 0, channel->handle) != 0)
        throw RunError("StarPU-MPI cannot start");
      living = one = std::make_shared<StarpuMpi>();
    } else if (std::ranges::count(one->channels_, channel) == 0) {
      starpu_mpi_comm_register(channel->handle);
    }
    one->channels_.push_back(channel);
    return one;
  }

  ~StarpuMpi() {
    if (!is_finalized()) starpu_mpi_shutdown_comm(channels_.front()->handle);
  }

 private:
  std::vector<std::shared_ptr<Communicator>> channels_;
};

[[noreturn]] void end_all(MPI_Comm ranks, int status, const std::string& message) {
  static std::mutex first;
  first.lock();
  AtomicFile::abandon();
  std::fflush(stdout);
  std::fprintf(stderr, "taskrun: %s\n", message.c_str());
  MPI_Abort(ranks, status);
  _exit(status);
}

// On rank 0, it hears of the others' failures, whatever the rank itself is waiting for.
class Listener {
 public:
  explicit Listener(MPI_Comm ranks) : ranks_(ranks), thread_([this] { listen(); }) {
    // MPI_Finalize deletes these first.
    MPI_Comm_create_keyval(
        MPI_COMM_NULL_COPY_FN,
        [](MPI_Comm, int, void* listener, void*) {
          return static_cast<Listener*>(listener)->stop();
        },
        &key_, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key_, this);
  }
  ~Listener() {
    if (is_finalized()) return;
    MPI_Comm_delete_attr(MPI_COMM_SELF, key_);
    MPI_Comm_free_keyval(&key_);
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

 private:
  int stop() {
    {
      const std::scoped_lock lock(mutex_);
      is_stopped_ = true;
    }
    stopped_.notify_one();
    thread_.join();
    return MPI_SUCCESS;
  }

  void listen() {
    std::unique_lock lock(mutex_);
    for (int found = 0; !stopped_.wait_for(lock, 100ms, [this] { return is_stopped_; });) {
      MPI_Status about{};
      MPI_Iprobe(MPI_ANY_SOURCE, failure_tag, ranks_, &found, &about);
      if (found == 0) continue;
      int length = 0;
      MPI_Get_count(&about, MPI_CHAR, &length);
      std::string text(length, ' ');
      MPI_Recv(text.data(), length, MPI_CHAR, about.MPI_SOURCE, failure_tag, ranks_,
               MPI_STATUS_IGNORE);
      std::this_thread::sleep_for(300ms);  // if all fail alike, this rank says so without a name
      end_all(ranks_, text.front(), text.substr(1));
    }
  }

  MPI_Comm ranks_;
  int key_ = MPI_KEYVAL_INVALID;
  std::mutex mutex_;
  std::condition_variable stopped_;
  bool is_stopped_ = false;
  std::thread thread_;
};

// The lowest rank of this one's node.
int first_of_node(MPI_Comm ranks) {
  int first = 0;
  MPI_Comm_rank(ranks, &first);
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Bcast(&first, 1, MPI_INT, 0, node);
  MPI_Comm_free(&node);
  return first;
}

class MpiRanks : public Ranks {
 public:
  MpiRanks(MPI_Comm given, int node, bool sorts_by_node)
      : control_(given, sorts_by_node ? node : 0),
        channel_(std::make_shared<Communicator>(control_.handle, 0)) {
    int size = 0;
    MPI_Comm_rank(control_.handle, &own_);
    MPI_Comm_size(control_.handle, &size);
    node_of_rank_.resize(size);
    MPI_Allgather(&node, 1, MPI_INT, node_of_rank_.data(), 1, MPI_INT, control_.handle);
    posted_.resize(size);
    if (own_ == 0) listener_.emplace(control_.handle);
  }

  std::vector<std::string> gather(const std::string& own) override { return collect(own, false); }

  void broadcast(void* data, int bytes) override {
    perform([&](MPI_Request* request) {
      MPI_Ibcast(data, bytes, MPI_BYTE, 0, control_.handle, request);
    });
  }

  void trade(std::span<const Parcel> parcels) override {
    constexpr std::int64_t most_bytes = 1 << 30;
    std::vector<MPI_Request> requests;
    for (const auto& [peer, is_sent, data, bytes] : parcels) {
      for (std::int64_t at = 0; at < bytes; at += most_bytes) {
        const auto count = static_cast<int>(std::min(most_bytes, bytes - at));
        if (is_sent)
          MPI_Isend(data + at, count, MPI_BYTE, peer, parcel_tag, control_.handle,
                    &requests.emplace_back());
        else
          MPI_Irecv(data + at, count, MPI_BYTE, peer, parcel_tag, control_.handle,
                    &requests.emplace_back());
      }
    }
    await(requests);
  }

  std::shared_ptr<void> join_starpu() override { return StarpuMpi::joined_by(channel_); }

  // Messages become ready in any order, so each has its own tag.
  void post(_starpu_data_state* handle, int peer, bool is_sent) override {
    const auto start = is_sent ? starpu_mpi_isend_detached : starpu_mpi_irecv_detached;
    if (start(handle, peer, posted_[peer][is_sent ? 1 : 0]++, channel_->handle, nullptr, nullptr) !=
        0)
      throw RunError("StarPU-MPI refused a message");
  }

  void fail(const std::exception_ptr& failure) override {
    auto [status, message] = status_of(failure);
    if (own_ == 0) end_all(control_.handle, status, message);
    std::array<char, MPI_MAX_PROCESSOR_NAME + 1> node{};
    int length = 0;
    MPI_Get_processor_name(node.data(), &length);
    message = fmt::format("rank {} on {}: {}", own_, node.data(), message);
    const std::string text = static_cast<char>(status) + message;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(text.data(), static_cast<int>(text.size()), MPI_CHAR, 0, failure_tag, control_.handle,
              &request);
    for (int turn = 0, done = 0; turn < 800; ++turn) {  // rank 0 may be gone
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      std::this_thread::sleep_for(10ms);
    }
    end_all(control_.handle, status, message);  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
  }

 private:
  std::vector<std::string> all_gather(const std::string& own) override {
    return collect(own, true);
  }

  std::vector<std::string> collect(const std::string& own, bool on_all) {
    const auto length = static_cast<int>(own.size());
    std::vector<int> lengths(size()), starts(size());
    perform([&](MPI_Request* request) {
      MPI_Iallgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, control_.handle, request);
    });
    std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
    const bool gets_them = on_all || own_ == 0;
    std::string all(gets_them ? starts.back() + lengths.back() : 0, ' ');
    perform([&](MPI_Request* request) {
      if (on_all)
        MPI_Iallgatherv(own.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(),
                        MPI_CHAR, control_.handle, request);
      else
        MPI_Igatherv(own.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(),
                     MPI_CHAR, 0, control_.handle, request);
    });
    std::vector<std::string> parts;
    for (int rank = 0; gets_them && rank < size(); ++rank)
      parts.push_back(all.substr(starts[rank], lengths[rank]));
    return parts;
  }

  Communicator control_;
  std::shared_ptr<Communicator> channel_;            // StarPU-MPI's
  std::vector<std::array<std::int64_t, 2>> posted_;  // by peer: received, and sent
  std::optional<Listener> listener_;
};

void require_threads() {
  int level = 0;
  MPI_Query_thread(&level);
  if (level >= MPI_THREAD_MULTIPLE) return;
  throw InputError(
      "MPI has the thread level MPI_THREAD_{}, but taskrun needs MPI_Init_thread to give "
      "MPI_THREAD_MULTIPLE",
      level == MPI_THREAD_SINGLE     ? "SINGLE"
      : level == MPI_THREAD_FUNNELED ? "FUNNELED"
                                     : "SERIALIZED");
}

}  // namespace

std::shared_ptr<Ranks> Ranks::of_launcher() {
  const int started = Launcher::of_environment().size;
  if (started <= 1) return nullptr;
  setenv("OMPI_MCA_orte_execute_quiet", "1", 0);  // MPI_Abort would add a message of its own
  int level = 0;
  int size = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  require_threads();
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != started)
    throw InputError(
        "{} processes were started, but MPI joins {}; use the launcher of the MPI that taskrun was "
        "built with, as in 'srun --mpi=pmix', or set TASKRUN_MPI=off",
        started, size);
  return {new MpiRanks(MPI_COMM_WORLD, first_of_node(MPI_COMM_WORLD), true), [](Ranks* ranks) {
            ranks->share(std::string());  // a late failure still finds the listener
            delete ranks;
            MPI_Finalize();
          }};
}

std::shared_ptr<Ranks> Ranks::of_host(int communicator) {
  int is_initialized = 0;
  MPI_Initialized(&is_initialized);
  if (is_initialized == 0 || is_finalized())
    throw InputError("MPI is not running; call MPI_Init_thread first");
  require_threads();
  MPI_Comm given = MPI_Comm_f2c(communicator);
  if (given == MPI_COMM_NULL || given == MPI_Comm())
    throw InputError("{} is not the Fortran handle of a communicator", communicator);
  return std::make_shared<MpiRanks>(given, first_of_node(given), false);
}

}  // namespace taskrun
