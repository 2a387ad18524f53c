#include "background/shapes.hpp"

#include <algorithm>

#include "os/module.hpp"
#include "util/text.hpp"

namespace clcache::background {

constexpr size_t max_watches = 512;
constexpr size_t max_new_shapes = 512;

std::optional<ShapeWatcher::Watch> ShapeWatcher::add(Watch watch, const driver::Behaviour& driver) {
    if (const auto lock = mutex_.hold()) driver_ = &driver;
    look();  // what is loaded already belongs to earlier programs
    const auto lock = mutex_.hold();
    watches_.push_back(std::move(watch));
    if (watches_.size() <= max_watches) return std::nullopt;
    std::optional oldest = std::move(watches_.front());
    watches_.pop_front();
    return oldest;
}

std::deque<ShapeWatcher::Watch> ShapeWatcher::end_all() {
    look();
    const auto lock = mutex_.hold();
    return std::exchange(watches_, {});
}

void ShapeWatcher::look() {
    const driver::Behaviour* driver = (mutex_.hold(), driver_);
    if (driver == nullptr) return;
    std::map<std::string, driver::Shape> loaded;
    os::for_each_module_path([&](std::string_view path) {
        if (auto shape = driver->shape_of_library(path)) loaded.emplace(path, std::move(*shape));
    });
    const auto lock = mutex_.hold();
    const std::set<std::string> before = std::exchange(seen_libraries_, {});
    for (const auto& [path, shape] : loaded) {
        seen_libraries_.insert(path);
        if (before.contains(path)) continue;
        const bool known = std::ranges::count(watches_, shape.program, &Watch::program) > 0;
        for (Watch& watch : watches_) {
            const bool its_own = known ? watch.program == shape.program
                                       : std::ranges::contains(watch.kernels, shape.kernel);
            if (its_own && !std::ranges::contains(watch.held, shape.id()) &&
                watch.job.shapes.size() < max_new_shapes)
                watch.job.shapes.push_back(shape);
        }
    }
}

}  // namespace clcache::background
