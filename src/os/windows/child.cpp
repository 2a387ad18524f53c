#include "os/child.hpp"

#include "os/windows/win32.hpp"
#include "util/text.hpp"

namespace clcache::os {
namespace {

/// Looks where cmd.exe would: in the working folder and along PATH, with each ending of a program.
std::string find_command(const std::string& name) {
    std::vector<std::string> folders;
    if (NeedCurrentDirectoryForExePathW(wide(name).c_str()) != 0 || name.contains('/'))
        folders = {""};
    if (name.find_first_of(path_separators) == npos)
        folders.append_range(split(variable("PATH"), list_separator));
    for (const std::string& folder : folders) {
        for (const char* ending : {".exe", ".com", ".bat", ".cmd", ""}) {
            const fs::path file =
                os::absolute((folder.empty() ? "" : folder + '\\') + name + ending);
            // The Store's aliases, such as python.exe, can be started but not opened.
            const DWORD attributes = GetFileAttributesW(file.c_str());
            if (file.has_extension() && (attributes & FILE_ATTRIBUTE_DIRECTORY) == 0)
                return file.string();
        }
    }
    fail(wide(name), ERROR_FILE_NOT_FOUND);
}

BOOL WINAPI leave_to_the_child(DWORD event) {
    return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT ? TRUE : FALSE;
}

}  // namespace

bool Exit::was_killed() const {
    return static_cast<DWORD>(native) >= 0xc0000000;  // an exception, or Ctrl+C
}

Exit run_child(const std::vector<std::string>& command, const Environment& environment) {
    std::vector<std::string> words = command;
    words[0] = find_command(command[0]);
    std::wstring program = wide(words[0]);
    std::wstring line = command_line(words);
    if (matches_any(".bat .cmd", lower(fs::path(program).extension().string()))) {
        // cmd.exe has no way to quote these, and would run what follows them.
        if (join(words, "").find_first_of("\"%\r\n") != npos)
            throw std::system_error(std::make_error_code(std::errc::invalid_argument),
                                    "a batch file cannot be given \", % or a line break");
        program = text_from(GetSystemDirectoryW) + L"\\cmd.exe";
        line = L"cmd.exe /d /s /c \"" + line + L'"';
    }

    // The job ends the child if we are killed. It holds none of the processes that the child
    // starts.
    const OwnedHandle job(CreateJobObjectW(nullptr, nullptr));
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK;
    SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
    SetConsoleCtrlHandler(leave_to_the_child, TRUE);

    std::fflush(nullptr);
    std::wstring variables = environment_block(environment);
    STARTUPINFOW start{};
    GetStartupInfoW(&start);
    start.lpReserved = nullptr;
    PROCESS_INFORMATION child{};
    if (CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE,
                       CREATE_UNICODE_ENVIRONMENT | CREATE_SUSPENDED, variables.data(), nullptr,
                       &start, &child) == 0)
        fail(program);
    const OwnedHandle process(child.hProcess);
    const OwnedHandle thread(child.hThread);
    AssignProcessToJobObject(job.get(), process.get());
    ResumeThread(thread.get());
    WaitForSingleObject(process.get(), INFINITE);
    SetConsoleCtrlHandler(leave_to_the_child, FALSE);
    DWORD status = 0;
    GetExitCodeProcess(process.get(), &status);
    return {static_cast<int>(status)};
}

void exit_like(const Exit& exit) {
    std::exit(exit.native);
}

}  // namespace clcache::os
