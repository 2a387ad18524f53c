#include "os/channel.hpp"

#include "util/archive.hpp"

namespace clcache::os {

bool Channel::send(std::string_view message, Timeout timeout) const {
    return write(encode(message), timeout);
}

std::optional<std::string> Channel::receive(Timeout timeout) const {
    const std::optional<std::string> size = read(8, timeout);
    return size ? read(decode<uint64_t>(*size), timeout) : std::nullopt;
}

}  // namespace clcache::os
