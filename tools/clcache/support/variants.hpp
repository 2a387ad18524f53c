// Variants are entries of one application that have the same kernels, such as those of a tuner.
#pragma once

#include "index/index.hpp"

namespace clcache::cli {

/// For each row, what sets it apart from its variants among the rows, such as "-DTILE=8". The text
/// is empty for a row that has no variants, and for one that only lacks what the others have.
std::vector<std::string> variant_labels(const Store& store, const std::vector<Row>& rows);

}  // namespace clcache::cli
