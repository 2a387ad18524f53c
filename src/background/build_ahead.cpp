#include "background/build_ahead.hpp"

#include "background/policy.hpp"
#include "os/helper.hpp"
#include "os/resources.hpp"
#include "store/lease.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache::background {
namespace {

constexpr Micros shortest_build = 20ms;  // another process would spend as long on handing it over
constexpr Micros least_work = 500ms;     // for which starting the driver again pays
constexpr Micros pause_between_starts = 10s;

/// What followed the program in the latest run that built it for another device or driver.
std::optional<AheadRequest> find_rest(const Sequences& known, const Checksum& program,
                                      const Checksum& device_id) {
    for (const Sequence& sequence : known.list) {
        const auto found = std::ranges::find_if(sequence.builds, [&](const Sequence::Build& build) {
            return build.program == program && build.device != device_id;
        });
        if (found == sequence.builds.end()) continue;
        return AheadRequest{
            .missed = *found,
            .rest = sequence.rest_after(static_cast<size_t>(found - sequence.builds.begin()))
                        .for_device(found->device)};
    }
    return std::nullopt;
}

}  // namespace

bool is_worth_building_ahead(const Sequence::Build& build) {
    return Micros(build.build_micros) >= shortest_build;
}

void BuildAhead::missed(const Checksum& program, const Checksum& device_id,
                        const driver::Device& device) noexcept try {
    const Settings& settings = store_.settings;
    if (!settings.build_ahead || settings.worker == WorkerMode::off) return;
    std::call_once(loaded_, [&] { known_ = Sequences::load(store_, Sequences::own_name()); });
    std::optional<AheadRequest> request = find_rest(known_, program, device_id);
    if (!request) return;
    if (const auto lock = mutex_.hold()) {
        std::erase_if(request->rest.builds, [&](const Sequence::Build& build) {
            return reached_.contains(build.program);
        });
    }
    Micros work{};
    for (const Sequence::Build& build : request->rest.builds)
        work += Micros(is_worth_building_ahead(build) ? build.build_micros : 0);
    if (work < least_work) return;
    if (const auto lock = mutex_.hold()) {
        if (started_ &&
            (started_->elapsed() < pause_between_starts || (channel_ && channel_->is_open())))
            return;
        started_.emplace();
    }

    request->application = os::process_id();
    request->device = device;
    request->lease = hex(sha256(encode(Sequences::own_name(), device_id))) + ".ahead";
    if (os::usable_processors() < 2 || os::installed_program().empty() ||
        Lease::holder(*store_.writable(), request->lease) == Lease::Holder::alive)
        return;
    // The application asks for native code when it hits. A builder's job would have no worker,
    // which the application takes for one that was killed, and it would then wait for the work.
    Settings for_builders = settings;
    for_builders.set("native", "0", "building ahead");
    // Ours come first, so that they are the ones found. The rest may decide the driver's code.
    os::Environment environment = for_builders.to_environment(Settings::Secrets::included);
    environment.append_range(os::environment());
    auto [ours, theirs] = os::Channel::pair();
    os::spawn(command_for("ahead"), environment, os::Launch::detached, &theirs);
    if (!ours.send(encode(*request), 0us)) return;
    const auto lock = mutex_.hold();
    channel_.emplace(std::move(ours));
    starter_ = os::process_id();
} catch (const std::exception&) {  // then the application builds them all by itself
}

void BuildAhead::reached(const Checksum& program) noexcept try {
    const auto lock = mutex_.hold();
    if (reached_.size() < Sequence::max_builds) reached_.insert(program);
    if (channel_ && starter_ == os::process_id() && !channel_->send(encode(program), 0us))
        channel_.reset();
} catch (const std::exception&) {  // at worst, that program is built twice
}

void BuildAhead::stop() noexcept {
    if (starter_ == 0 || starter_ != os::process_id()) return;
    const auto lock = mutex_.hold();
    if (channel_) channel_->hang_up();
}

}  // namespace clcache::background
