#include "os/helper.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "os/internal.hpp"
#include "os/linux/posix.hpp"
#include "util/text.hpp"

// glibc's other name for clone. ThreadSanitizer takes a call by the usual one for a fork, and kills
// an application that was built with it at its next thread.
extern "C" int plain_clone(int (*body)(void*), void* stack, int flags, void* data,
                           ...) asm("__clone");

namespace clcache::os {
namespace {

/// Marks each descriptor to be closed at exec, which posix_spawn can do only since glibc 2.34. It
/// allocates nothing, because the go-between is no thread that the application's malloc knows of.
bool close_all_on_exec() {
    const int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return false;
    alignas(dirent64) std::array<char, 4096> listing{};
    long size = 0;
    while ((size = syscall(SYS_getdents64, folder, listing.data(), listing.size())) > 0) {
        for (const char* next = listing.data(); next < listing.data() + size;) {
            const auto* item = reinterpret_cast<const dirent64*>(next);
            fcntl(static_cast<int>(std::strtol(item->d_name, nullptr, 10)), F_SETFD, FD_CLOEXEC);
            next += item->d_reclen;
        }
    }
    return size == 0;
}

struct Spawn {
    std::vector<char*> arguments, variables;
    posix_spawn_file_actions_t files{};
    posix_spawnattr_t attributes{};
    pid_t child = 0;
    int error = 0;

    void run() {
        error = posix_spawn(&child, arguments[0], &files, &attributes, arguments.data(),
                            variables.data());
    }

    /// The go-between has its own working folder and its own copy of the descriptors.
    static int go_between(void* data) {
        auto& self = *static_cast<Spawn*>(data);
        self.error = chdir("/") == 0 && close_all_on_exec() ? 0 : errno;
        if (self.error == 0) self.run();
        return 0;
    }

    /// A go-between spawns the program and ends, which hands it to init. The go-between shares our
    /// memory, so no page tables are copied, and has no exit signal, so wait() never sees it.
    void run_detached() {
        std::vector<char> stack(size_t{256} << 10);
        const SignalsBlocked no_handlers_on_that_stack;
        const pid_t between =
            plain_clone(go_between, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, this);
        if (between < 0) error = errno;
        if (between > 0) uninterrupted([&] { return waitpid(between, nullptr, __WALL); });
        child = 0;
    }
};

}  // namespace

int spawn(const std::vector<std::string>& command, const Environment& environment, Launch launch,
          const Channel* channel) {
    Spawn call{c_strings(command), c_strings(environment)};
    posix_spawn_file_actions_init(&call.files);
    for (int stream = 0; stream <= (launch == Launch::child ? STDIN_FILENO : STDERR_FILENO);
         ++stream)
        posix_spawn_file_actions_addopen(&call.files, stream, "/dev/null", O_RDWR, 0);
    if (launch == Launch::child)
        posix_spawn_file_actions_adddup2(&call.files, STDERR_FILENO, STDOUT_FILENO);
    if (channel != nullptr)
        posix_spawn_file_actions_adddup2(&call.files, channel->native(), STDIN_FILENO);
    sigset_t signals;
    posix_spawnattr_init(&call.attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&call.attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&call.attributes, &signals);
    constexpr short flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
    if (launch == Launch::detached) {
        posix_spawnattr_setflags(&call.attributes, flags | POSIX_SPAWN_SETSID);
        call.run_detached();
    } else {
        posix_spawnattr_setflags(&call.attributes, flags);
        call.run();
    }
    posix_spawn_file_actions_destroy(&call.files);
    posix_spawnattr_destroy(&call.attributes);
    if (call.error != 0) fail(command[0], call.error);
    return call.child;
}

fs::path temporary_folder_for(const Environment& environment) {
    for (const std::string& item : environment) {
        if (item.starts_with("TMPDIR=/")) return item.substr(item.find('=') + 1);
    }
    return "/tmp";
}

std::string end_child(int child) {
    int status = 0;
    kill(child, SIGKILL);
    uninterrupted([&] { return waitpid(child, &status, 0); });
    if (WIFSIGNALED(status))
        return "was ended by a signal (" + std::string(strsignal(WTERMSIG(status))) + ')';
    return "ended with status " + std::to_string(WEXITSTATUS(status));
}

void serve_parent(const std::function<std::string(std::string_view)>& answer) {
    // The parent gets these too, and we tidy up when it has gone.
    sigset_t requests_to_end;
    sigemptyset(&requests_to_end);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&requests_to_end, number);
    pthread_sigmask(SIG_BLOCK, &requests_to_end, nullptr);
    const Channel parent = Channel::inherited();
    const auto end = [scratch = variable(scratch_variable)] {
        // Our other threads, the driver's among them, would make the folder again. So a copy of
        // this process, which has none of them, removes it once they have ended.
        const pid_t original = getpid();
        if (fork() > 0) _exit(0);
        while (getppid() == original) sleep_for(1ms);
        remove_scratch(scratch);
        _exit(0);  // the driver need not tidy up
    };
    std::thread([&] {
        parent.wait_for_hangup();
        end();
    }).detach();
    while (const std::optional<std::string> request = parent.receive())
        parent.send(answer(*request));
    end();
    std::abort();
}

}  // namespace clcache::os
