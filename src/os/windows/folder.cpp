// Making and listing folders.
#include <map>
#include <set>

#include "os/windows/file_handle.hpp"
#include "util/text.hpp"

namespace clcache::os {

void make_folders(const fs::path& path, Permissions permissions) {
    const PathView view(path);
    const auto make = [&] {
        return CreateDirectoryW(view.text, attributes_for(permissions)) != 0 ? ERROR_SUCCESS
                                                                             : GetLastError();
    };
    DWORD error = make();
    if (error == ERROR_PATH_NOT_FOUND && path.has_relative_path() && path.has_parent_path()) {
        make_folders(path.parent_path(), permissions);
        error = make();
    }
    // For the root of a drive or a share, the error is that access is denied.
    if (error != ERROR_SUCCESS && !status(view)) fail(view.text, error);
}

void find_files(const fs::path& pattern,
                const std::function<void(const WIN32_FIND_DATAW&)>& visit) {
    const PathView view(pattern);
    WIN32_FIND_DATAW item{};
    HANDLE search =
        FindFirstFileExW(view.text, FindExInfoBasic, &item, FindExSearchNameMatch, nullptr, 0);
    if (to_native(search) == -1 && is_absent(GetLastError())) return;
    if (to_native(search) == -1) fail(view.text);
    const std::unique_ptr<void, BOOL(WINAPI*)(HANDLE)> closer(search, FindClose);
    do {
        const std::wstring_view name = item.cFileName;
        if (name != L"." && name != L"..") visit(item);
    } while (FindNextFileW(search, &item) != 0);
}

void list(const fs::path& folder,
          const std::function<void(std::string_view name, const FileInfo&)>& visit) {
    if (folder.empty()) return;
    // A listing has no file numbers, and its sizes and times may be out of date.
    find_files(folder / "*", [&](const WIN32_FIND_DATAW& item) {
        const bool is_link = (item.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
                             IsReparseTagNameSurrogate(item.dwReserved0);
        if (is_link) return visit(narrow(item.cFileName), {});
        if (const OwnedHandle file = open_handle(folder / item.cFileName, FILE_READ_ATTRIBUTES))
            visit(narrow(item.cFileName), status_of(file.get()));
    });
}

/// Opening a file is slow here, so a folder that is asked for many names is listed instead.
bool has_no_file_at(const std::vector<std::string>& paths) {
    constexpr size_t least_for_a_listing = 16;
    std::map<std::string_view, std::vector<std::string_view>> by_folder;
    for (const std::string& path : paths) by_folder[folder_of(path)].push_back(path);
    for (auto& [folder, inside] : by_folder) {
        std::set<std::string> listed;
        try {
            if (inside.size() >= least_for_a_listing) {
                find_files(fs::path(folder) / "*", [&](const WIN32_FIND_DATAW& item) {
                    listed.insert(lower(narrow(item.cFileName)));
                });
                // Any other name may be another spelling of a listed one, such as its short name.
                std::erase_if(inside, [&](std::string_view path) {
                    const std::string name =
                        lower(path.substr(path.find_last_of(path_separators) + 1));
                    return name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-+.") ==
                               npos &&
                           !name.ends_with('.') && !listed.contains(name);
                });
            }
        } catch (const std::system_error&) {  // its files may still be opened
        }
        for (const std::string_view path : inside) {
            if (const std::optional<FileInfo> found = status(std::string(path));
                found && !found->folder)
                return false;
        }
    }
    return true;
}

void refresh(const fs::path& /*folder*/) {}  // an SMB client forgets by itself, after five seconds

bool is_local(const fs::path& folder) {
    const std::wstring path = full_path(folder.c_str());
    const std::wstring root = path.substr(path.starts_with(LR"(\\?\)") ? 4 : 0, 3);
    return root.ends_with(LR"(:\)") && GetDriveTypeW(root.c_str()) != DRIVE_REMOTE;
}

}  // namespace clcache::os
