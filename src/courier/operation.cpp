#include "courier/operation.hpp"

#include "util/archive.hpp"

namespace clcache::courier {

void Caller::reply(const remote::Reply& reply) {
    if (!channel_.send(encode(reply), remote::courier_lifetime)) channel_.hang_up();
    reported_.reset();
}

void Caller::report_progress(uint64_t bytes) {
    unreported_ += bytes;
    if (reported_ && reported_->elapsed() < 100ms) return;
    reply({ReplyCode::progress, encode(std::exchange(unreported_, 0))});
    reported_.emplace();
}

Operation::Operation(Caller& caller, std::string_view secret, remote::Call call, size_t place)
    : verb(call.verb),
      name(std::move(call.name)),
      lifetime(std::chrono::milliseconds(call.lifetime_millis)),
      value(verb == Verb::put || verb == Verb::create ? SignedBlob{secret, name}.wrap(call.value)
                                                      : ""),
      caller_(caller),
      secret_(secret),
      place_(place) {}

void Operation::received(std::string_view so_far) {
    const size_t before = std::exchange(received_, so_far.size());  // it may restart
    // Only what is signed counts as progress, so that nobody waits for an endless stream.
    if (SignedBlob{secret_, name}.check_start(so_far))
        moved(so_far.size() - std::min(before, so_far.size()));
}

void Operation::found(std::string_view bytes) {
    try {
        end(ReplyCode::done, std::string(SignedBlob{secret_, name}.unwrap(bytes)));
    } catch (const Failure& failure) {
        fail(failure);
    }
}

void Operation::listed(const std::vector<Key>& keys) {
    end(ReplyCode::done, encode(keys));
}

void Operation::end(ReplyCode status, std::string text) {
    if (std::exchange(open_, false)) caller_.reply({status, std::move(text), place_});
}

void Operation::fail(const std::exception& problem) {
    const auto* failure = dynamic_cast<const Failure*>(&problem);
    const auto* error = dynamic_cast<const std::system_error*>(&problem);
    const bool refused = error != nullptr && (error->code() == std::errc::permission_denied ||
                                              error->code() == std::errc::read_only_file_system);
    end(failure != nullptr ? failure->status
        : refused          ? ReplyCode::refused
                           : ReplyCode::failed,
        problem.what());
}

}  // namespace clcache::courier
