#pragma once

#include <optional>
#include <string>
#include <utility>

#include "os/file.hpp"

namespace clcache::os {

/// One end of a two-way connection between two processes, which carries whole messages.
class Channel {
public:
    /// How long the other side may stay silent.
    using Timeout = std::optional<Micros>;

    static std::pair<Channel, Channel> pair();
    /// The end that `spawn` gave this process. Throws if there is none.
    static Channel inherited();

    /// These fail if the other side has gone or the time is up.
    bool send(std::string_view message, Timeout timeout = {}) const;
    std::optional<std::string> receive(Timeout timeout = {}) const;

    /// False once the other side has gone, or the host application has closed our descriptor.
    bool is_open() const;
    void wait_for_hangup() const;
    /// Ends it for both sides, even if a forked child holds a copy. Any thread may call this.
    void hang_up() const;
    void close() { end_ = {}; }
    NativeHandle native() const { return end_.native(); }

private:
    explicit Channel(NativeHandle end);
    bool write(std::string_view bytes, Timeout timeout) const;
    std::optional<std::string> read(size_t size, Timeout timeout) const;

    HeldHandle end_;
    HeldHandle hung_up_;  ///< an event, where the system cannot shut an end down
};

enum class ReadyTo { read, write };
/// For a socket that a library owns.
void wait_for_socket(uintptr_t socket, ReadyTo what);

}  // namespace clcache::os
