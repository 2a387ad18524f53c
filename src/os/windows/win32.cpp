#include "os/windows/win32.hpp"

#include <clocale>
#include <map>

#include "util/text.hpp"

namespace clcache::os {

#ifdef _MSC_VER
// This makes std::filesystem take narrow paths as UTF-8, as MinGW's always does. The C runtime is
// linked statically, so the application's own locale stays as it is.
static const char* const utf8_locale = std::setlocale(LC_CTYPE, ".UTF-8");
#endif

std::wstring wide(std::string_view text) {
    std::wstring result(text.size(), L'\0');
    const int size = static_cast<int>(text.size());
    const int made =
        MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text.data(), size, result.data(), size);
    if (made == 0 && size > 0)
        throw std::system_error(std::make_error_code(std::errc::illegal_byte_sequence),
                                printable(text) + " is not UTF-8");
    return result.erase(static_cast<size_t>(made));
}

std::string narrow(std::wstring_view text) {
    std::string result(text.size() * 3, '\0');
    return result.erase(static_cast<size_t>(
        WideCharToMultiByte(CP_UTF8, 0, text.data(), static_cast<int>(text.size()), result.data(),
                            static_cast<int>(result.size()), nullptr, nullptr)));
}

std::wstring command_line(const std::vector<std::string>& words) {
    std::vector<std::string> quoted;
    for (const std::string& word : words) {
        // Quotes also hide cmd.exe's operators from it, where the program is a batch file.
        if (!word.empty() && word.find_first_of(" \t\n\v\"&|<>^(),;") == npos) {
            quoted.push_back(word);
            continue;
        }
        // Backslashes are escapes only before a quotation mark.
        std::string& text = quoted.emplace_back("\"");
        size_t backslashes = 0;
        for (const char c : word) {
            if (c == '"') text.append(backslashes + 1, '\\');
            backslashes = c == '\\' ? backslashes + 1 : 0;
            text += c;
        }
        text.append(backslashes, '\\') += '"';
    }
    return wide(join(quoted, " "));
}

std::vector<std::string> split_command_line(std::string_view line) {
    std::vector<std::string> words;
    for (size_t at = 0; (at = line.find_first_not_of(" \t", at)) != npos;) {
        std::string& word = words.emplace_back();
        size_t backslashes = 0;
        for (bool quoted = false;
             at < line.size() && (quoted || (line[at] != ' ' && line[at] != '\t')); ++at) {
            if (line[at] != '"') {
                backslashes = line[at] == '\\' ? backslashes + 1 : 0;
                word += line[at];
                continue;
            }
            word.resize(word.size() - (backslashes + 1) / 2);
            if (std::exchange(backslashes, 0) % 2 == 1) {
                word += '"';
            } else if (quoted && line.substr(at).starts_with("\"\"")) {
                word += line[++at];
            } else {
                quoted = !quoted;
            }
        }
    }
    return words;
}

std::wstring environment_block(const Environment& environment) {
    std::map<std::string, std::string> by_name;
    for (const std::string& item : environment) by_name.emplace(lower(name_of(item)), item);
    for (const std::string& item : os::environment(library_variables))
        by_name.emplace(lower(name_of(item)), item);
    std::wstring block;
    for (const auto& [name, item] : by_name) (block += wide(item)) += L'\0';
    return block += L'\0';
}

}  // namespace clcache::os
