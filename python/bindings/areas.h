#pragma once

#include "arrays.h"
#include "options.h"
#include "rankstream/domain.h"
#include "rankstream/train.h"

namespace rankstream::python {

void bind_data(nb::module_& module);
void bind_network(nb::module_& module);
void bind_training(nb::module_& module);
void bind_compress(nb::module_& module);
void bind_estimator(nb::module_& module);
void bind_policy(nb::module_& module);
void bind_tensors(nb::module_& module);
void bind_terms(nb::module_& module);
void bind_operators(nb::module_& module);
void bind_approximation(nb::module_& module);
void bind_command(nb::module_& module);

void read_arrow_with_pyarrow();

[[nodiscard]] TrainOptions train_options(const Options& given);

/// Python would take a bare variant apart.
struct AnyDomain {
  Domain domain;
};

}  // namespace rankstream::python
