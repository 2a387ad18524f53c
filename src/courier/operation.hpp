// One call on its way to the server and back. Its value is signed on the way there, and its answer
// is checked on the way back.
#pragma once

#include "courier/signed_blob.hpp"
#include "key/request.hpp"
#include "os/channel.hpp"
#include "remote/protocol.hpp"

namespace clcache::courier {

using remote::Failure;
using remote::ReplyCode;
using remote::Verb;

/// The process that started the courier.
class Caller {
public:
    explicit Caller(const os::Channel& channel) : channel_(channel) {}
    /// Waits while the caller reads nothing, which holds up the downloads too, so that what is
    /// fetched ahead takes up no memory.
    void reply(const remote::Reply& reply);
    void report_progress(uint64_t bytes);

private:
    const os::Channel& channel_;
    uint64_t unreported_ = 0;
    std::optional<Stopwatch> reported_;
};

class Operation {
public:
    Operation(Caller& caller, std::string_view secret, remote::Call call, size_t place);

    const Verb verb;
    const std::string name;
    const Micros lifetime;    ///< zero for ever
    const std::string value;  ///< signed

    /// Tells of a value as it arrives. Throws Failure as soon as that cannot be ours.
    void received(std::string_view so_far);
    /// Tells of any other progress.
    void moved(uint64_t bytes) { caller_.report_progress(bytes); }

    // These end it.
    void found(std::string_view bytes);
    void listed(const std::vector<Key>& keys);
    void end(ReplyCode status, std::string text = "");
    void fail(const std::exception& problem);

    bool is_open() const { return open_; }

private:
    Caller& caller_;
    std::string_view secret_;
    size_t place_;
    size_t received_ = 0;
    bool open_ = true;
};

}  // namespace clcache::courier
