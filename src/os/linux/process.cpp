#include "os/process.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <csignal>

#include "os/internal.hpp"
#include "os/linux/posix.hpp"
#include "util/text.hpp"

namespace clcache::os {
namespace {

/// Files under /proc and /sys do not tell their size.
std::string read_start(const fs::path& path) {
    std::string buffer(1024, '\0');
    const auto file = File::open(path);
    return file ? std::string(file->read(0, buffer)) : "";
}

void (*exit_hook)() = nullptr;
[[gnu::destructor]] void call_exit_hook() {
    if (exit_hook != nullptr) exit_hook();
}

}  // namespace

Environment environment() {
    Environment all;
    for (char** item = environ; item != nullptr && *item != nullptr; ++item)
        all.emplace_back(*item);
    return all;
}

Environment runtime_environment() {
    return environment();
}

std::string variable(const char* name) {
    const char* value = secure_getenv(name);
    return value != nullptr ? value : "";
}

void restore_cut_list(const char* name, std::string_view last_item) {
    const char* value = secure_getenv(name);
    if (value == nullptr || std::string_view(value).contains(last_item)) return;
    // Reading on past the first item is safe this way: the kernel stops where the memory ends.
    std::string list(size_t{64} << 10, '\0');
    const HeldHandle memory(open("/proc/self/mem", O_RDONLY | O_CLOEXEC));
    if (pread(memory.native(), list.data(), list.size(), reinterpret_cast<off_t>(value)) < 0)
        return;
    const size_t last = list.find(std::string(last_item) + '\0');
    if (last == std::string::npos) return;
    list.resize(last + last_item.size());
    std::ranges::replace(list, '\0', ':');
    for (const std::string& item : split(list, ":")) {
        if (item.find('=') < item.find('/')) return;  // the list has ended, and this is a variable
    }
    set_variable(name, list);
}

void set_variable(const char* name, const std::string& value) {
    if (setenv(name, value.c_str(), 1) != 0) fail(name);
}

Environment registry_values(std::string_view /*key*/) {
    return {};
}

int process_id() {
    return getpid();
}

bool is_running(int process) {
    return process > 0 && kill(process, 0) == 0;
}

std::string host_name() {
    utsname names{};
    uname(&names);
    return names.nodename;
}

std::string kernel_instance() {
    return read_start("/proc/sys/kernel/random/boot_id");
}

bool holds_loader_lock() {
    return false;
}

bool adopts_orphans() {
    int subreaper = 0;
    return getpid() == 1 || (prctl(PR_GET_CHILD_SUBREAPER, &subreaper) == 0 && subreaper != 0);
}

bool is_in_container_or_batch_job() {
    // Only a container's command shares the session of process 1, or one from outside (0).
    return getsid(0) <= 1 || !first_variable("SLURM_JOB_ID PBS_JOBID LSB_JOBID").empty();
}

std::string application_name() {
    const auto words = split(read_start("/proc/self/cmdline"), std::string_view("\0", 1));
    return words.empty() ? program_invocation_short_name : application_name(words);
}

std::optional<size_t> terminal_width(std::FILE* stream) {
    winsize size{};
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0) return std::nullopt;
    return size.ws_col > 0 ? size.ws_col : 80;
}

std::vector<std::string> start_program(int count, char** words) {
    return {words + std::min(count, 1), words + count};
}

void survive_broken_pipes() {
    std::signal(SIGPIPE, SIG_IGN);
}

void use_idle_time_only() {
    setpriority(PRIO_PROCESS, 0, 19);
    constexpr int this_process = 1;
    constexpr int idle_class = 3 << 13;
    syscall(SYS_ioprio_set, this_process, 0, idle_class);
    // The scheduler may first share the processors out between sessions, by their own nice values:
    // see "The autogroup feature" in sched(7). It takes ten changes a second from all users.
    const HeldHandle group(getsid(0) == getpid() ? open("/proc/self/autogroup", O_WRONLY) : -1);
    for (int attempt = 0; attempt < 50 && write(group.native(), "19", 2) < 0 && errno == EAGAIN;
         ++attempt)
        sleep_for(110ms);
    const sched_param none{};
    sched_setscheduler(0, SCHED_IDLE, &none);
}

void before_static_destructors(void (*finish)()) {
    struct AtExit {
        void (*call)();
        ~AtExit() { call(); }
    };
    // The main thread's own objects go before any static one, however late that was made.
    if (syscall(SYS_gettid) == getpid()) {  // glibc has gettid only since 2.30
        thread_local const AtExit first{finish};
    } else {
        static const AtExit at_least{finish};
    }
}

void after_exit_handlers(void (*hook)()) {
    exit_hook = hook;
}

}  // namespace clcache::os
