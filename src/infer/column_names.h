#pragma once

#include <string>

/// What a column's name suggests. It only ever tips a decision that the cells support.
namespace rankstream::infer {

/// Such as "id", "index" or "order_id".
[[nodiscard]] bool names_identifier(const std::string& name);
/// Such as "order_no" or "invoice".
[[nodiscard]] bool names_numbering(const std::string& name);
/// Such as "year" or "time_step".
[[nodiscard]] bool names_time(const std::string& name);
/// A part of time that comes round again, such as "month".
[[nodiscard]] bool names_cycle(const std::string& name);
/// Someone who has several rows, where new rows would be about someone else: "patient_no".
[[nodiscard]] bool names_individual(const std::string& name);
/// Something that new rows will have too: "store", "zip".
[[nodiscard]] bool names_fixture(const std::string& name);
/// Such as "claims" or "n_visits".
[[nodiscard]] bool names_count(const std::string& name);
/// Such as "label" or "cover_type".
[[nodiscard]] bool names_class(const std::string& name);

}  // namespace rankstream::infer
