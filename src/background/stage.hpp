#pragma once

#include "os/file.hpp"
#include "store/recipe.hpp"

namespace clcache::background {

/// Lays a recipe's headers out in a temporary folder, and works there while it lives.
class Stage : NonCopyable {
public:
    explicit Stage(const Recipe& recipe);
    ~Stage();

    /// The recipe's request, with options that find the headers here.
    const Request& request() const { return request_; }

private:
    os::TemporaryFolder root_;
    Request request_;
};

/// Enters the folder that the recipe was recorded in. False if it is gone, or a header is not
/// as it was.
bool enter_original(const Recipe& recipe);

}  // namespace clcache::background
