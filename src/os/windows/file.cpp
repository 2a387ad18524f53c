// Every file is opened with full sharing, and locks cover a byte that no file reaches. So neither
// keeps another process from reading, renaming or removing, as on Linux.
#include "os/file.hpp"

#include <algorithm>

#include "os/windows/win32.hpp"
#include "util/archive.hpp"
#include "util/digest.hpp"
#include "util/text.hpp"

namespace clcache::os {
namespace {

constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
constexpr DWORD read_and_append = GENERIC_READ | FILE_APPEND_DATA | FILE_WRITE_ATTRIBUTES;
constexpr std::wstring_view anonymous_suffix = L".clcache-run";

bool is_absent(DWORD error) {
    constexpr std::array<DWORD, 8> errors = {
        ERROR_FILE_NOT_FOUND, ERROR_PATH_NOT_FOUND, ERROR_INVALID_NAME, ERROR_BAD_PATHNAME,
        ERROR_INVALID_DRIVE,  ERROR_NOT_READY,      ERROR_DIRECTORY,    ERROR_FILENAME_EXCED_RANGE};
    return std::ranges::contains(errors, error);
}

std::wstring full_path(const wchar_t* path) {
    return text_from(
        [&](wchar_t* buffer, DWORD size) { return GetFullPathNameW(path, size, buffer, nullptr); });
}

/// Only a path with this prefix may be longer than MAX_PATH in every application.
std::wstring usable_path(const wchar_t* path) {
    constexpr size_t longest_plain = MAX_PATH - 32;  // which leaves room for a name inside it
    std::wstring full = full_path(path);
    if (full.size() < longest_plain || full.starts_with(LR"(\\?\)")) return full;
    return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

OwnedHandle open_handle(const PathView& path, DWORD access, DWORD flags = 0,
                        DWORD sharing = share_all) {
    return owned(CreateFileW(path.text, access, sharing, nullptr, OPEN_EXISTING,
                             flags | FILE_FLAG_BACKUP_SEMANTICS, nullptr));
}

/// Null if there is no such file.
OwnedHandle open_if_present(const PathView& path, DWORD access) {
    OwnedHandle handle = open_handle(path, access);
    if (!handle && !is_absent(GetLastError())) fail(path.text);
    return handle;
}

OwnedHandle create_handle(const PathView& path, DWORD disposition, Permissions permissions,
                          DWORD flags = FILE_ATTRIBUTE_NORMAL) {
    return owned(CreateFileW(path.text, read_and_append, share_all, attributes_for(permissions),
                             disposition, flags, nullptr));
}

std::wstring final_path(HANDLE file, DWORD form) {
    return text_from([&](wchar_t* buffer, DWORD size) {
        return GetFinalPathNameByHandleW(file, buffer, size, form);
    });
}

template <class Info>
Info query(HANDLE file, FILE_INFO_BY_HANDLE_CLASS kind) {
    Info info{};
    if (GetFileInformationByHandleEx(file, kind, &info, sizeof info) == 0)
        fail(L"asking about a file");
    return info;
}

WallClock::time_point to_time(LARGE_INTEGER ticks) {
    constexpr int64_t from_1601_to_1970 = 116'444'736'000'000'000;
    using Ticks = std::chrono::duration<int64_t, std::ratio<1, 10'000'000>>;
    return WallClock::time_point(Ticks(std::max<int64_t>(ticks.QuadPart - from_1601_to_1970, 0)));
}

bool is_remote(HANDLE file) {
    constexpr int file_fs_device_information = 4;
    constexpr ULONG remote_device = 0x10;
    static auto* const ask = native_function<NativeQuery>("NtQueryVolumeInformationFile");
    std::array<void*, 2> status{};
    std::array<ULONG, 2> device{};  // its type and its characteristics
    return ask(file, status.data(), device.data(), sizeof device, file_fs_device_information) < 0 ||
           (device[1] & remote_device) != 0;
}

/// FAT has no numbers for files, and some network drives give one number to several. There the path
/// stands in.
FileId id_of(HANDLE file) {
    FILE_ID_INFO info{};
    std::array<uint64_t, 2> number{};
    if (!is_remote(file) && GetFileInformationByHandleEx(file, FileIdInfo, &info, sizeof info) != 0)
        std::memcpy(number.data(), &info.FileId, sizeof number);
    if (number[0] != 0 && number[0] != UINT64_MAX)
        return {decode<uint64_t>(encode(checksum(encode(info.VolumeSerialNumber, number[1])))),
                number[0]};
    const std::wstring path = final_path(file, VOLUME_NAME_NT);
    if (path.empty()) fail(L"identifying a file");
    return decode<FileId>(encode(checksum(narrow(path))));
}

FileInfo status_of(HANDLE file) {
    if (GetFileType(file) != FILE_TYPE_DISK) return {};  // a device, such as NUL, or a pipe
    const auto basic = query<FILE_BASIC_INFO>(file, FileBasicInfo);
    const auto standard = query<FILE_STANDARD_INFO>(file, FileStandardInfo);
    const auto size = static_cast<uint64_t>(standard.EndOfFile.QuadPart);
    return {.id = id_of(file),
            .size = size,
            .disk_size = std::max(size, static_cast<uint64_t>(standard.AllocationSize.QuadPart)),
            .modified = to_time(basic.LastWriteTime),
            .changed = to_time(basic.ChangeTime),
            .regular = standard.Directory == 0,
            .folder = standard.Directory != 0};
}

OVERLAPPED at_offset(uint64_t offset) {
    OVERLAPPED place{};
    place.Offset = static_cast<DWORD>(offset);
    place.OffsetHigh = static_cast<DWORD>(offset >> 32);
    return place;
}

DWORD one_call_size(size_t size) {
    return static_cast<DWORD>(std::min<size_t>(size, size_t{1} << 30));
}

bool append_bytes(HANDLE file, std::string_view bytes) {
    for (DWORD put = 0; !bytes.empty(); bytes.remove_prefix(put)) {
        OVERLAPPED end = at_offset(UINT64_MAX);
        if (WriteFile(file, bytes.data(), one_call_size(bytes.size()), &put, &end) == 0)
            return false;
    }
    return true;
}

// With POSIX semantics, which NTFS has, a file that is open can be replaced, and loses its name as
// soon as it is removed.
constexpr auto disposition_with_flags = static_cast<FILE_INFO_BY_HANDLE_CLASS>(21);
constexpr auto rename_with_flags = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);
constexpr DWORD as_on_posix = 3;  // 1 is to replace or delete, and 2 asks for those semantics

bool rename_handle(HANDLE file, const PathView& to) {
    const size_t name_bytes = to.converted.size() * sizeof(wchar_t);
    std::vector<char> bytes(sizeof(FILE_RENAME_INFO) + name_bytes);  // the name must end in a zero
    auto* info = reinterpret_cast<FILE_RENAME_INFO*>(bytes.data());
    info->FileNameLength = static_cast<DWORD>(name_bytes);
    std::memcpy(&bytes[offsetof(FILE_RENAME_INFO, FileName)], to.text, name_bytes);
    const auto attempt = [&](FILE_INFO_BY_HANDLE_CLASS kind, DWORD flags) {
        info->Flags = flags;
        return SetFileInformationByHandle(file, kind, info, static_cast<DWORD>(bytes.size())) != 0;
    };
    return attempt(rename_with_flags, as_on_posix) || attempt(FileRenameInfo, TRUE);
}

}  // namespace

PathView::PathView(const fs::path& path)
    : converted(usable_path(path.c_str())), text(converted.c_str()) {}
PathView::PathView(const std::string& path)
    : converted(usable_path(wide(path).c_str())), text(converted.c_str()) {}
PathView::PathView(const char* path) : PathView(std::string(path)) {}

std::optional<File> File::open(const PathView& path) {
    OwnedHandle handle = open_if_present(path, GENERIC_READ);
    if (!handle) return std::nullopt;
    return File(to_native(handle.release()));
}

std::optional<File> File::create(const fs::path& path, Permissions permissions) {
    const PathView view(path);
    if (OwnedHandle handle = create_handle(view, CREATE_NEW, permissions))
        return File(to_native(handle.release()));
    if (GetLastError() == ERROR_FILE_EXISTS) return std::nullopt;
    fail(view.text);
}

File File::append_to(const fs::path& path, Permissions permissions) {
    const PathView view(path);
    OwnedHandle handle = create_handle(view, OPEN_ALWAYS, permissions);
    if (!handle) fail(view.text);
    return File(to_native(handle.release()));
}

File File::anonymous() {
    const PathView path((fs::temp_directory_path() / unique_name()) += anonymous_suffix);
    OwnedHandle handle = create_handle(path, CREATE_NEW, Permissions::user_only(),
                                       FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE);
    if (!handle) fail(path.text);
    return File(to_native(handle.release()));
}

File::~File() {
    if (handle_ != -1) CloseHandle(to_handle(handle_));
}

FileInfo File::status() const {
    return status_of(to_handle(handle_));
}

Security File::security() const {
    return security_of_handle(to_handle(handle_));
}

bool File::is_gone_from(const fs::path& path) const {
    const OwnedHandle there = open_handle(path, FILE_READ_ATTRIBUTES);
    return !there || id_of(there.get()) != id_of(to_handle(handle_));
}

std::string_view File::read(uint64_t offset, std::string& buffer) const {
    size_t done = 0;
    for (DWORD got = 1; got > 0 && done < buffer.size(); done += got) {
        OVERLAPPED place = at_offset(offset + done);
        if (ReadFile(to_handle(handle_), &buffer[done], one_call_size(buffer.size() - done), &got,
                     &place) != 0)
            continue;
        if (GetLastError() != ERROR_HANDLE_EOF) fail(L"read");
        break;
    }
    return std::string_view(buffer).substr(0, done);
}

uint64_t File::write(std::string_view bytes) const {
    LARGE_INTEGER position{};
    if (!append_bytes(to_handle(handle_), bytes) ||
        SetFilePointerEx(to_handle(handle_), {}, &position, FILE_CURRENT) == 0)
        fail(L"write");
    return static_cast<uint64_t>(position.QuadPart);
}

void File::flush() const {}  // an SMB server recalls what a client holds back when another reads

Lock File::lock(LockMode mode) const {
    OVERLAPPED place = at_offset(uint64_t{1} << 62);
    const DWORD flags =
        LOCKFILE_FAIL_IMMEDIATELY | (mode == LockMode::exclusive ? LOCKFILE_EXCLUSIVE_LOCK : 0);
    const auto try_lock = [&] {
        return LockFileEx(to_handle(handle_), flags, 0, 1, 0, &place) != 0;
    };
    if (try_lock()) return Lock::taken;
    if (GetLastError() != ERROR_LOCK_VIOLATION) return Lock::unsupported;
    // The lock that is in the way may be this handle's own shared one.
    return UnlockFileEx(to_handle(handle_), 0, 1, 0, &place) != 0 && try_lock() ? Lock::taken
                                                                                : Lock::busy;
}

fs::path File::path_for_children() const {
    return final_path(to_handle(handle_), VOLUME_NAME_DOS);
}

HeldHandle::HeldHandle(NativeHandle handle) : handle_(handle) {}

HeldHandle::HeldHandle(File file) : handle_(std::exchange(file.handle_, -1)) {}

/// It may follow from the path, which a rename changes.
FileId HeldHandle::id() const {
    return id_of(to_handle(handle_));
}

HeldHandle::~HeldHandle() {
    if (handle_ != -1) CloseHandle(to_handle(handle_));
}

/// No Windows program closes handles that are not its own.
NativeHandle HeldHandle::native() const {
    return handle_;
}

bool HeldHandle::append(char byte) const {
    return append_bytes(to_handle(handle_), {&byte, 1});
}

void append_to_parents_file(const fs::path& path, std::string_view bytes) {
    if (!path.native().ends_with(anonymous_suffix)) return;
    if (const OwnedHandle file = open_handle(path, FILE_APPEND_DATA))
        append_bytes(file.get(), bytes);
}

fs::path absolute(const fs::path& path) {
    return full_path(path.c_str());
}

std::optional<FileInfo> status(const PathView& path) {
    const OwnedHandle file = open_if_present(path, FILE_READ_ATTRIBUTES);
    return file ? std::optional(status_of(file.get())) : std::nullopt;
}

std::optional<Security> security_of(const PathView& path) {
    const OwnedHandle file = open_if_present(path, READ_CONTROL);
    return file ? std::optional(security_of_handle(file.get())) : std::nullopt;
}

std::optional<WallClock::time_point> creation_time(const fs::path& path) {
    const OwnedHandle file = open_handle(path, FILE_READ_ATTRIBUTES);
    if (!file) return std::nullopt;
    return to_time(query<FILE_BASIC_INFO>(file.get(), FileBasicInfo).CreationTime);
}

bool is_stale(const std::system_error& /*error*/) {
    return false;
}

bool is_out_of_space(const std::system_error& error) {
    constexpr long disk_quota_exceeded = 1295;  // MinGW's headers lack it
    return std::ranges::contains(
        std::array<long, 3>{ERROR_DISK_FULL, ERROR_HANDLE_DISK_FULL, disk_quota_exceeded},
        error.code().value());
}

void touch(const fs::path& path) {
    FILETIME now{};
    GetSystemTimeAsFileTime(&now);
    if (const OwnedHandle file = open_handle(path, FILE_WRITE_ATTRIBUTES))
        SetFileTime(file.get(), nullptr, nullptr, &now);
}

bool remove(const fs::path& path) {
    // Without FILE_FLAG_BACKUP_SEMANTICS, no folder is opened.
    const OwnedHandle file =
        owned(CreateFileW(PathView(path).text, DELETE, share_all, nullptr, OPEN_EXISTING,
                          FILE_FLAG_OPEN_REPARSE_POINT, nullptr));
    if (!file) return false;
    DWORD flags = as_on_posix;
    if (SetFileInformationByHandle(file.get(), disposition_with_flags, &flags, sizeof flags) != 0)
        return true;
    // Elsewhere a file keeps its name until its last handle is closed, so it is moved aside first.
    rename_handle(file.get(), path.parent_path() / (unique_name() + ".removed"));
    FILE_DISPOSITION_INFO deletion{TRUE};
    return SetFileInformationByHandle(file.get(), FileDispositionInfo, &deletion,
                                      sizeof deletion) != 0;
}

void remove_or_throw(const fs::path& path) {
    if (!os::remove(path) && !is_absent(GetLastError())) fail(path.native());
}

void rename(const fs::path& from, const fs::path& to) {
    const PathView source(from);
    const PathView target(to);
    for (int attempt = 1;; ++attempt) {
        const OwnedHandle file = open_handle(source, DELETE);
        if (file && rename_handle(file.get(), target)) return;
        const DWORD error = GetLastError();
        if ((error != ERROR_ACCESS_DENIED && error != ERROR_SHARING_VIOLATION) || attempt == 4)
            fail(target.text, error);
        // Not every file system replaces a file that is open. A virus scanner lets go after a
        // moment.
        if (!file || !os::remove(to)) sleep_for(10ms);
    }
}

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

void refresh(const fs::path& /*folder*/) {}  // an SMB client forgets by itself, after five seconds

bool is_local(const fs::path& folder) {
    const std::wstring path = full_path(folder.c_str());
    const std::wstring root = path.substr(path.starts_with(LR"(\\?\)") ? 4 : 0, 3);
    return root.ends_with(LR"(:\)") && GetDriveTypeW(root.c_str()) != DRIVE_REMOTE;
}

}  // namespace clcache::os
