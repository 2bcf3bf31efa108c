#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "core/shape.h"
#include "rankstream/domain.h"

namespace rankstream::operators {

/// All that a region needs to know of a point x. It can be had from x's coefficients alone.
struct InnerProducts {
  std::vector<double> along = {};  ///< The inner product of x - center with each anchor.
  double square = 0;               ///< ||x - center||^2.
  double rounding = 0;             ///< What rounding may have put into that.
};

struct Neighbour {
  std::size_t node = 0;
  double value = 0;  ///< A distance, or a weight.
};

/// The domain of a converted operator, and the nodes in it at which the residual was taken. Its
/// points are center + sum(t[j] * anchors[j]). For a box, the anchors are its directions and the
/// nodes a grid or a list of t. For samples, each anchor leads to one, and the first are the nodes.
class Region {
 public:
  struct Layout {
    Matrix center = {};
    Matrix anchors = {};  ///< One in each row.
    bool box = false;
    double radius = 0;  ///< Of the box; or how far from a sample still counts as inside.
    Shape grid = {};    ///< Nodes along each direction of a net.
    Matrix listed = {};
    std::size_t nodes = 0;
  };

  Region() = default;
  /// Refuses a box whose directions are dependent.
  explicit Region(Layout layout);

  /// The box with no nodes yet.
  [[nodiscard]] static Layout outline(const Box& box);
  /// How many nodes along each direction put every point of the box within `delta` of one.
  [[nodiscard]] static std::vector<double> net_for(const Layout& box, double delta);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  /// Every point of the box is this near a node of its net; 0 without a net.
  [[nodiscard]] double delta() const { return delta_; }
  /// No point of the domain is further from its center.
  [[nodiscard]] double extent() const;
  /// Node `node` of a region whose center is `origin` and whose anchors are the rows of `steps`.
  [[nodiscard]] std::vector<double> node(std::size_t node, std::vector<double> origin,
                                         const Matrix& steps) const;

  [[nodiscard]] InnerProducts inner_products(const Matrix& point) const;

  struct Place {
    std::vector<double> coordinates = {};  ///< Of the nearest point of a box.
    double distance = 0;                   ///< From the domain.
  };
  [[nodiscard]] Place locate(const InnerProducts& inner_products) const;

  /// Weights that sum to 1, and vanish beyond twice the net's delta or the nearest node's distance.
  /// With an `offset`, they are instead 1 / (distance + offset) for every node.
  [[nodiscard]] std::vector<Neighbour> weights(const InnerProducts& inner_products,
                                               const Place& place,
                                               std::optional<double> offset) const;

 private:
  void coordinates_of(std::size_t node, std::span<double> t) const;
  [[nodiscard]] double square_between(std::span<const double> a, std::span<const double> b) const;
  [[nodiscard]] std::vector<Neighbour> nearby_in_net(std::span<const double> t) const;
  [[nodiscard]] std::vector<Neighbour> distances(const InnerProducts& inner_products,
                                                 const Place& place) const;

  Layout layout_;
  Matrix gram_;  ///< Of a box's anchors, with its inverse.
  Matrix inverse_;
  std::vector<double> squares_;  ///< Of each anchor.
  double delta_ = 0;
};

}  // namespace rankstream::operators
