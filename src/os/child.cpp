#include "os/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <list>

#include "os/channel.hpp"
#include "os/error.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache::os {
namespace {

Exit to_exit(int status) {
    return WIFSIGNALED(status) ? Exit{0, WTERMSIG(status)} : Exit{WEXITSTATUS(status), 0};
}

/// Forks a child that does not outlive us.
pid_t fork_dependent() {
    std::fflush(nullptr);
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child < 0) fail("fork");
    if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)) _exit(1);
    return child;
}

class Helper {
public:
    static Helper start(const std::function<std::string(size_t)>& work) {
        auto [ours, theirs] = Channel::pair();
        const pid_t process = fork_dependent();
        if (process != 0) return {process, std::move(ours)};
        ours.close();
        dup2(STDERR_FILENO, STDOUT_FILENO);  // what a compiler prints must not spoil our output
        try {
            while (const auto number = theirs.receive()) theirs.send(work(decode<size_t>(*number)));
        } catch (const std::exception& error) {
            warn(error.what());
        }
        _exit(1);
    }
    Helper(pid_t process, Channel channel) : process_(process), channel_(std::move(channel)) {}
    Helper(Helper&& other) noexcept
        : process_(std::exchange(other.process_, 0)), channel_(std::move(other.channel_)) {}
    Helper& operator=(Helper&&) = delete;
    ~Helper() { stop(); }

    void give(size_t number) {
        item = number;
        busy_for = {};
        channel_.send(encode(number));
    }
    ItemResult collect() {
        std::optional<std::string> output = channel_.receive();
        return output ? ItemResult{std::move(*output), ""} : ItemResult{"", stop().describe()};
    }
    Exit stop() {
        if (process_ == 0) return {};
        int status = 0;
        kill(process_, SIGKILL);
        uninterrupted([&] { return waitpid(process_, &status, 0); });
        process_ = 0;
        return to_exit(status);
    }
    int descriptor() const { return channel_.descriptor(); }

    size_t item = 0;
    Stopwatch busy_for;

private:
    pid_t process_;
    Channel channel_;
};

}  // namespace

bool Exit::crashed() const {
    return has(std::array{SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGFPE, SIGTRAP}, signal);
}

std::string Exit::describe() const {
    return signal != 0 ? fmt::format("the process was ended by a signal ({})", strsignal(signal))
                       : fmt::format("the process ended with status {}", code);
}

Exit run_child(const std::vector<std::string>& command, const Environment& environment) {
    sigset_t passed;
    sigfillset(&passed);
    for (const int own : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&passed, own);
    sigset_t before;
    sigprocmask(SIG_BLOCK, &passed, &before);
    const auto on_child = std::signal(SIGCHLD, SIG_DFL);  // ignoring it would lose the status

    auto [ours, theirs] = Channel::pair();
    const std::vector<char*> arguments = c_strings(command);
    const std::vector<char*> variables = c_strings(environment);
    const pid_t child = fork_dependent();
    if (child == 0) {
        std::signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &before, nullptr);
        execvpe(command[0].c_str(), arguments.data(), variables.data());
        theirs.send(encode(errno));
        _exit(127);
    }
    theirs.close();
    const std::optional<std::string> error = ours.receive();

    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info{};
        // What the terminal sends (from the kernel, with a positive code) reaches the child as
        // well, except for a hang-up, which goes to a session's leader alone.
        if (sigwaitinfo(&passed, &info) <= 0 || info.si_signo == SIGCHLD) continue;
        const bool ours_alone =
            info.si_code <= 0 || (info.si_signo == SIGHUP && getsid(0) == getpid());
        if (ours_alone && info.si_pid != child) kill(child, info.si_signo);
    }
    for (const timespec no_wait{}; sigtimedwait(&passed, nullptr, &no_wait) > 0;) {
    }
    sigprocmask(SIG_SETMASK, &before, nullptr);
    if (error) fail(command[0], decode<int>(*error));
    return to_exit(status);
}

void exit_like(const Exit& exit) {
    std::fflush(nullptr);
    if (exit.signal != 0) {
        prctl(PR_SET_DUMPABLE, 0);  // the child's core is the one to keep
        std::signal(exit.signal, SIG_DFL);
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, nullptr);
        raise(exit.signal);
    }
    _exit(exit.signal != 0 ? 128 + exit.signal : exit.code);
}

void lower_priority() {
    setpriority(PRIO_PROCESS, 0, 19);
}

void limit_lifetime(std::chrono::seconds lifetime) {
    alarm(static_cast<unsigned>(lifetime.count()));
}

Silence::Silence()
    : output_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)),
      error_(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3)) {
    std::fflush(nullptr);
    const File nowhere = File::append_to("/dev/null", 0);
    dup2(nowhere.descriptor(), STDOUT_FILENO);
    dup2(nowhere.descriptor(), STDERR_FILENO);
}

Silence::~Silence() {
    std::fflush(nullptr);
    dup2(output_, STDOUT_FILENO);
    dup2(error_, STDERR_FILENO);
    close(output_);
    close(error_);
}

void supervise(size_t items, const Supervision& limits,
               const std::function<std::string(size_t)>& work,
               const std::function<void(size_t, const ItemResult&)>& done) {
    std::list<Helper> helpers;
    for (size_t next = 0; next < items || !helpers.empty();) {
        while (next < items && helpers.size() < std::max(limits.parallel, 1U)) {
            helpers.emplace_back(Helper::start(work)).give(next++);
        }
        std::vector<pollfd> events;
        for (const Helper& helper : helpers) events.push_back({helper.descriptor(), POLLIN, 0});
        poll(events.data(), events.size(), 200);

        auto event = events.begin();
        helpers.remove_if([&](Helper& helper) {
            const bool ready = event++->revents != 0;
            if (!ready && !(limits.timeout && helper.busy_for.elapsed() > *limits.timeout))
                return false;
            const ItemResult result =
                ready
                    ? helper.collect()
                    : ItemResult{"", fmt::format("timed out after {} s", limits.timeout->count())};
            const size_t finished = helper.item;
            const bool goes_on = result.failure.empty() && next < items;
            if (goes_on) helper.give(next++);
            done(finished, result);
            return !goes_on;
        });
    }
}

}  // namespace clcache::os
