#include "support/ahead.hpp"

#include <condition_variable>
#include <format>

#include "background/ahead_plan.hpp"
#include "background/build_ahead.hpp"
#include "background/policy.hpp"
#include "os/resources.hpp"
#include "store/lease.hpp"
#include "support/builder.hpp"
#include "util/archive.hpp"

namespace clcache::cli {
namespace {

using background::AheadPlan;

/// What a builder is expected to need, of the host's memory and of a GPU's for its context.
constexpr uint64_t builder_memory = uint64_t{512} << 20;
constexpr uint64_t share_of_free_memory = 2;
constexpr uint64_t share_of_device_memory = 10;
constexpr Micros sampling_interval = 15ms;
constexpr Micros idle_lifetime = 5s;  // the application's next miss starts us again

class Dispatcher {
public:
    Dispatcher(const Store& store, const background::AheadRequest& request)
        : store_(store),
          request_(request),
          export_compiles_(driver::traits_of(request.device).export_compiles),
          plan_(request.missed, request.rest,
                export_compiles_ ? AheadPlan::Order::from_the_end
                                 : AheadPlan::Order::as_the_application),
          builders_(static_cast<unsigned>(
              std::min<uint64_t>({processors_, plan_.left(),
                                  os::free_memory() / share_of_free_memory / builder_memory}))) {}

    /// Returns when the application has ended, or when there has been nothing to do for a while.
    void follow(const os::Channel& application) {
        if (builders_ == 0) return;
        start_builder();
        Micros used = os::processor_time(request_.application).value_or(0us);
        for (Stopwatch sampled, idle; idle.elapsed() < idle_lifetime;) {
            const std::optional<std::string> reached = application.receive(sampling_interval);
            const std::optional<Micros> now_used = os::processor_time(request_.application);
            const std::lock_guard lock(mutex_);
            if (!application.is_open() || !now_used || alive_ == 0) return;
            if (reached) plan_.reached(decode<Checksum>(*reached));
            if (const Micros time = sampled.elapsed(); time >= sampling_interval) {
                // While the application waits for a builder, its own processor is free for another.
                // One that has to share its processor with others still counts as using it.
                applications_processors_ =
                    static_cast<unsigned>((*now_used - used + time * 3 / 4) / time);
                // Where it never waits, it only seems idle while the driver runs a linker.
                if (export_compiles_)
                    applications_processors_ = std::max(applications_processors_, 1U);
                used = *now_used;
                sampled = {};
            }
            if (working_ > 0) idle = {};
            changed_.notify_all();
        }
    }

private:
    void start_builder() {
        ++started_;
        ++alive_;
        ++working_;
        std::thread([this] {
            try {
                serve();
            } catch (const std::exception& problem) {
                store_.log(std::string("not building ahead: ") + problem.what());
            }
            const std::lock_guard lock(mutex_);
            --working_;
            --alive_;
        }).detach();
    }

    /// A GPU's driver makes one context at a time. Builders that start together are all ready only
    /// when the last one is, so there each starts the next.
    void start_more_builders(uint64_t device_memory) {
        const std::lock_guard lock(mutex_);
        if (device_memory == 0) {
            while (started_ < builders_) start_builder();
            return;
        }
        builders_ = static_cast<unsigned>(
            std::min<uint64_t>(builders_, device_memory / share_of_device_memory / builder_memory));
        if (builders_ == 0) throw std::runtime_error("the device has too little memory");
        if (started_ < builders_ && plan_.left() > 1) start_builder();
    }

    void serve() {
        BuilderProcess builder({.ahead_on = request_.device}, background::longest_job);
        // The driver starts before a build is taken, or the application might get there first.
        start_more_builders(builder.open_device());
        while (const std::optional<Sequence::Build> build = wait_for_next()) {
            const Built built = builder.run({.recipe = build->key, .shapes = shapes_of(*build)});
            if (built.status == Built::Verdict::built) {
                store_.log(std::format("built {:.12} ahead", hex(built.key)));
            } else if (built.status == Built::Verdict::failed) {
                store_.log(std::format("recipe {:.12} was not built ahead: {}", hex(build->key),
                                       built.problem));
            }
            if (!builder.is_running()) builder.open_device();
        }
    }

    std::optional<Sequence::Build> wait_for_next() {
        std::unique_lock lock(mutex_);
        std::optional<Sequence::Build> build;
        --working_;
        changed_.wait(lock, [&] {
            if (working_ + applications_processors_ < processors_ &&
                os::free_memory() > share_of_free_memory * builder_memory)
                build = plan_.take_next(builders_);
            return build || plan_.left() == 0;
        });
        ++working_;
        return build;
    }

    std::vector<std::string> shapes_of(const Sequence::Build& build) const {
        const std::optional<Entry> earlier =
            export_compiles_ ? store_.load(build.key) : std::nullopt;
        return earlier ? shape_names(earlier->description.shapes) : std::vector<std::string>();
    }

    const Store& store_;
    const background::AheadRequest& request_;
    const bool export_compiles_;
    const unsigned processors_ = os::usable_processors();

    std::mutex mutex_;  ///< for the rest
    std::condition_variable changed_;
    AheadPlan plan_;
    unsigned builders_;
    unsigned started_ = 0;
    unsigned alive_ = 0;
    unsigned working_ = 0;
    unsigned applications_processors_ = 1;
};

}  // namespace

void serve_ahead(const Store& store) {
    const os::Channel application = os::Channel::inherited();
    const auto request = decode<background::AheadRequest>(application.receive().value_or(""));
    driver::traits_of(request.device).behaviour().prepare_builders();
    Dispatcher dispatcher(store, request);
    if (const Folder* folder = store.writable()) {
        os::yield_memory_first();
        if (const std::unique_ptr<Lease> lease = Lease::try_take(*folder, request.lease))
            dispatcher.follow(application);
    }
    std::_Exit(0);  // the builders end when they see that we have
}

}  // namespace clcache::cli
