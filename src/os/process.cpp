#include "os/process.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>
#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include <csignal>

#include "os/posix.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache::os {
namespace {

/// Files under /proc and /sys do not tell their size.
std::string read_start(const fs::path& path) {
    std::string buffer(1024, '\0');
    const auto file = File::open(path);
    return file ? std::string(file->read(0, buffer)) : "";
}

[[maybe_unused]] const Environment* const environment_at_load = &first_environment();

void (*exit_hook)() = nullptr;
[[gnu::destructor]] void call_exit_hook() {
    if (exit_hook != nullptr) exit_hook();
}

}  // namespace

const Environment& first_environment() {
    static const auto* const first = new Environment(environment());  // it is used at exit
    return *first;
}

Environment environment() {
    Environment all;
    for (char** item = environ; item != nullptr && *item != nullptr; ++item)
        all.emplace_back(*item);
    return all;
}

Environment environment(std::string_view names) {
    Environment some = environment();
    std::erase_if(some,
                  [&](const std::string& item) { return !matches_any(names, name_of(item)); });
    return some;
}

std::string variable(const char* name) {
    const char* value = secure_getenv(name);
    return value != nullptr ? value : "";
}

std::string first_variable(std::string_view names) {
    for (const std::string& name : split(names, " ")) {
        if (std::string value = variable(name.c_str()); !value.empty()) return value;
    }
    return "";
}

void restore_cut_list(const char* name, std::string_view last_item) {
    const char* value = secure_getenv(name);
    if (value == nullptr || contains(value, last_item)) return;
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

bool is_main_thread() {
    return syscall(SYS_gettid) == getpid();  // glibc has gettid only since 2.30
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
    return application_name(split(read_start("/proc/self/cmdline"), std::string_view("\0", 1)));
}

std::string application_name(const std::vector<std::string>& words) {
    std::string program =
        words.empty() ? program_invocation_short_name : fs::path(words[0]).filename();
    if (!matches_any("python* pypy* julia ruby perl node", program)) return program;
    // The options whose value is the next word, and those whose value is the program's text.
    const auto [with_value, with_text] =
        program.starts_with("py") ? std::pair("-W -X --check-hash-based-pycs", "-c")
        : program == "julia"
            ? std::pair("-t -p -J -L -C -H --threads --procs --sysimage --load", "-e -E")
        : program == "node" ? std::pair("-r -C --require --import --loader", "-e -p")
                            : std::pair("-I -r -C", "-e");
    for (size_t i = 1; i < words.size(); ++i) {
        const std::string& word = words[i];
        if (!word.starts_with('-')) return fs::path(word).filename();
        // Python's one-letter options can be joined, as in -uc.
        const bool joined = program.starts_with("py") && word.size() > 1 &&
                            word.find_first_not_of("bBdEiIOPqsSuvx", 1) == word.size() - 1;
        const std::string option = joined ? std::string{'-', word.back()} : word;
        if (word == "-" || matches_any(with_text, option)) break;
        if (matches_any(with_value, option)) ++i;
    }
    return program;
}

std::string cpu_features() {
#if defined(__x86_64__) || defined(__i386__)
    // CPUID traps in a virtual machine, so ask for few leaves.
    const auto leaf = [](unsigned number, unsigned sub) {
        std::array<unsigned, 4> r{};
        __cpuid_count(number, sub, r[0], r[1], r[2], r[3]);
        return r;
    };
    const auto vendor = leaf(0, 0);
    const auto basic = leaf(1, 0);  // its EBX names the core that we happen to run on
    const auto extended = leaf(0x80000001, 0);
    Writer out;
    out(vendor[1], basic[0], basic[2], basic[3], extended[2], extended[3]);
    if (vendor[0] >= 7) {
        const auto first = leaf(7, 0);
        const auto second = leaf(7, 1);
        // EDX also reports speculation mitigations, which change with microcode and hypervisor.
        constexpr unsigned instruction_sets = 0x03c1412c;
        out(first[1], first[2], first[3] & instruction_sets, second[0], second[3]);
    }
    return out.bytes;
#else
    return encode(getauxval(AT_HWCAP), getauxval(AT_HWCAP2),
                  read_start("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1"));
#endif
}

std::optional<size_t> terminal_width(std::FILE* stream) {
    winsize size{};
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0) return std::nullopt;
    return size.ws_col > 0 ? size.ws_col : 80;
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

void after_exit_handlers(void (*hook)()) {
    exit_hook = hook;
}

}  // namespace clcache::os
