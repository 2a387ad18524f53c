#include "support/settings_file.hpp"

#include <nlohmann/json.hpp>

#include <format>

#include "config/toml.hpp"
#include "os/users.hpp"
#include "support/layout.hpp"

namespace clcache::cli {
namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// The parser counts lines and letters from 1, after any byte order mark.
size_t offset_of(std::string_view text, const toml::source_position& position) {
    size_t start = text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
    for (size_t line = 1; line < position.line; ++line) start = text.find('\n', start) + 1;
    return start + offset_of_letter(text.substr(start), position.column - 1);
}

std::string with_value(std::string text, const toml::table& table, std::string_view name,
                       const std::string& value) {
    const std::string quoted = Json(value).dump();  // TOML has the escapes of JSON
    if (const toml::node* old = table.get(name)) {
        const size_t start = offset_of(text, old->source().begin);
        return text.replace(start, offset_of(text, old->source().end) - start, quoted);
    }
    const std::string_view line_end = text.contains("\r\n") ? "\r\n" : "\n";
    if (!text.empty() && text != byte_order_mark && !text.ends_with('\n')) text += line_end;
    return std::format("{}{} = {}{}", text, name, quoted, line_end);
}

/// A comment after the value stays.
std::string without(std::string text, const toml::table& table, std::string_view name) {
    const auto item = table.find(name);
    if (item == table.end()) return text;
    const size_t start = offset_of(text, {item->first.source().begin.line, 1});
    size_t end = text.find_first_not_of(" \t\r", offset_of(text, item->second.source().end));
    if (end != npos && text[end] == '\n') ++end;
    return text.erase(start, end - start);
}

/// Makes the file if it is missing. The lock keeps two changes at once from losing one.
os::File lock_for_change(const fs::path& file) {
    const std::optional<os::FileInfo> found = os::status(file);
    if (found && !found->regular) throw BadInput(file.string() + " is not a regular file");
    if (found ? os::User::owner_of(os::security_of(file).value()) != os::User::current()
              : os::would_intrude(file))
        throw std::runtime_error(file.string() + " is another user's to change");
    os::make_folders(file.parent_path(), os::Permissions::user_only());
    for (const Stopwatch waited; waited.elapsed() < 10s; sleep_for(5ms)) {
        os::File opened = os::File::append_to(file, os::Permissions::user_only());
        if (opened.lock(os::LockMode::exclusive) == os::Lock::busy) continue;
        // Whoever held the lock before may have replaced the file.
        const std::optional<os::FileInfo> current = os::status(file);
        if (current && current->id == opened.status().id) return opened;
    }
    throw std::runtime_error(file.string() + " is locked by another process");
}

/// If the file is a symbolic link, this replaces what it points to.
void replace_contents(const fs::path& file, const std::string& text, Readers readers) {
    const fs::path target = fs::canonical(file);
    const fs::path temporary = target.string() + '.' + os::unique_name();
    try {
        const os::File fresh = os::File::create(temporary, os::Permissions::user_only()).value();
        fresh.write(text);
        fresh.flush();
        if (readers == Readers::as_before)
            fs::permissions(temporary, fs::status(target).permissions());
        os::rename(temporary, target);
    } catch (...) {
        os::remove(temporary);
        throw;
    }
}

/// Without a value, the setting is removed. Returns whether the file changed.
bool change(const fs::path& file, std::string_view name, const std::optional<std::string>& value,
            Readers readers) {
    const os::File lock = lock_for_change(file);
    const std::string before = read_toml_text(file, settings_limit_mib);
    toml::table table = parse_toml(before, file);
    const std::string after =
        value ? with_value(before, table, name, *value) : without(before, table, name);

    // A file with a [section] in it, for one, would give the new line another meaning.
    table.erase(name);
    if (value) table.insert(name, *value);
    if (parse_toml(after, file) != table)
        throw BadInput(file.string() + " must hold only lines of NAME = VALUE; edit it by hand");
    if (value || after != before) replace_contents(file, after, readers);
    return after != before;
}

}  // namespace

void write_setting(const fs::path& file, std::string_view name, const std::string& value,
                   Readers readers) {
    if (printable(value) != value)
        throw BadInput("the value holds a control character, or is not UTF-8 text");
    change(file, name, value, readers);
}

bool remove_setting(const fs::path& file, std::string_view name) {
    return os::status(file) && change(file, name, std::nullopt, Readers::as_before);
}

}  // namespace clcache::cli
