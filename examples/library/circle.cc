// Learns which points lie inside a circle, saves the network, and asks the saved one.
#include <rankstream/rankstream.h>

#include <exception>
#include <iostream>
#include <vector>

int main() try {
  std::vector<float> points;
  std::vector<float> inside;
  for (int i = -15; i <= 15; ++i) {
    for (int j = -15; j <= 15; ++j) {
      points.insert(points.end(), {static_cast<float>(i), static_cast<float>(j)});
      inside.push_back(i * i + j * j < 100 ? 1 : 0);
    }
  }
  const rankstream::Dataset data({points.data(), inside.size(), 2},
                                 rankstream::ArrayView{inside.data(), inside.size(), 1});
  const rankstream::TrainReport report = rankstream::train(data, {.hidden = {{32}}, .seed = 1});
  report.network.save("circle.safetensors");

  const auto network = rankstream::Network::load("circle.safetensors");
  const std::vector<double> queries{1, 2, 12, -11};
  const auto answers = rankstream::predict(network, rankstream::Dataset({queries.data(), 2, 2}));
  for (const std::size_t index : answers.classes) std::cout << network.classes()[index] << '\n';
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
