#include "nets/stream/prepared_data.h"

namespace rankstream::stream {

PreparedData PreparedData::subset(std::span<const std::uint32_t> listed) const {
  struct Parts {
    std::shared_ptr<const void> parent;
    std::vector<std::uint32_t> selection = {};
    objective::Targets targets = {};
    std::unique_ptr<encode::SubsetSource> source = {};
  };
  const auto parts = std::make_shared<Parts>(Parts{owner});
  const objective::Targets& chosen = parts->targets = targets->subset(listed);
  for (const std::uint32_t row : listed)
    parts->selection.push_back(selection.empty() ? row : selection[row]);
  parts->source = std::make_unique<encode::SubsetSource>(*whole, parts->selection);
  return {parts->source.get(), &chosen,          0,    listed.size(), parts,
          projection,          parts->selection, whole};
}

std::vector<std::uint32_t> PreparedData::own_among(std::span<const std::uint32_t> listed) const {
  const Range own{first_row, rows->rows()};
  std::vector<std::uint32_t> found;
  for (const std::uint32_t row : listed) {
    if (own.contains(row)) found.push_back(static_cast<std::uint32_t>(row - first_row));
  }
  return found;
}

}  // namespace rankstream::stream
