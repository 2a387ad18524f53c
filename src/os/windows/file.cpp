// Every file is opened with full sharing, and locks cover a byte that no file reaches. So neither
// keeps another process from reading, renaming or removing, as on Linux.
#include "os/file.hpp"

#include <algorithm>

#include "os/windows/file_handle.hpp"

namespace clcache::os {
namespace {

constexpr DWORD read_and_append = GENERIC_READ | FILE_APPEND_DATA | FILE_WRITE_ATTRIBUTES;
constexpr std::wstring_view anonymous_suffix = L".clcache-run";

/// Only a path with this prefix may be longer than MAX_PATH in every application.
std::wstring usable_path(const wchar_t* path) {
    constexpr size_t longest_plain = MAX_PATH - 32;  // which leaves room for a name inside it
    std::wstring full = full_path(path);
    if (full.size() < longest_plain || full.starts_with(LR"(\\?\)")) return full;
    return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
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

}  // namespace clcache::os
