#include "os/child.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/channel.hpp"
#include "os/linux/posix.hpp"
#include "util/archive.hpp"

namespace clcache::os {

bool Exit::was_killed() const {
    return WIFSIGNALED(native);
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
    std::fflush(nullptr);
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child < 0) fail("fork");
    if (child == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) _exit(1);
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
    return {status};
}

void exit_like(const Exit& exit) {
    std::fflush(nullptr);
    const int signal = exit.was_killed() ? WTERMSIG(exit.native) : 0;
    if (signal != 0) {
        prctl(PR_SET_DUMPABLE, 0);  // the child's core is the one to keep
        std::signal(signal, SIG_DFL);
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, nullptr);
        raise(signal);
    }
    _exit(signal != 0 ? 128 + signal : WEXITSTATUS(exit.native));
}

}  // namespace clcache::os
