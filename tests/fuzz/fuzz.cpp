// libFuzzer's entry point. $FUZZ_TARGET chooses: scan, options or entry.
#include <cstdlib>

#include "key/key.hpp"
#include "key/reason.hpp"
#include "store/frame.hpp"
#include "store/store.hpp"

namespace {

using namespace clcache;

/// The first line is the options, and the rest the source.
void fuzz_scan(std::string_view input) {
    const size_t line = std::min(input.find('\n'), input.size());
    const Request request{.code = std::make_shared<const std::string>(input.substr(line)),
                          .options = std::string(input.substr(0, line))};
    scan(request, parse_options(request.options), {.system_folders = {}});
}

void fuzz_options(std::string_view input) {
    const Options parsed = parse_options(input);
    if (move_include_folders(input, "") != input) std::abort();
    if (parsed.normalised && parse_options(' ' + std::string(input)).canonical != parsed.canonical)
        std::abort();
}

/// A fuzzer never finds a checksum or a zstd frame, so the input also goes in behind each.
void fuzz_entry(std::string_view input) {
    const auto attempt = [](auto step) {
        try {
            step();
        } catch (const Damaged&) {
        } catch (const NewerFormat&) {
        }
    };
    const std::string packed = compress(input);
    attempt([&] { Entry::from_bytes(input, {}).check(); });
    attempt([&] { Entry::from_bytes(std::string(input) + encode(checksum(input)), {}).check(); });
    attempt([&] {
        Entry::from_bytes(write_frame({}, {packed, packed, packed, input, input}), {}).check();
    });
    attempt([&] { decode<std::vector<KernelAnswers>>(input); });
    attempt([&] { decompress(input); });
    attempt([&] { Recipe::from_bytes(write_frame({.kind = Kind::recipe}, {packed, packed}), {}); });
    without_excerpts(input);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data,
                                      size_t size) {  // NOLINT(readability-identifier-naming)
    static const std::string target = os::variable("FUZZ_TARGET");
    const std::string_view input(reinterpret_cast<const char*>(data), size);
    try {
        (target == "scan" ? fuzz_scan : target == "options" ? fuzz_options : fuzz_entry)(input);
    } catch (const Uncacheable&) {
    }
    return 0;
}
