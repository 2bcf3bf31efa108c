#include "launcher.h"

#include <array>
#include <cstdlib>
#include <string_view>

#include "core/text.h"

namespace rankstream::cli {
namespace {

std::optional<std::size_t> number_in(const char* variable) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): we never set any.
  std::string_view text = value != nullptr ? value : "";
  return take_count(text);
}

struct Launcher {
  const char* rank;
  const char* size;
};

// Open MPI; PMIx; MPICH, Intel MPI and Slurm's PMI-2; MVAPICH; Cray.
constexpr std::array mpi_launchers{Launcher{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                   Launcher{"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
                                   Launcher{"PMI_RANK", "PMI_SIZE"},
                                   Launcher{"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
                                   Launcher{"PALS_RANKID", "PALS_LOCAL_SIZE"}};

}  // namespace

std::optional<Launch> find_launch() {
  if (number_in("RANKSTREAM_MPI") == 0U) return std::nullopt;
  for (const auto& [rank, size] : mpi_launchers) {
    if (const auto number = number_in(rank))
      return Launch{rank, true, number == 0U, number > 0U || number_in(size) > 1U};
  }
  // A batch script has SLURM_NTASKS and a SLURM_PROCID of 0 too, but only srun makes a step. Of an
  // interactive step's tasks, only the first has the terminal.
  const bool in_step = number_in("SLURM_STEP_ID") || number_in("SLURM_STEPID");
  const auto step_tasks = number_in("SLURM_STEP_NUM_TASKS");
  const bool several = step_tasks ? step_tasks > 1U : in_step && number_in("SLURM_NTASKS") > 1U;
  const bool later = number_in("SLURM_PROCID") > 0U;
  if (!later && (!several || number_in("SLURM_PTY_PORT"))) return std::nullopt;
  return Launch{"SLURM_PROCID", false, !later, true};
}

}  // namespace rankstream::cli
