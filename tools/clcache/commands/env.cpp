#include <nlohmann/json.hpp>

#include <format>
#include <print>

#include "attach/environment.hpp"
#include "commands/commands.hpp"

namespace clcache::cli {

namespace {

/// Puts `escape` in front of each of the `quotes`.
std::string escaped(std::string text, std::initializer_list<std::string_view> quotes,
                    std::string_view escape) {
    for (const std::string_view quote : quotes) {
        for (size_t at = 0; (at = text.find(quote, at)) != npos; at += escape.size() + quote.size())
            text.insert(at, escape);
    }
    return text;
}

std::string assignment(std::string_view shell, const std::string& name, const std::string& value) {
    // PowerShell also ends a string at a typographic quotation mark.
    if (shell == "powershell")
        return std::format("$env:{} = '{}'", name, escaped(value, {"'", "‘", "’", "‚", "‛"}, "'"));
    if (shell == "sh") return std::format("export {}='{}';", name, escaped(value, {"'"}, R"('\')"));
    if (value.find_first_of("\"\r\n") != npos)
        throw BadInput(name + " holds a quotation mark or a line break, which cmd cannot set");
    return std::format("set \"{}={}\"", name, escaped(value, {"%"}, "%"));  // for a batch file
}

}  // namespace

int env(const Settings& /*settings*/, const Arguments& arguments) {
    Json all = Json::object();
    for (const std::string& variable : session_variables()) {
        const std::string name(os::name_of(variable));
        const std::string value = variable.substr(name.size() + 1);
        all[name] = value;
        if (!arguments.json) std::println("{}", assignment(arguments.shell, name, value));
    }
    if (arguments.json) print_json(all);
    return 0;
}

}  // namespace clcache::cli
