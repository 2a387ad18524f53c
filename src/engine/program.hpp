// Options arrive only with the build, so the engine keeps the program that the application
// created and, after a hit, a second one made from the binary, which serves the kernels.
#pragma once

#include <condition_variable>
#include <mutex>

#include "engine/cache.hpp"

namespace clcache::engine {

/// An entry that stands in for a build.
class CachedBuild {
public:
    explicit CachedBuild(Entry loaded) : entry(std::move(loaded)) {}
    const Answers& answers() const { return entry.description.answers; }
    const KernelAnswers* kernel(const std::string& name) const;

    const Entry entry;

private:
    mutable std::once_flag unpacked_;
    mutable std::map<std::string, KernelAnswers> kernels_;
};

/// A program's last build for one device.
struct Build {
    cl_device_id device = nullptr;
    const driver::Target* target = nullptr;
    std::shared_ptr<const Request> request;
    std::optional<Key> key;                     ///< empty if it failed or went uncached
    std::shared_ptr<const CachedBuild> served;  ///< empty if the driver built it from source
    std::string salt;                           ///< what was added to the application's options
};

/// Either every build is served from an entry, or none is.
struct State {
    std::vector<Build> builds;
    cl::Handle<cl_program> loaded;   ///< empty if the application's own program has the code
    bool failed = false;             ///< the last build
    std::optional<Outcome> outcome;  ///< of the last build

    bool is_served() const { return !builds.empty() && builds.front().served; }
    const Build* find(cl_device_id device) const;
};

class Program : public std::enable_shared_from_this<Program> {
public:
    /// What the library's handles point to. Null in the layer, which hands out the driver's.
    static inline const cl_icd_dispatch* handle_table = nullptr;

    /// Takes over the one reference to `origin`. `given` has the code, which is null for a link's
    /// result, and for binaries that differ between devices.
    static std::shared_ptr<Program> adopt(std::shared_ptr<Cache> cache, cl_program origin,
                                          Request given);
    /// Null for any program that the engine does not know.
    static std::shared_ptr<Program> find(cl_program handle);
    static std::shared_ptr<Program> of_kernel(cl_kernel kernel);

    cl_program handle() const;
    cl_program origin() const { return origin_.get(); }
    /// The driver's program that has the code in that state.
    cl_program serving(const State& state) const {
        return state.loaded ? state.loaded.get() : origin();
    }
    const std::shared_ptr<Cache>& cache() const { return cache_; }
    const std::shared_ptr<const std::string>& code() const { return given_.code; }
    CodeKind kind() const { return given_.kind; }

    /// Those of an unknown driver until it has been built.
    const driver::Traits& traits() const;
    /// The application has let go, on a driver where a kernel does not keep the handle valid.
    bool is_released() const;

    /// A request for this program's code, lacking only the call's own arguments.
    Request request(Step step) const;
    void set_constant(Constant constant);

    std::shared_ptr<const State> state() const;
    void set_state(std::shared_ptr<const State> state);

    /// Waits for any other build of this program, and holds it until `drop_build_reference`.
    void begin_build();
    void end_build();
    void drop_build_reference();

    // The program lives while the application holds it or one of its kernels.
    void retain();
    void release();
    void add_kernel(cl_kernel kernel);
    void retain_kernel(cl_kernel kernel);
    void release_kernel(cl_kernel kernel);
    bool has_kernels() const;
    cl_uint reference_count() const;

    std::atomic<bool> opted_out = false;

private:
    void forget_if_unused();

    const cl_icd_dispatch* handle_ = handle_table;
    std::shared_ptr<Cache> cache_;
    cl::Handle<cl_program> origin_;
    Request given_;

    // The registry's mutex guards the constants in that, and the rest.
    std::shared_ptr<const State> state_ = std::make_shared<State>();
    std::vector<std::shared_ptr<const State>> retired_;  ///< replaced while they had kernels
    cl_uint references_ = 1;
    std::map<cl_kernel, cl_uint> kernels_;
    size_t build_references_ = 0;
    bool building_ = false;
    std::condition_variable_any build_ended_;
};

/// The driver's program behind a handle: the one with the source, or the one with the code.
cl_program origin_of(cl_program handle);
cl_program serving_program_of(cl_program handle);

}  // namespace clcache::engine
