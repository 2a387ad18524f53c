#include "key/scan.hpp"

#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "key/macros.hpp"
#include "key/reason.hpp"
#include "key/source.hpp"
#include "os/conventions.hpp"
#include "os/memory.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache {
namespace {

enum class Place { includer, working_folder, option, system, absolute };

bool is_literal(std::string_view operand) {
    return operand.starts_with('"') || operand.starts_with('<');
}

std::string path_in(std::string_view folder, std::string_view name) {
    std::string path;
    path.reserve(folder.size() + 1 + name.size());
    ((path += folder) += '/') += name;
    return path;
}

class Scanner {
public:
    Scanner(const Request& request, const Options& options, const SearchPlaces& places)
        : request_(request), options_(options), places_(places) {}

    Scan run() && {
        add_roots();
        // A header may define macros that give a computed include one more meaning.
        do {
            follow_literal_includes();
        } while (follow_computed_includes());
        return finish();
    }

private:
    /// A text as seen from one folder: through a link, one file has two sets of neighbours.
    struct Visit {
        const Source* source;
        std::string folder;
        int depth;
    };

    const Source& add_source(const std::string& text) {
        return sources_.emplace_back(text, options_.cxx);
    }

    void count(uint64_t size) {
        total_size_ += size;
        if (total_size_ > max_source_size) {
            throw Uncacheable(Reason::too_large, "over 256 MiB of source and headers");
        }
    }

    void add_root(const std::string& text, std::string folder) {
        count(text.size());
        // Drivers end a source, or each of its pieces, at a NUL, or read on.
        if (const size_t nul = text.find('\0');
            nul != npos && text.find_first_not_of('\0', nul) != npos) {
            throw Uncacheable(Reason::unclear_text, "a NUL inside the source");
        }
        visits_.push_back({&add_source(text), std::move(folder), 0});
    }

    void add_roots() {
        if (!decoy_.empty()) {
            const auto at = static_cast<size_t>(decoy_.data() - request_.code->data());
            (without_decoy_ = *request_.code).replace(at, decoy_.size(), decoy_.size(), '0');
        }
        add_root(decoy_.empty() ? *request_.code : without_decoy_, places_.source_folder.string());
        for (const auto& [name, text] : request_.embedded_headers) {
            add_root(text, fs::path(name).parent_path().string());
        }
        root_count_ = sources_.size();
        for (const std::string& name : options_.forced_includes) look_up(0, '"' + name + '"');
    }

    void follow_literal_includes() {
        for (; next_visit_ < visits_.size(); ++next_visit_) {
            for (const std::string_view operand : visits_[next_visit_].source->includes) {
                if (is_literal(operand)) {
                    look_up(next_visit_, operand);
                } else {
                    computed_.emplace(next_visit_, operand);
                }
            }
        }
    }

    void learn_macros() {
        if (learned_ == 0) {
            for (const std::string& definition : options_.definitions) {
                macros_.define(add_option_source(definition), /*certain=*/true);
            }
            for (const std::string& name : options_.undefined) macros_.undefine(name);
        }
        for (; learned_ < sources_.size(); ++learned_) {
            for (const auto definition : sources_[learned_].definitions)
                macros_.define(definition, /*certain=*/false);
            for (const auto name : sources_[learned_].undefined) macros_.undefine(name);
        }
    }

    /// A -D value goes through the lexer like any other line.
    std::string_view add_option_source(const std::string& definition) {
        return option_codes_.emplace_back(lex(definition, /*cxx=*/false).code);
    }

    /// Whether that found more to read.
    bool follow_computed_includes() {
        if (computed_.empty()) return false;
        learn_macros();
        std::map<std::string_view, Macros::Expansions> expanded;
        std::string_view lost;
        for (const auto& [visit, operand] : computed_) {
            if (!expanded.contains(operand)) expanded[operand] = macros_.expand(operand);
            const Macros::Expansions& expansions = expanded[operand];
            bool found = false;
            for (const std::string& header : expansions.headers) found |= look_up(visit, header);
            if (expansions.assembled && !found) lost = operand;
        }
        if (next_visit_ < visits_.size()) return true;
        // Had one of its words been a macro of the driver's, the real name would be another.
        if (!lost.empty()) {
            throw Uncacheable(Reason::computed_include, "no file found for " + std::string(lost));
        }
        return false;
    }

    /// Whether any place has the header.
    bool look_up(size_t visit, std::string_view operand) {
        if (operand.empty()) return false;
        const bool quoted = operand[0] == '"';
        const size_t end = quoted ? literal_size(operand) - 1 : operand.find('>');
        if (end == npos || end == 0) return false;
        const std::string name(operand.substr(1, end - 1));
        const auto [memory, fresh] = looked_up_.try_emplace({visit, operand[0] + name}, false);
        if (!fresh) return memory->second;
        // A name such as C:x.h depends on a working folder that only that drive has.
        const bool drive_relative = os::drive_size(name) > 0 && !os::is_absolute(name);
        if (name.ends_with('\\') || name.contains('\0') || drive_relative) {
            throw Uncacheable(Reason::unclear_text, "the header name " + name);
        }

        bool& found = memory->second;
        const auto attempt = [&](Place place, size_t position, const std::string& path) {
            const std::optional<size_t> header = open(name, path, visits_[visit].depth + 1);
            if (!header) return;
            found = true;
            resolution_(visit, quoted, name, place, *header);
            positions_(position);
        };
        if (os::has_root(name)) attempt(Place::absolute, 0, name);
        if (os::is_absolute(name)) return found;
        // Some drivers look beside the includer for <name> too, if only to suggest quotes.
        if (const std::string folder = visits_[visit].folder; !folder.empty()) {
            attempt(Place::includer, 0, path_in(folder, name));
        }
        attempt(Place::working_folder, 0, path_in(".", name));
        for (size_t i = 0; i < options_.include_folders.size(); ++i) {
            attempt(Place::option, i, path_in(options_.include_folders[i], name));
        }
        for (size_t i = 0; i < places_.system_folders.size(); ++i) {
            attempt(Place::system, i, path_in(places_.system_folders[i], name));
        }
        for (const NamedText& header : request_.embedded_headers)
            found |= header.name.ends_with(name);
        return found;
    }

    /// The number of the header at `path`, if one is there.
    std::optional<size_t> open(const std::string& name, const std::string& path, int depth) {
        const auto [memory, fresh] = opened_.try_emplace(path);
        if (!fresh) return memory->second;
        const std::optional<os::FileInfo> status = os::status(path);
        if (!status || status->folder) return std::nullopt;
        if (!status->regular)
            throw Uncacheable(Reason::unreadable_header, path + " is not a regular file");

        const auto [number, unseen] = numbers_.try_emplace(status->id, headers_.size());
        if (unseen) headers_.push_back({name});
        Header& header = headers_[number->second];
        header.paths.push_back(path);
        if (unseen) {
            count(status->size);
            read_header(os::File::open(path).value(), *status, header);
            add_source(header.text);
        }

        std::string folder(os::folder_of(path));
        const auto [folder_id, new_folder] = folders_.try_emplace(folder);
        if (new_folder) folder_id->second = os::status(folder).value().id;
        if (visited_.emplace(status->id, folder_id->second).second) {
            if (depth > max_include_depth) {
                throw Uncacheable(Reason::too_large, "includes nested over 200 deep");
            }
            visits_.push_back({&sources_[root_count_ + number->second], std::move(folder), depth});
        }
        return memory->second = number->second;
    }

    /// Whether any code names such a variable but for that one declaration.
    bool may_use_decoy(const std::vector<std::string_view>& codes) const {
        constexpr std::string_view name = "defeat_cache";
        size_t mentions = 0;
        for (const std::string_view code : codes) {
            if (os::search(code, decoy_)) return true;
            for (size_t at = code.find(name); at != npos; at = code.find(name, at + 1)) ++mentions;
        }
        return mentions != sources_.front().codes.size();
    }

    Scan finish() {
        std::vector<std::string_view> codes(options_.definitions.begin(),
                                            options_.definitions.end());
        for (const std::string_view definition : codes) {
            if (definition.contains("__has_include")) {
                throw Uncacheable(Reason::computed_include,
                                  "__has_include is used through a macro");
            }
        }
        bool positional = places_.positional || !options_.normalised;
        for (const Source& source : sources_) {
            codes.insert(codes.end(), source.codes.begin(), source.codes.end());
            positional |= source.includes_next;
        }

        Scan result;
        result.position_use = find_position_use(codes);
        // In C++ the name of a lambda or an unnamed type holds its position.
        if (options_.debug_info || options_.cxx)
            result.position_use.paths = result.position_use.columns = true;
        const bool exact = result.position_use.columns || options_.comments_may_warn;

        Writer roots;
        for (size_t i = 0; i < root_count_; ++i) roots(sources_[i].digest(exact));
        for (const NamedText& header : request_.embedded_headers) roots(header.name);
        if (!decoy_.empty() && may_use_decoy(codes)) roots(result.decoy = decoy_);
        result.source = sha256(roots.bytes);
        for (size_t i = 0; i < headers_.size(); ++i) {
            headers_[i].digest = sources_[root_count_ + i].digest(exact);
        }
        if (positional) resolution_(positions_.bytes, options_.include_folders.size());
        result.include_resolution = sha256(resolution_.bytes);
        result.headers.assign(std::move_iterator(headers_.begin()),
                              std::move_iterator(headers_.end()));
        result.looked_for_files = !looked_up_.empty();
        for (const auto& [path, header] : opened_) {
            if (!header) result.absent.push_back(path);
        }
        std::map<os::FileId, std::vector<std::string>> names;
        for (const auto& [name, id] : folders_) names[id].push_back(name);
        for (auto& folder : names) result.folders.push_back(std::move(folder.second));
        return result;
    }

    const Request& request_;
    const Options& options_;
    const SearchPlaces& places_;

    std::string_view decoy_ = decoy_digits(request_);
    std::string without_decoy_;   ///< the source, with zeros for those digits
    std::deque<Source> sources_;  ///< the roots, then one for each header
    size_t root_count_ = 0;
    std::deque<Header> headers_;
    uint64_t total_size_ = 0;

    std::vector<Visit> visits_;
    size_t next_visit_ = 0;
    std::set<std::pair<os::FileId, os::FileId>> visited_;
    std::map<os::FileId, size_t> numbers_;
    std::unordered_map<std::string, std::optional<size_t>> opened_;
    std::unordered_map<std::string, os::FileId> folders_;
    std::map<std::pair<size_t, std::string>, bool> looked_up_;

    std::set<std::pair<size_t, std::string_view>> computed_;
    Macros macros_;
    size_t learned_ = 0;
    std::deque<std::string> option_codes_;

    Writer resolution_;
    Writer positions_;
};

}  // namespace

std::string_view decoy_digits(const Request& request) {
    constexpr std::string_view start = "\n\n__constant int pyopencl_defeat_cache_";
    constexpr std::string_view end = " = 0;";
    constexpr size_t count = 32;
    const std::string_view source = *request.code;
    // In an object, the name would meet those of others at the link.
    if (request.step != Step::build || source.size() < start.size() + count + end.size() ||
        !source.ends_with(end))
        return {};
    const size_t at = source.size() - end.size() - count;
    const std::string_view digits = source.substr(at, count);
    return source.substr(0, at).ends_with(start) && digits.find_first_not_of(hex_digits) == npos
               ? digits
               : "";
}

void read_header(const os::File& file, const os::FileInfo& status, Header& header) {
    // Room for one byte more shows a file that grows, or that does not tell its size.
    header.text = os::string_to_fill(status.size + 1);
    if (file.read(0, header.text).size() != status.size)
        throw Uncacheable(Reason::unreadable_header,
                          header.paths.front() + " changed while it was read");
    header.text.pop_back();
    header.stamp = status.stamp();
}

Scan scan(const Request& request, const Options& options, const SearchPlaces& places) {
    try {
        return Scanner(request, options, places).run();
    } catch (const std::system_error& error) {
        throw Uncacheable(Reason::unreadable_header, error.what());
    } catch (const std::bad_optional_access&) {
        throw Uncacheable(Reason::unreadable_header, "a header vanished while it was read");
    }
}

}  // namespace clcache
