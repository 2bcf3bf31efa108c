#include "nets/train/memory_plan.h"

#include <algorithm>

#include "spec/placement.h"

namespace rankstream::training {
namespace {

// Lists, shuffles and targets.
std::size_t row_bytes(const TrainContext& context, const Dataset::Contents& data,
                      std::size_t outputs) {
  const std::size_t rows = data.table.rows();
  const std::size_t listed =
      28 + (context.settings.validation > 0 ? 20 : 0) + (data.weights.empty() ? 0 : 12);
  if (context.settings.task == Task::classify) return rows * listed;
  return rows * (listed + outputs * sizeof(double)) +
         FloatMatrix::bytes_for(divide_up(rows, context.processes.count()), outputs);
}

// Weights, moments, gradients, the matrices of a check and of the basis, and each thread's blocks.
std::size_t network_bytes(const TrainContext& context, const table::Table& table,
                          std::size_t outputs, std::size_t rank) {
  std::vector<std::size_t> widths = context.settings.hidden;
  widths.push_back(outputs);
  const std::size_t parts = context.pool.parts();
  const std::size_t block = context.source().block_rows();
  std::size_t weights = 0;
  std::size_t blocks = 0;
  std::size_t inputs = context.features();
  for (const std::size_t units : widths) {
    weights += FloatMatrix::bytes_for(inputs + 1, units);
    blocks += 2 * FloatMatrix::bytes_for(block, units);
    inputs = units;
  }
  if (!table.is_mostly_empty())
    blocks += block * (context.features() * sizeof(float) + table.columns.size() * sizeof(double));
  // Sparse steps keep no moments or gradients for the first layer, which is nearly all the weights.
  const std::size_t copies = context.sparse_steps ? 12 : 14 + 3 * parts;
  const std::size_t check = std::max(16 * FloatMatrix::bytes_for(context.features(), widths[0]),
                                     (4 + parts) * FloatMatrix::bytes_for(context.features(), 48));
  const std::size_t basis = (8 + parts) * FloatMatrix::bytes_for(context.features(), 2 * rank + 16);
  return copies * weights + 3 * parts * blocks + (rank > 0 ? check + basis : 0);
}

}  // namespace

stream::MemoryBudget plan_memory(const TrainContext& context, const Dataset& data,
                                 const std::optional<Dataset>& test, std::size_t outputs,
                                 std::size_t rank) {
  const Dataset::Contents& contents = data.contents();
  Communicator& processes = context.processes;
  const bool full_batch = context.settings.optimizer == Optimizer::gd;
  const std::size_t units = context.settings.hidden.empty() ? outputs : context.settings.hidden[0];
  stream::MemoryBudget budget{
      .limit = processes.least(spec::memory_for(contents.memory_limit, processes)),
      .rows = processes.most(context.source().rows()),
      .offsets = full_batch || context.given_start ? units : 0,
      .may_round = !full_batch,
      .may_grow = !full_batch && !context.settings.rank};
  constexpr std::size_t for_mpi = 24 * mebibyte;
  std::size_t fixed = idle_bytes + (processes.count() > 1 ? for_mpi : 0) +
                      spec::side_bytes(contents) + row_bytes(context, contents, outputs) +
                      network_bytes(context, contents.table, outputs, rank);
  if (test) fixed += spec::side_bytes(test->contents()) + test->contents().table.bytes_in_memory();
  // Each confusion matrix, with its copies in the report and in that of `compare`.
  const std::size_t scores = test && context.settings.validation > 0 ? 2 : 1;
  if (context.settings.task == Task::classify) fixed += 72 * scores * outputs * outputs;
  fixed = processes.most(fixed);
  const std::size_t cells =
      processes.most(contents.from_file ? contents.table.bytes_in_memory() : 0);

  std::size_t needed = fixed + budget.least_for(rank);
  if (needed + cells <= budget.limit) {
    budget.bytes = budget.limit - fixed - cells;
    return budget;
  }
  // Under the limit that is named, the cells may be held where they are not now.
  const std::size_t own_cells =
      contents.table.cell_bytes() / (contents.table.lines.empty() ? processes.count() : 1);
  if (cells > 0 || own_cells <= spec::main_room(needed + own_cells)) needed += own_cells;
  const std::size_t mebibytes = divide_up(needed, mebibyte) + 1;
  const bool given = contents.memory_limit == budget.limit;
  refuse("{}: this run needs {} MiB{}, but {} is {} MiB. {}{}.", contents.table.source, mebibytes,
         processes.count() > 1 ? " for each process" : "",
         Message(given ? "`memory_limit`" : "the memory that it can use here"),
         budget.limit / mebibyte,
         given ? message("Give `memory_limit={}M`", mebibytes)
               : Message("Share it among machines with mpirun"),
         Message(budget.least_for(rank) > fixed
                     ? ", or a lower `rank`; `dense=true` keeps least, and is slowest"
                     : ", or train a smaller network on fewer rows"));
}

}  // namespace rankstream::training
