// The tables and the JSON that `ls` and `purge` print.
#pragma once

#include "support/select.hpp"

namespace clcache::cli {

/// As the flags --sort and --reverse give it.
struct Order {
    std::string by;  ///< empty for the default, which is by last use
    bool reverse = false;
};

void print_entries(const Store& store, std::vector<Row> rows, const Order& order, bool json);
/// One line for each application, with the sums over its entries.
void print_applications(const std::vector<Row>& rows, const Order& order, bool json);

/// "3 entries, 1.2 MiB"
std::string total_of(const std::vector<Row>& rows);

}  // namespace clcache::cli
