#pragma once

#include <string>

namespace clcache::os {

/// Reserves room that is about to be filled. For megabytes, mapping the pages in one go takes half
/// the time of faulting them in one by one.
void reserve_to_fill(std::string& text, size_t size);
/// The same as a string of that many zeros.
std::string string_to_fill(size_t size);

/// A search that stays fast on megabytes of text, whatever `part` starts with.
bool search(std::string_view text, std::string_view part);

}  // namespace clcache::os
