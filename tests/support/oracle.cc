#include "support/oracle.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace rankstream::test::oracle {
namespace {

double slope(Activation activation, double x) {
  const double y = activate(activation, x);
  switch (activation) {
    case Activation::relu: return x > 0 ? 1 : 0;
    case Activation::tanh: return 1 - y * y;
    case Activation::sigmoid: return y * (1 - y);
    default:
      return std::erfc(-x / std::numbers::sqrt2) / 2 +
             x * std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi);
  }
}

struct Trace {
  Rows sums;
  Rows values;  // The inputs first.
};

Trace forward(const Net& net, const Sample& sample, std::size_t row) {
  const float* x = &sample.x[row * sample.features];
  Trace trace{{}, {Vector(x, x + sample.features)}};
  for (const Dense& layer : net) {
    Vector sums = layer.bias;
    Vector values(sums.size());
    for (std::size_t j = 0; j < sums.size(); ++j) {
      const Vector& in = trace.values.back();
      sums[j] += std::inner_product(in.begin(), in.end(), layer.weight[j].begin(), 0.0);
      values[j] = activate(layer.activation, sums[j]);
    }
    if (layer.activation == Activation::softmax) {
      const double total = std::accumulate(values.begin(), values.end(), 0.0);
      for (double& value : values) value /= total;
    }
    trace.sums.push_back(sums);
    trace.values.push_back(values);
  }
  return trace;
}

// The outputs less what they should be, which is also the loss's derivative by the last sums.
Vector misses(const Net& net, Vector out, const Sample& sample, std::size_t row) {
  if (net.back().activation == Activation::softmax) {
    out[static_cast<std::size_t>(sample.y[row])] -= 1;
  } else {
    for (std::size_t k = 0; k < out.size(); ++k) out[k] -= sample.y[row * sample.outputs + k];
  }
  return out;
}

}  // namespace

Net from(const std::vector<Layer>& layers) {
  Net net;
  for (const Layer& layer : layers) {
    net.push_back({{}, {layer.bias.begin(), layer.bias.end()}, layer.activation});
    for (std::size_t j = 0; j < layer.outputs; ++j) {
      const double* row = &layer.weight[j * layer.inputs];
      net.back().weight.emplace_back(row, row + layer.inputs);
    }
  }
  return net;
}

double activate(Activation activation, double x) {
  switch (activation) {
    case Activation::identity: return x;
    case Activation::relu: return std::max(x, 0.0);
    case Activation::tanh: return std::tanh(x);
    case Activation::sigmoid: return 1 / (1 + std::exp(-x));
    case Activation::gelu: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case Activation::threshold: return x > 0 ? 1 : -1;
    default: return std::exp(x);
  }
}

Vector outputs(const Net& net, const Sample& sample, std::size_t row) {
  return forward(net, sample, row).values.back();
}

double loss(const Net& net, const Sample& sample, const Vector& weights) {
  double sum = 0;
  double total = 0;
  for (std::size_t i = 0; i < sample.rows; ++i) {
    const Vector out = outputs(net, sample, i);
    const double weight = weights.empty() ? 1 : weights[i];
    sum += weight * (net.back().activation == Activation::softmax
                         ? -std::log(out[static_cast<std::size_t>(sample.y[i])])
                         : squared_norm({misses(net, out, sample, i)}) / 2);
    total += weight;
  }
  return sum / total;
}

Net gradient(const Net& net, const Sample& sample) {
  Net sum = net;
  blend(0, sum, 0, net);
  for (std::size_t i = 0; i < sample.rows; ++i) {
    const Trace trace = forward(net, sample, i);
    Vector delta = misses(net, trace.values.back(), sample, i);
    for (std::size_t layer = net.size(); layer-- > 0;) {
      const Vector& in = trace.values[layer];
      Vector below(in.size());
      for (std::size_t j = 0; j < delta.size(); ++j) {
        const double share = delta[j] / static_cast<double>(sample.rows);
        sum[layer].bias[j] += share;
        for (std::size_t k = 0; k < in.size(); ++k) {
          sum[layer].weight[j][k] += share * in[k];
          below[k] += delta[j] * net[layer].weight[j][k];
        }
      }
      for (std::size_t k = 0; k < in.size() && layer > 0; ++k) {
        below[k] *= slope(net[layer - 1].activation, trace.sums[layer - 1][k]);
      }
      delta = below;
    }
  }
  return sum;
}

void blend(double keep, Net& net, double weight, const Net& other) {
  for (std::size_t layer = 0; layer < net.size(); ++layer) {
    for (std::size_t j = 0; j < net[layer].bias.size(); ++j) {
      net[layer].bias[j] = keep * net[layer].bias[j] + weight * other[layer].bias[j];
      for (std::size_t k = 0; k < net[layer].weight[j].size(); ++k) {
        double& entry = net[layer].weight[j][k];
        entry = keep * entry + weight * other[layer].weight[j][k];
      }
    }
  }
}

double distance(const Net& a, const Net& b) {
  Net difference = a;
  blend(1, difference, -1, b);
  double largest = 0;
  for (Dense& layer : difference) {
    layer.weight.push_back(layer.bias);
    for (const Vector& row : layer.weight) {
      for (const double entry : row) largest = std::max(largest, std::abs(entry));
    }
  }
  return largest;
}

double squared_norm(const Rows& rows) {
  double sum = 0;
  for (const Vector& row : rows)
    sum += std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
  return sum;
}

Rows inside(const Rows& rows, ConstView basis) {
  Rows parts;
  for (const Vector& row : rows) {
    parts.emplace_back(row.size());
    for (std::size_t k = 0; k < basis.columns; ++k) {
      double along = 0;
      for (std::size_t i = 0; i < row.size(); ++i) along += row[i] * basis(i, k);
      for (std::size_t i = 0; i < row.size(); ++i) parts.back()[i] += along * basis(i, k);
    }
  }
  return parts;
}

Rows minus(Rows a, const Rows& b) {
  for (std::size_t j = 0; j < a.size(); ++j) {
    for (std::size_t k = 0; k < a[j].size(); ++k) a[j][k] -= b[j][k];
  }
  return a;
}

}  // namespace rankstream::test::oracle
