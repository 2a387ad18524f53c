#include "os/resources.hpp"

#include <fcntl.h>

#include <algorithm>
#include <charconv>
#include <ctime>

#include "os/file.hpp"
#include "os/linux/posix.hpp"
#include "os/threads.hpp"
#include "util/text.hpp"

namespace clcache::os {
namespace {

/// Files under /proc and /sys do not tell their size.
std::string read_small(const fs::path& path) try {
    std::string buffer(16384, '\0');
    const auto file = File::open(path);
    return file ? std::string(file->read(0, buffer)) : "";
} catch (const std::system_error&) {
    return "";
}

/// The number after the first `label`. Empty where there is none, as for "max" or "-1".
std::optional<uint64_t> number_after(std::string_view text, std::string_view label = "") {
    const size_t at = text.find(label);
    if (at == std::string_view::npos) return std::nullopt;
    text = trimmed(text.substr(at + label.size()));
    uint64_t number = 0;
    if (std::from_chars(text.begin(), text.end(), number).ec != std::errc()) return std::nullopt;
    return number;
}

/// The folders of this process's control group and of those above it, whose limits all apply. Each
/// line is ID:CONTROLLERS:PATH, and version 2 names no controllers: see cgroups(7).
std::vector<fs::path> control_groups(const std::string& controller) {
    std::vector<fs::path> folders;
    for (const std::string& line : split(read_small("/proc/self/cgroup"), "\n")) {
        const size_t first = line.find(':') + 1;
        const size_t second = line.find(':', first);
        const std::string controllers = line.substr(first, second - first);
        if (!controllers.empty() && !std::ranges::contains(split(controllers, ","), controller))
            continue;
        folders.push_back(fs::path("/sys/fs/cgroup") / (controllers.empty() ? "" : controller));
        for (const std::string& part : split(line.substr(second + 1), "/"))
            folders.push_back(folders.back() / part);
    }
    return folders;
}

Micros to_micros(const timespec& time) {
    return std::chrono::seconds(time.tv_sec) + Micros(time.tv_nsec / 1000);
}

}  // namespace

unsigned usable_processors() {
    uint64_t count = processor_count();
    for (const fs::path& group : control_groups("cpu")) {
        std::string limit = read_small(group / "cpu.max");  // QUOTA PERIOD
        if (limit.empty())
            limit = read_small(group / "cpu.cfs_quota_us") + ' ' +
                    read_small(group / "cpu.cfs_period_us");
        const uint64_t period = number_after(limit, " ").value_or(0);
        if (const auto quota = number_after(limit); quota && period > 0)
            count = std::clamp<uint64_t>(*quota / period, 1, count);
    }
    return static_cast<unsigned>(count);
}

uint64_t free_memory() {
    uint64_t free = number_after(read_small("/proc/meminfo"), "MemAvailable:").value_or(0) * 1024;
    for (const fs::path& group : control_groups("memory")) {
        const auto either = [&](const char* version_2, const char* version_1) {
            return number_after(read_small(group / version_2) + read_small(group / version_1));
        };
        const std::optional<uint64_t> limit = either("memory.max", "memory.limit_in_bytes");
        if (!limit) continue;
        uint64_t used = either("memory.current", "memory.usage_in_bytes").value_or(0);
        const auto cached = number_after(read_small(group / "memory.stat"), "inactive_file ");
        used -= std::min(used, cached.value_or(0));  // the kernel takes that back at need
        free = std::min(free, *limit - std::min(*limit, used));
    }
    return free;
}

std::optional<Micros> processor_time(int process) {
    clockid_t clock = 0;
    timespec time{};
    if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &time) != 0)
        return std::nullopt;
    return to_micros(time);
}

Micros thread_time() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return to_micros(time);
}

void yield_memory_first() {
    const HeldHandle score(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
    [[maybe_unused]] const ssize_t ignored = write(score.native(), "1000", 4);
}

}  // namespace clcache::os
