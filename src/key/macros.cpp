#include "key/macros.hpp"

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "driver/traits.hpp"
#include "key/lexer.hpp"
#include "key/reason.hpp"
#include "util/text.hpp"

namespace clcache {
namespace {

[[noreturn]] void give_up(const std::string& why) {
    throw Uncacheable(Reason::computed_include, why);
}

struct Token {
    std::string text;  ///< empty for an empty argument beside ##
    bool spaced = false;
    std::set<std::string_view> hidden;  ///< the macros that it came out of
};
using Tokens = std::deque<Token>;

bool is_name_char(char c) {
    return is_word_char(c) || c == '$' || static_cast<uint8_t>(c) >= 0x80;
}
bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

size_t token_size(std::string_view text) {
    if (text[0] == '"' || text[0] == '\'') return literal_size(text);
    const bool number =
        is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1]));
    if (!number && !is_name_char(text[0])) {
        if (text.starts_with("%:")) give_up("a digraph");
        return text.starts_with("##") ? 2 : text.starts_with("...") ? 3 : 1;
    }
    size_t size = 1;
    for (; size < text.size(); ++size) {
        const char c = text[size];
        const bool sign = (c == '+' || c == '-') &&
                          std::ranges::contains(std::string_view("eEpP"), text[size - 1]);
        if (!is_name_char(c) && !(number && (c == '.' || sign))) break;
    }
    return size;
}

Tokens tokenize(std::string_view text) {
    Tokens tokens;
    for (auto rest = skip_blanks(text); !rest.empty(); rest = skip_blanks(text)) {
        const size_t size = token_size(rest);
        tokens.push_back({std::string(rest.substr(0, size)), rest.size() < text.size(), {}});
        text = rest.substr(size);
    }
    return tokens;
}

Token pop(Tokens& tokens) {
    Token first = std::move(tokens.front());
    tokens.pop_front();
    return first;
}

std::string spell(const Tokens& tokens) {
    std::string text;
    for (const Token& token : tokens)
        (text += token.spaced && !text.empty() ? " " : "") += token.text;
    return text;
}

struct Macro {
    bool function = false;
    bool variadic = false;
    std::vector<std::string> parameters;
    Tokens body;

    explicit Macro(std::string_view definition)
        : function(definition.starts_with('(')), body(tokenize(definition)) {
        for (bool named = false; function && !body.empty();) {
            const std::string text = pop(body).text;
            if (text == ")") break;
            variadic |= text == "...";
            if (text == "..." && !named) parameters.emplace_back("__VA_ARGS__");
            named = is_name_char(text[0]);
            if (named) parameters.push_back(text);
        }
    }
};

/// One expansion, in which each macro has one definition or none. `next_choice` moves on to the
/// next combination.
class Expander {
public:
    Expander(const Macros::Table& table, size_t& budget) : table_(table), budget_(budget) {}

    Tokens expand(Tokens input, int depth = 0) {
        if (depth > 200) give_up("macros nested over 200 deep");
        Tokens output;
        while (!input.empty()) {
            Token token = pop(input);
            spend(token);
            std::optional<Tokens> replacement = replace(token, input, depth);
            if (!replacement) {
                output.push_back(std::move(token));
                continue;
            }
            // The blank before a macro passes to whatever comes first in its place.
            if (!replacement->empty()) replacement->front().spaced = false;
            input.insert(input.begin(), replacement->begin(), replacement->end());
            if (!input.empty()) input.front().spaced |= token.spaced;
        }
        return output;
    }

    bool next_choice() {
        while (!choices_.empty() && ++choices_.back().taken == choices_.back().count)
            choices_.pop_back();
        return !choices_.empty();
    }

    bool stringified = false;

private:
    struct Choice {
        std::string_view name;
        size_t taken;
        size_t count;
    };

    void spend(const Token& token) {
        const size_t cost = 1 + token.hidden.size() + token.text.size() / 64 + choices_.size() / 16;
        if (cost > budget_) give_up("too many ways to expand it");
        budget_ -= cost;
    }

    std::optional<Macro> choose(std::string_view name, const Macros::Known& known) {
        auto choice = std::ranges::find(choices_, name, &Choice::name);
        if (choice == choices_.end()) {
            const size_t none = known.certain && !known.undefined ? 0 : 1;
            choice = choices_.insert(choice, {name, 0, known.definitions.size() + none});
        }
        if (choice->taken >= known.definitions.size()) return std::nullopt;
        spend({std::string(known.definitions[choice->taken])});
        return Macro(known.definitions[choice->taken]);
    }

    /// Takes the macro's arguments from `input`. Empty if the token is not a macro here.
    std::optional<Tokens> replace(const Token& token, Tokens& input, int depth) {
        if (!is_name_char(token.text[0]) || token.hidden.contains(token.text)) return std::nullopt;
        const auto known = table_.find(token.text);
        if ((matches_any("_* CL_* CLK_* cl_khr_* FP_*", token.text) ||
             matches_any(driver::vendor_macros, token.text)) &&
            token.text != "_" && (known == table_.end() || !known->second.certain)) {
            give_up(token.text + " may be a macro of the driver's");
        }
        if (known == table_.end()) return std::nullopt;
        const std::optional<Macro> macro = choose(known->first, known->second);
        if (!macro || (macro->function && (input.empty() || input.front().text != "("))) {
            return std::nullopt;
        }
        std::set<std::string_view> hidden = token.hidden;
        std::vector<Tokens> arguments;
        if (macro->function) arguments = take_arguments(*macro, input, hidden);
        hidden.insert(known->first);
        Tokens replacement = substitute(*macro, arguments, depth);
        for (Token& part : replacement) {
            part.hidden.insert(hidden.begin(), hidden.end());
            spend(part);
        }
        return replacement;
    }

    static std::vector<Tokens> take_arguments(const Macro& macro, Tokens& input,
                                              std::set<std::string_view>& hidden) {
        std::vector<Tokens> arguments(1);
        input.pop_front();
        for (int open = 1; !input.empty();) {
            Token token = pop(input);
            open += token.text == "(" ? 1 : token.text == ")" ? -1 : 0;
            if (open == 0) {
                std::erase_if(hidden, [&](auto name) { return !token.hidden.contains(name); });
                break;
            }
            const bool last = macro.variadic && arguments.size() == macro.parameters.size();
            if (open == 1 && token.text == "," && !last) {
                arguments.emplace_back();
            } else {
                arguments.back().push_back(std::move(token));
            }
        }
        arguments.resize(macro.parameters.size());
        return arguments;
    }

    Token stringify(const Tokens& argument) {
        stringified = true;
        const std::string text = spell(argument);
        if (text.find_first_of("\"\\") != std::string::npos) return {"?"};  // no file's name
        return {'"' + text + '"'};
    }

    Tokens substitute(const Macro& macro, const std::vector<Tokens>& arguments, int depth) {
        const Tokens& body = macro.body;
        const auto argument_at = [&](size_t i) -> const Tokens* {
            for (size_t n = 0; i < body.size() && n < arguments.size(); ++n) {
                if (macro.parameters[n] == body[i].text) return &arguments[n];
            }
            return nullptr;
        };
        Tokens output;
        bool paste = false;
        for (size_t i = 0; i < body.size(); ++i) {
            const Token& token = body[i];
            if (token.text == "##") {
                paste = !output.empty();
                if (paste && output.back().text == ",") give_up("a comma before ##");
                continue;
            }
            Tokens piece = {token};
            if (token.text == "#" && argument_at(i + 1) != nullptr) {
                piece = {stringify(*argument_at(++i))};
            } else if (const Tokens* argument = argument_at(i)) {
                const bool as_written = paste || (i + 1 < body.size() && body[i + 1].text == "##");
                piece = as_written ? *argument : expand(*argument, depth + 1);
                if (piece.empty()) piece.emplace_back();
            }
            piece.front().spaced = token.spaced;
            if (std::exchange(paste, false)) {
                output.back().text += pop(piece).text;
                output.back().hidden.clear();
                spend(output.back());
            }
            for (const Token& part : piece) spend(output.emplace_back(part));
        }
        for (size_t i = 0; i + 1 < output.size(); ++i) {
            output[i + 1].spaced |= output[i].text.empty() && output[i].spaced;
        }
        std::erase_if(output, [](const Token& token) { return token.text.empty(); });
        return output;
    }

    const Macros::Table& table_;
    size_t& budget_;
    std::vector<Choice> choices_;
};

bool is_ascii(std::string_view text) {
    return std::ranges::all_of(text, [](char c) { return static_cast<uint8_t>(c) < 0x80; });
}

}  // namespace

void Macros::define(std::string_view definition, bool certain) {
    const std::string_view name = leading_word(definition);
    const std::string_view rest = definition.substr(name.size());
    doubtful_ |= !rest.empty() && (is_name_char(rest[0]) || rest[0] == '\\');
    Known& known = table_[name];
    known.certain |= certain;
    // Past a few, repeats no longer matter: the budget ends such an expansion anyway.
    if (known.definitions.size() > 64 || !std::ranges::contains(known.definitions, rest))
        known.definitions.push_back(rest);
}

void Macros::undefine(std::string_view name) {
    table_[leading_word(name)].undefined = true;
}

Macros::Expansions Macros::expand(std::string_view operand) {
    if (doubtful_) give_up("a macro's name is not plain ASCII");
    Expansions found;
    Expander expander(table_, budget_);
    do {
        Tokens tokens = expander.expand(tokenize(operand));
        if (tokens.empty()) continue;
        if (tokens.front().text.starts_with('"')) {
            found.headers.insert(tokens.front().text);
        } else if (tokens.front().text == "<") {
            const std::string text = spell(tokens);
            found.headers.insert(text.substr(0, text.find('>') + 1));
            found.assembled = true;
        } else if (!is_ascii(spell(tokens))) {
            give_up("a non-ASCII character outside the header's name");
        }
    } while (expander.next_choice());
    found.assembled |= expander.stringified;
    return found;
}

}  // namespace clcache
