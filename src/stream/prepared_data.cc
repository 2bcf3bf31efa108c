#include "stream/prepared_data.h"

namespace rankstream::stream {

PreparedData PreparedData::subset(std::span<const std::uint32_t> listed) const {
  struct Parts {
    std::shared_ptr<const void> parent;
    std::vector<std::uint32_t> selection = {};
    features::Targets targets = {};
    std::unique_ptr<features::SubsetSource> source = {};
  };
  const auto parts = std::make_shared<Parts>(Parts{owner});
  features::Targets& chosen = parts->targets;
  chosen.values = FloatMatrix(listed.size(), targets->values.columns());
  for (std::size_t i = 0; i < listed.size(); ++i) {
    const std::uint32_t row = listed[i];
    parts->selection.push_back(selection.empty() ? row : selection[row]);
    if (!targets->labels.empty()) chosen.labels.push_back(targets->labels[row]);
    if (!targets->weights.empty()) chosen.weights.push_back(targets->weights[row]);
    if (!targets->values.empty())
      copy(targets->values.view().row_range(row, 1), chosen.values.view().row_range(i, 1));
  }
  parts->source = std::make_unique<features::SubsetSource>(*whole, parts->selection);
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
