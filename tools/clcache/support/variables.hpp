// Variables that look like settings, and that clcache does not read.
#pragma once

#include "config/settings.hpp"

namespace clcache::cli {

struct UnknownVariable {
    std::string name;
    const Setting* meant = nullptr;  ///< null if no setting has a similar name

    std::string problem() const { return name + " is ignored, because there is no such setting"; }
    std::string suggestion() const {
        return meant ? "Did you mean " + meant->variable() + '?' : "";
    }
};

/// Their values are left out, because one may be a secret.
std::vector<UnknownVariable> unknown_variables();

}  // namespace clcache::cli
