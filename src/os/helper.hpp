// Starting clcache's own processes.
#pragma once

#include <functional>

#include "os/channel.hpp"
#include "os/process.hpp"

namespace clcache::os {

enum class Launch {
    /// For applications: the process shares no handle, session or signal with this one, and leaves
    /// it no child to wait for.
    detached,
    quiet_child,  ///< it has our priority and working folder, and its output goes nowhere
    child,        ///< the same, but its output goes to our standard error
};

/// Starts a program, which finds `channel` as `Channel::inherited`. Returns a handle only
/// for a child.
NativeHandle spawn(const std::vector<std::string>& command, const Environment& environment,
                   Launch launch = Launch::detached, const Channel* channel = nullptr);

/// Names the folder in which a helper makes its temporary folders.
constexpr const char* scratch_variable = "CLCACHE_SCRATCH";

/// A process that answers requests one at a time, and whose crash costs only that request.
/// Whichever of the two processes outlives the other removes the helper's temporary files.
class Helper : NonCopyable {
public:
    Helper(const std::vector<std::string>& command, Environment environment, Launch launch);
    ~Helper() { stop(); }

    /// Empty if the helper has died or the time is up.
    std::optional<std::string> call(std::string_view request, Micros timeout);
    bool is_alive() const { return channel_->is_open(); }
    /// Ends the process, and says why the last call failed.
    std::string stop();

private:
    fs::path scratch_;
    std::optional<Channel> channel_;
    NativeHandle child_ = 0;
    Micros timeout_{};
};

/// The helper's side. It ends the process as soon as the parent hangs up or dies.
[[noreturn]] void serve_parent(const std::function<std::string(std::string_view)>& answer);

}  // namespace clcache::os
