#include "os/process.hpp"

#include "os/internal.hpp"
#include "util/text.hpp"

namespace clcache::os {

[[maybe_unused]] static const Environment* const environment_at_load = &first_environment();

const Environment& first_environment() {
    static const auto* const first = new Environment(runtime_environment());  // it is used at exit
    return *first;
}

Environment environment(std::string_view names) {
    Environment some = environment();
    std::erase_if(some,
                  [&](const std::string& item) { return !is_variable_in(names, name_of(item)); });
    return some;
}

bool is_variable_in(std::string_view names, std::string_view name) {
    return is_windows ? matches_any(lower(names), lower(name)) : matches_any(names, name);
}

std::string first_variable(std::string_view names) {
    for (const std::string& name : split(names, " ")) {
        if (std::string value = variable(name.c_str()); !value.empty()) return value;
    }
    return "";
}

std::string application_name(const std::vector<std::string>& words) {
    const auto file_name = [](const std::string& path) {
        return path.substr(path.find_last_of(path_separators) + 1);
    };
    std::string program = file_name(words.at(0));
    if (is_windows && lower(program).ends_with(".exe")) program.resize(program.size() - 4);
    if (!matches_any("python* pypy* julia ruby perl node", program)) return program;
    // The options whose value is the next word, and those whose value is the program's text.
    const auto [with_value, with_text] =
        program.starts_with("py") ? std::pair("-W -X --check-hash-based-pycs", "-c")
        : program == "julia"
            ? std::pair("-t -p -J -L -C -H --threads --procs --sysimage --load", "-e -E")
        : program == "node" ? std::pair("-r -C --require --import --loader", "-e -p")
                            : std::pair("-I -r -C", "-e");
    for (size_t i = 1; i < words.size(); ++i) {
        const std::string& word = words[i];
        if (!word.starts_with('-')) return file_name(word);
        // Python's one-letter options can be joined, as in -uc.
        const bool joined = program.starts_with("py") && word.size() > 1 &&
                            word.find_first_not_of("bBdEiIOPqsSuvx", 1) == word.size() - 1;
        const std::string option = joined ? std::string{'-', word.back()} : word;
        if (word == "-" || matches_any(with_text, option)) break;
        if (matches_any(with_value, option)) ++i;
    }
    return program;
}

}  // namespace clcache::os
