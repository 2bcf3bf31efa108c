#include <filesystem>
#include <utility>

#include "model/model_file.h"
#include "model/query.h"

// The public classes Network and Ensemble are two faces of the one Model.

namespace rankstream {

Network::Network(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}
Network::Network(std::vector<Layer> layers, Precision precision)
    : Network(
          std::make_shared<const Contents>(model::plain_network(std::move(layers), precision))) {}
Network Network::load(const std::filesystem::path& path) {
  return Network(model::load(path, "network"));
}
void Network::save(const std::filesystem::path& path) const { model::save(*contents_, path); }
const std::vector<Layer>& Network::layers() const { return contents_->layers(); }
Precision Network::precision() const { return contents_->precision(); }
const std::vector<Variable>& Network::domain() const { return contents_->domain; }
Task Network::task() const { return contents_->spec.target.task; }
std::vector<std::string> Network::classes() const {
  return spec::Target{.classes = contents_->spec.target.classes}.output_names();
}
const std::vector<std::string>& Network::target_names() const {
  return contents_->spec.target.names;
}
std::string Network::metadata() const {
  return contents_->bare ? "" : model::describe(*contents_).dump();
}

Ensemble::Ensemble(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}
Ensemble Ensemble::load(const std::filesystem::path& path) {
  return Ensemble(model::load(path, "ensemble"));
}
void Ensemble::save(const std::filesystem::path& path) const { model::save(*contents_, path); }
std::size_t Ensemble::size() const { return contents_->members.size(); }
Task Ensemble::task() const { return contents_->spec.target.task; }
std::vector<std::string> Ensemble::classes() const { return Network(contents_).classes(); }
const std::vector<std::string>& Ensemble::target_names() const {
  return contents_->spec.target.names;
}
std::string Ensemble::metadata() const { return model::describe(*contents_).dump(); }

Dataset read_dataset(const std::filesystem::path& path, const Network& network,
                     const ReadOptions& options) {
  return model::read_rows(path, network.contents(), options);
}
Dataset read_dataset(const std::filesystem::path& path, const Ensemble& ensemble,
                     const ReadOptions& options) {
  return model::read_rows(path, ensemble.contents(), options);
}
Predictions predict(const Network& network, const Dataset& data, std::size_t threads) {
  return model::predict(network.contents(), data, {.threads = threads});
}
Predictions predict(const Ensemble& ensemble, const Dataset& data, std::size_t threads) {
  return model::predict(ensemble.contents(), data, {.threads = threads});
}
Predictions predict(const Network& network, const Dataset& data, const PredictOptions& options) {
  return model::predict(network.contents(), data, options);
}
Predictions predict(const Ensemble& ensemble, const Dataset& data, const PredictOptions& options) {
  return model::predict(ensemble.contents(), data, options);
}

}  // namespace rankstream
