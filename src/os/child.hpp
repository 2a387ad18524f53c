// Child processes, for the command line. Applications never link this.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/process.hpp"

namespace clcache::os {

struct Exit {
    int code = 0;
    int signal = 0;  ///< nonzero if that ended it

    bool ok() const { return code == 0 && signal == 0; }
    /// Whether it ended of a fault of its own, and was not killed from outside.
    bool crashed() const;
    std::string describe() const;
};

/// Runs a program, found through PATH, with our streams, and passes our signals on to it. It is
/// killed if we are. Throws std::system_error if it cannot be started.
Exit run_child(const std::vector<std::string>& command, const Environment& environment);
/// Ends this process in the same way.
[[noreturn]] void exit_like(const Exit& exit);

void lower_priority();
/// Has this process ended by a signal after that long.
void limit_lifetime(std::chrono::seconds lifetime);

/// While it lives, what this process writes to its standard streams goes nowhere.
class Silence {
public:
    Silence();
    Silence(const Silence&) = delete;
    Silence& operator=(const Silence&) = delete;
    ~Silence();

private:
    int output_;
    int error_;
};

struct Supervision {
    unsigned parallel = 1;
    std::optional<std::chrono::seconds> timeout;  ///< for each item
};
struct ItemResult {
    std::string output;
    std::string failure;  ///< how the process ended, if it did so before the item
};

/// Does `work` for each item number in forked processes, which are reused until one crashes or
/// times out: that costs its item alone. `done` runs here. The caller must not have loaded a
/// driver.
void supervise(size_t items, const Supervision& limits,
               const std::function<std::string(size_t)>& work,
               const std::function<void(size_t, const ItemResult&)>& done);

}  // namespace clcache::os
