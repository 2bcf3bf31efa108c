#include "processes.h"

#include <exception>
#include <new>
#include <string>

#include "core/text.h"
#include "launcher.h"
#include "terminal.h"

#ifdef RANKSTREAM_MPI
#include "mpi/world.h"
#endif

namespace rankstream::cli {
namespace {

struct Outcome {
  Exit status = done;
  const char* level = nullptr;  // Set if there is a failure to explain.
  std::string message = {};
};

// Call while an exception is being handled.
Outcome explain_failure() {
  try {
    throw;
  } catch (const InputError& problem) {
    return {bad_input, "error", problem.what()};
  } catch (const CancelledError&) {
    return {interrupted, "stopped", "Interrupted. Nothing was written."};
  } catch (const std::bad_alloc&) {
    return {failed, "error",
            "Out of memory. Use fewer rows, a smaller network, or a machine with more."};
  } catch (const std::exception& problem) {
    return {failed, "error", problem.what()};
  }
}

#ifdef RANKSTREAM_MPI

std::optional<mpi::World> world;

int run_launched(const Launch& launch, const std::function<Exit()>& program) {
  if (launch.offers_mpi) world.emplace();
  if (!world || (world->count() == 1 && launch.has_others)) {
    if (world) static_cast<void>(world->end(bad_input, true));
    world.reset();
    refuse(
        "{} shows that this is one of several processes, but they cannot reach each other, so each "
        "would train a copy and write the same file. Start them with the mpirun of the MPI that "
        "rankstream was built with, or with srun --mpi=pmix. If each has a job of its own, set "
        "RANKSTREAM_MPI=0.",
        launch.variable);
  }
  mpi::World& all = *world;
  keep_quiet(!all.is_root());
  std::optional<Outcome> own;
  try {
    own = Outcome{program()};
  } catch (const mpi::Abandoned&) {
    own.reset();
  } catch (const std::exception&) {
    own = explain_failure();
  }
  const bool has_failed = own && own->level != nullptr;
  const auto ending = all.end(own ? std::optional<int>(own->status) : std::nullopt, has_failed);
  if (has_failed && ending.first_failure == all.number()) {
    keep_quiet(false);
    const bool here_alone = ending.failures < all.count() && !all.is_root();
    say(own->level, here_alone ? fmt::format("On process {} of 0 to {}: {}", all.number(),
                                             all.count() - 1, own->message)
                               : own->message);
  }
  if (!own && ending.failures == 0) {
    keep_quiet(false);
    say("error", "Another process ended first. Give each the same command, program and files.");
  }
  world.reset();
  return ending.status;
}

#else

// Each process would train the whole model, and all would write it.
int run_launched(const Launch& launch, const std::function<Exit()>& /*program*/) {
  keep_quiet(launch.offers_mpi && !launch.is_first);
  refuse(
      "This rankstream was built without MPI. Build it with `make`, which installs Open MPI, or "
      "set RANKSTREAM_MPI=0 if each process has a job of its own.");
}

#endif

}  // namespace

int run_processes(bool shared, const std::function<Exit()>& program) {
  try {
    const std::optional<Launch> launch = shared ? find_launch() : std::nullopt;
    return launch ? run_launched(*launch, program) : program();
  } catch (const std::exception&) {
    const Outcome outcome = explain_failure();
    say(outcome.level, outcome.message);
    return outcome.status;
  }
}

Communicator& processes() {
#ifdef RANKSTREAM_MPI
  if (world) return *world;
#endif
  static Communicator alone;
  return alone;
}

std::optional<std::size_t> bytes_sent() {
#ifdef RANKSTREAM_MPI
  if (world) return world->total(world->bytes_sent());
#endif
  return std::nullopt;
}

}  // namespace rankstream::cli
