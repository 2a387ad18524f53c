#include "background/stage.hpp"

#include "key/options.hpp"
#include "key/scan.hpp"

namespace clcache::background {
namespace {

/// Makes each folder that a path passes through, as `a/../b` needs `a`. The result is inside
/// `root` whatever the path, since a normal absolute path has no `..` left.
fs::path make_way(const fs::path& root, const fs::path& folder) {
    fs::path reached = root.root_path();
    for (const fs::path& part : folder.relative_path()) {
        reached = (reached / part).lexically_normal();
        os::make_folders(root / reached.relative_path(), os::Permissions::user_only());
    }
    return root / reached.relative_path();
}

}  // namespace

Stage::Stage(const Recipe& recipe) : request_(recipe.request) {
    const fs::path working_folder = recipe.working_folder;
    for (const RecordedHeader& header : recipe.headers) {
        fs::path first;
        for (const std::string& path : header.paths) {
            const fs::path whole = working_folder / path;
            const fs::path place = make_way(root_.path(), whole.parent_path()) / whole.filename();
            if (os::exists(place)) continue;
            if (first.empty()) {
                os::File::create(first = place, os::Permissions::user_only())
                    .value()
                    .write(header.text);
            } else {
                fs::create_hard_link(first, place);  // #pragma once goes by the file
            }
        }
    }
    fs::current_path(make_way(root_.path(), working_folder));
    request_.options = move_include_folders(request_.options, root_.path().string());
}

Stage::~Stage() {
    std::error_code ignored;
    fs::current_path(root_.path().root_path(), ignored);
}

bool enter_original(const Recipe& recipe) {
    try {
        fs::current_path(recipe.working_folder);
        for (const RecordedHeader& header : recipe.headers) {
            for (const std::string& path : header.paths) {
                if (os::read_file(path, max_source_size) != header.text) return false;
            }
        }
        return true;
    } catch (const std::exception&) {
        return false;
    }
}

}  // namespace clcache::background
