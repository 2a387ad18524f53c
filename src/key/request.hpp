#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "util/digest.hpp"

namespace clcache {

using Key = Digest;

enum class Step : uint8_t { build, compile, link };

/// Which of clCreateProgramWithSource, WithIL and WithBinary took the code. The numbers are stored.
enum class CodeKind : uint8_t { source, il, binary };

struct NamedText {
    std::string name;
    std::string text;
    bool operator==(const NamedText&) const = default;
    static void fields(auto& self, auto& visit) { visit(self.name, self.text); }
};

struct Constant {
    uint32_t id = 0;
    std::string value;
    static void fields(auto& self, auto& visit) { visit(self.id, self.value); }
};

/// What the application asked the compiler to do, whatever the device.
struct Request {
    Step step = Step::build;
    /// It is shared with the program because it may be large. Empty for a link.
    std::shared_ptr<const std::string> code = std::make_shared<const std::string>();
    CodeKind kind = CodeKind::source;
    std::vector<Constant> constants;
    std::string options;
    std::vector<NamedText> embedded_headers;

    // These let a process load or repeat its own request, and are not stored.
    /// Stands for a binary that was not copied to `code`, because the driver gives it back.
    std::optional<Checksum> binary_checksum;
    std::vector<std::shared_ptr<const Request>> inputs;  ///< of a link; null if from a binary
    std::string load_options;                            ///< for clBuildProgram on the binary
    Digest inputs_digest{};  ///< of all that the compiler would have read at the time
};

}  // namespace clcache
