#include "key/position_use.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "key/lexer.hpp"
#include "key/reason.hpp"
#include "os/memory.hpp"
#include "util/text.hpp"

namespace clcache {
namespace {

enum class Reveals { time, paths, lines, columns, files, tested_files };

struct Name {
    std::string_view text;
    Reveals reveals;
};
constexpr std::array<Name, 14> names = {{
    {"__DATE__", Reveals::time},
    {"__TIME__", Reveals::time},
    {"__TIMESTAMP__", Reveals::time},
    {"__FILE__", Reveals::paths},
    {"__FILE_NAME__", Reveals::paths},
    {"__BASE_FILE__", Reveals::paths},
    {"__builtin_FILE", Reveals::paths},
    {"__builtin_FILE_NAME", Reveals::paths},
    {"__builtin_source_location", Reveals::paths},
    {"__builtin_LINE", Reveals::lines},
    {"__builtin_COLUMN", Reveals::columns},
    {"__has_embed", Reveals::files},
    {"__has_include", Reveals::tested_files},
    {"__has_include_next", Reveals::tested_files},
}};

using Words = std::set<std::string_view>;

/// The words that could be, or start, one of the names.
Words find_starts(std::span<const std::string_view> codes) {
    Words starts;
    for (const std::string_view code : codes) {
        for (size_t at = code.find('_'); at != npos; at = code.find('_', at + 1)) {
            if (at > 0 && is_word_char(code[at - 1])) continue;
            const std::string_view word = leading_word(code.substr(at));
            at += word.size() - 1;
            if (word.size() > 2 && !std::ranges::contains(std::string_view("DTFBbh"), word[2]))
                continue;
            for (const Name& name : names) {
                if (name.text.starts_with(word)) starts.insert(word);
            }
        }
    }
    return starts;
}

/// The words that are part of one of the names.
Words find_pieces(std::span<const std::string_view> codes) {
    Words pieces;
    for (std::string_view code : codes) {
        while (!code.empty()) {
            const std::string_view word = leading_word(code);
            code.remove_prefix(std::max<size_t>(word.size(), 1));
            if (!word.empty() && std::ranges::any_of(names, [&](const Name& name) {
                    return name.text.find(word) != npos;
                })) {
                pieces.insert(word);
            }
        }
    }
    return pieces;
}

/// Whether two or more pieces make the name.
bool can_be_pasted(std::string_view name, const Words& pieces) {
    std::vector<bool> reached(name.size() + 1);
    reached[0] = true;
    for (size_t from = 0; from < name.size(); ++from) {
        for (size_t size = 1; reached[from] && from + size <= name.size() && size < name.size();
             ++size) {
            if (pieces.contains(name.substr(from, size))) reached[from + size] = true;
        }
    }
    return reached.back();
}

void refuse_other_readers(std::string_view code) {
    if (code.find('"') == npos) return;  // then no file is named, and the searches can be spared
    if ((os::search(code, ".inc") && os::search(code, "asm") &&
         (os::search(code, ".incbin") || os::search(code, ".include"))) ||
        (os::search(code, " dependency") &&
         (os::search(code, "GCC dependency") || os::search(code, "clang dependency")))) {
        throw Uncacheable(Reason::unclear_text, "a file is named by a pragma or by assembly code");
    }
}

}  // namespace

PositionUse find_position_use(std::span<const std::string_view> codes) {
    for (const std::string_view code : codes) refuse_other_readers(code);
    const Words starts = find_starts(codes);
    const bool partial = std::ranges::any_of(starts, [](std::string_view start) {
        return std::ranges::count(names, start, &Name::text) == 0;
    });
    const Words pieces = partial || starts.contains("__has_include") ? find_pieces(codes) : Words();

    PositionUse position_use;
    for (const auto& [text, reveals] : names) {
        const bool pasted = can_be_pasted(text, pieces);
        // The include scanner follows an existence test that is written out.
        if (!pasted && (!starts.contains(text) || reveals == Reveals::tested_files)) continue;
        const std::string detail = std::string(text) + (pasted ? " can be pasted together" : "");
        if (reveals == Reveals::time) throw Uncacheable(Reason::time_macro, detail);
        if (reveals == Reveals::files || reveals == Reveals::tested_files) {
            throw Uncacheable(Reason::computed_include, detail);
        }
        position_use.through_builtins |= text.starts_with("__builtin");
        position_use.paths |= reveals == Reveals::paths;
        position_use.columns |= reveals == Reveals::columns || text == "__builtin_source_location";
    }
    return position_use;
}

}  // namespace clcache
