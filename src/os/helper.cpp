#include "os/helper.hpp"

#include "os/internal.hpp"

namespace clcache::os {

/// A compiler may still be adding files.
void remove_scratch(const fs::path& folder) {
    std::error_code error = std::make_error_code(std::errc::directory_not_empty);
    for (int attempt = 0; error && attempt < 5; ++attempt) fs::remove_all(folder, error);
}

Helper::Helper(const std::vector<std::string>& command, Environment environment, Launch launch)
    : scratch_(temporary_folder_for(environment) / ("clcache-" + unique_name())) {
    environment.insert(environment.begin(), scratch_variable + ('=' + scratch_.string()));
    auto [ours, theirs] = Channel::pair();
    child_ = spawn(command, environment, launch, &theirs);
    channel_.emplace(std::move(ours));
}

std::optional<std::string> Helper::call(std::string_view request, Micros timeout) {
    timeout_ = timeout;
    return channel_->send(request, timeout) ? channel_->receive(timeout) : std::nullopt;
}

std::string Helper::stop() {
    const bool timed_out = is_alive();
    const std::string how = child_ != 0 ? end_child(std::exchange(child_, 0)) : "ended";
    channel_->hang_up();
    remove_scratch(scratch_);
    return timed_out ? "timed out after " + std::to_string(timeout_ / 1s) + " s"
                     : "the process " + how;
}

}  // namespace clcache::os
