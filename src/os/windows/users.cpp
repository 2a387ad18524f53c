#include "os/users.hpp"

#include "os/windows/win32.hpp"
// These need windows.h first.
#include <aclapi.h>
#include <sddl.h>

#include "util/text.hpp"

namespace clcache::os {
namespace {

constexpr std::string_view everyone = "S-1-1-0";
constexpr const char* administrators_group = "S-1-5-32-544";
/// The system, the Administrators group, and TrustedInstaller, which owns Program Files.
constexpr std::string_view administrators =
    "S-1-5-18 S-1-5-32-544 S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464";
/// CREATOR OWNER and OWNER RIGHTS.
constexpr std::string_view the_owner = "S-1-3-0 S-1-3-4";

std::string text_of(PSID user) {
    char* text = nullptr;
    if (user == nullptr || ConvertSidToStringSidA(user, &text) == 0) return "";
    const LocalMemory memory(text);
    return text;
}

template <class Answer>
void ask_token(TOKEN_INFORMATION_CLASS kind, Answer& answer) {
    HANDLE token = nullptr;
    if (OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token) == 0) fail(L"the process token");
    const OwnedHandle closer(token);
    DWORD size = 0;
    if (GetTokenInformation(token, kind, &answer, sizeof answer, &size) == 0)
        fail(L"the process token");
}

/// The identifier of the process token's user, default owner or integrity label.
std::string from_token(TOKEN_INFORMATION_CLASS kind) {
    std::array<SID_AND_ATTRIBUTES, 16> answer{};
    ask_token(kind, answer);
    return text_of(answer[0].Sid);
}

/// Whether User Account Control has raised this process above the same user's others. It must then
/// run no code that those have stored, so it counts as another user: the Administrators group.
bool was_raised() {
    TOKEN_ELEVATION_TYPE type = TokenElevationTypeDefault;
    ask_token(TokenElevationType, type);
    // Wine reports the same type, but its processes and their files are all the user's.
    return type == TokenElevationTypeFull && from_token(TokenOwner) == administrators_group;
}

fs::path own_folder_in(const fs::path& folder) {
    return !folder.empty() && was_raised() ? folder / "clcache-elevated" : folder;
}

/// The list is protected, because under C:\ a folder would inherit that all users may write. The
/// owner is named only where it would be the Administrators group, as a server may refuse a name.
SECURITY_ATTRIBUTES* new_attributes(const std::string& more_entries) {
    const std::string user = User::current().id;
    const std::string text = (is_elevated() ? "O:" + user : "") + "D:P(A;OICI;FA;;;" + user +
                             ")(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)" + more_entries;
    PSECURITY_DESCRIPTOR descriptor = nullptr;
    if (ConvertStringSecurityDescriptorToSecurityDescriptorA(text.c_str(), SDDL_REVISION_1,
                                                             &descriptor, nullptr) == 0)
        fail(L"an access control list");
    return new SECURITY_ATTRIBUTES{sizeof(SECURITY_ATTRIBUTES), descriptor, FALSE};
}

fs::path folder_in(const char* name) {
    const std::string path = variable(name);
    return is_absolute(path) ? path : "";
}

}  // namespace

SECURITY_ATTRIBUTES* attributes_for(Permissions permissions) {
    if (permissions.kind == Permissions::Kind::inherited) return nullptr;
    static auto* const for_the_user = new_attributes("");
    static auto* const for_everyone = new_attributes("(A;OICI;0x1200a9;;;WD)");  // read and execute
    return permissions.kind == Permissions::Kind::user_only ? for_the_user : for_everyone;
}

Security security_of_handle(HANDLE handle) {
    PSID owner = nullptr;
    ACL* list = nullptr;
    PSECURITY_DESCRIPTOR descriptor = nullptr;
    const DWORD error = GetSecurityInfo(handle, SE_FILE_OBJECT,
                                        OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                                        &owner, nullptr, &list, nullptr, &descriptor);
    const LocalMemory memory(descriptor);
    if (error != ERROR_SUCCESS || list == nullptr) return {};  // as on FAT, where anyone may write

    constexpr DWORD writing = FILE_WRITE_DATA | FILE_APPEND_DATA | FILE_DELETE_CHILD | DELETE |
                              WRITE_DAC | WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL;
    Security security{.owner = text_of(owner), .others_can_write = false};
    void* item = nullptr;
    for (DWORD i = 0; i < list->AceCount && GetAce(list, i, &item) != 0; ++i) {
        auto& entry = *static_cast<ACCESS_ALLOWED_ACE*>(item);
        const bool allows = entry.Header.AceType == ACCESS_ALLOWED_ACE_TYPE ||
                            entry.Header.AceType == ACCESS_ALLOWED_CALLBACK_ACE_TYPE;
        if (!allows || (entry.Header.AceFlags & INHERIT_ONLY_ACE) != 0) continue;
        const User user{text_of(&entry.SidStart)};
        security.everyone_reads |= user.id == everyone && (entry.Mask & FILE_READ_DATA) != 0;
        security.others_can_write |= (entry.Mask & writing) != 0 && user.id != security.owner &&
                                     user != User::current() && !user.is_administrator() &&
                                     !matches_any(the_owner, user.id);
    }
    return security;
}

void grant(const fs::path& folder, Permissions permissions) {
    const PathView path(folder);
    if (permissions.kind != Permissions::Kind::everyone_reads ||
        security_of(path).value().everyone_reads)
        return;
    std::wstring name = path.converted;
    PSID reader = nullptr;
    ConvertStringSidToSidA(everyone.data(), &reader);
    const LocalMemory reader_memory(reader);
    EXPLICIT_ACCESS_W entry{GENERIC_READ | GENERIC_EXECUTE, GRANT_ACCESS, NO_INHERITANCE};
    BuildTrusteeWithSidW(&entry.Trustee, reader);

    ACL* before = nullptr;
    ACL* after = nullptr;
    PSECURITY_DESCRIPTOR descriptor = nullptr;
    DWORD error = GetNamedSecurityInfoW(name.data(), SE_FILE_OBJECT, DACL_SECURITY_INFORMATION,
                                        nullptr, nullptr, &before, nullptr, &descriptor);
    const LocalMemory before_memory(descriptor);
    if (error == ERROR_SUCCESS) error = SetEntriesInAclW(1, &entry, before, &after);
    const LocalMemory after_memory(after);
    if (error == ERROR_SUCCESS)
        error = SetNamedSecurityInfoW(name.data(), SE_FILE_OBJECT, DACL_SECURITY_INFORMATION,
                                      nullptr, nullptr, after, nullptr);
    if (error != ERROR_SUCCESS) fail(name, error);
}

User User::current() {
    static const auto* const id =
        new UserId(was_raised() ? administrators_group : from_token(TokenUser));
    return {*id};
}

bool User::is_administrator() const {
    return matches_any(administrators, id);
}

std::string User::tag() const {
    return id;
}

bool is_elevated() {
    const std::string label = from_token(TokenIntegrityLevel);
    return std::stol(label.substr(label.rfind('-') + 1)) > SECURITY_MANDATORY_MEDIUM_RID;
}

/// An elevated process has folders of its own.
bool is_privileged() {
    return false;
}

bool others_can_write(const fs::path& /*path*/, const Security& security) {
    return security.others_can_write;
}

bool would_intrude(const fs::path& /*path*/) {
    return false;
}

fs::path home_folder() {
    return folder_in("USERPROFILE");
}

fs::path user_cache_folder() {
    return own_folder_in(folder_in("LOCALAPPDATA"));
}

fs::path user_config_folder() {
    return own_folder_in(folder_in("APPDATA"));
}

}  // namespace clcache::os
