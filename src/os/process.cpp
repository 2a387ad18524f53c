#include "os/process.hpp"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>
#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include <csignal>

#include "os/error.hpp"
#include "os/threads.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

// glibc's other name for clone. ThreadSanitizer takes a call by the usual one for a fork, and kills
// an application that was built with it at its next thread.
extern "C" int plain_clone(int (*body)(void*), void* stack, int flags, void* data,
                           ...) asm("__clone");

namespace clcache::os {
namespace {

/// Files under /proc and /sys do not tell their size.
std::string read_start(const fs::path& path) {
    std::string buffer(1024, '\0');
    const auto file = File::open(path);
    return file ? std::string(file->read(0, buffer)) : "";
}

}  // namespace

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

std::string memory_from_variable(const char* name, size_t size) {
    const char* value = secure_getenv(name);
    const int memory = value != nullptr ? open("/proc/self/mem", O_RDONLY | O_CLOEXEC) : -1;
    if (memory < 0) return "";
    std::string bytes(size, '\0');  // the kernel stops, without a fault, where the memory ends
    const ssize_t got = pread(memory, bytes.data(), size, reinterpret_cast<off_t>(value));
    close(memory);
    return bytes.substr(0, static_cast<size_t>(std::max<ssize_t>(got, 0)));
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

unsigned user_id() {
    return geteuid();
}

bool is_privileged() {
    return getauxval(AT_SECURE) != 0;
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
    return gettid() == getpid();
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
    for (size_t i = 1; i < words.size() && words[i] != "-c" && words[i] != "-e"; ++i) {
        if (!words[i].starts_with('-')) return fs::path(words[i]).filename();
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

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

void spawn_detached(const std::vector<std::string>& command, const Environment& environment,
                    const Channel* channel) {
    struct Launch {
        std::vector<char*> arguments, variables;
        posix_spawn_file_actions_t files{};
        posix_spawnattr_t attributes{};
        int error = 0;
    } launch{c_strings(command), c_strings(environment)};

    posix_spawn_file_actions_init(&launch.files);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        posix_spawn_file_actions_addopen(&launch.files, stream, "/dev/null", O_RDWR, 0);
    }
    if (channel != nullptr)
        posix_spawn_file_actions_adddup2(&launch.files, channel->descriptor(), STDIN_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&launch.files, STDERR_FILENO + 1);
    posix_spawn_file_actions_addchdir_np(&launch.files, "/");
    sigset_t signals;
    posix_spawnattr_init(&launch.attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&launch.attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&launch.attributes, &signals);
    posix_spawnattr_setflags(&launch.attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    // A go-between spawns the program and ends, which hands it to init. The go-between shares our
    // memory, so no page tables are copied, and has no exit signal, so wait() never sees it.
    const auto go_between = [](void* data) {
        auto& job = *static_cast<Launch*>(data);
        pid_t ignored = 0;
        job.error = posix_spawn(&ignored, job.arguments[0], &job.files, &job.attributes,
                                job.arguments.data(), job.variables.data());
        return 0;
    };
    std::vector<char> stack(size_t{256} << 10);
    {
        const SignalsBlocked no_handlers_on_that_stack;
        const pid_t child =
            plain_clone(go_between, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &launch);
        if (child < 0) launch.error = errno;
        if (child > 0) uninterrupted([&] { return waitpid(child, nullptr, __WALL); });
    }
    posix_spawn_file_actions_destroy(&launch.files);
    posix_spawnattr_destroy(&launch.attributes);
    if (launch.error != 0) fail(command[0], launch.error);
}

}  // namespace clcache::os
