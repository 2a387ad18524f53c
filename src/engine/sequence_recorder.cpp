#include "engine/sequence_recorder.hpp"

namespace clcache::engine {
namespace {

constexpr Micros save_interval = 200ms;  // of time in builds, so that saving adds under 1%
constexpr Micros upload_interval = 5s;

}  // namespace

void SequenceRecorder::add(const Sequence::Build& build, Micros took) noexcept try {
    if (const auto lock = mutex_.hold()) {
        if (keys_.size() == Sequence::max_builds || !keys_.insert(build.key).second) return;
        sequence_.builds.push_back(build);
        unsaved_time_ += took;
        if (unsaved_time_ < save_interval) return;
        unsaved_time_ = {};
    }
    save(Moment::midway);
} catch (const std::exception&) {  // it is only a hint
}

void SequenceRecorder::finish() noexcept try { save(Moment::end); } catch (const std::exception&) {
}

void SequenceRecorder::save(Moment moment) {
    const Sequence sequence = (mutex_.hold(), sequence_);
    if (sequence.builds.size() < 2 || store_.writable() == nullptr) return;
    const Key& name = Sequences::own_name();
    const fs::path path = Sequences::path(*store_.writable(), name);
    if (Sequences known = Sequences::load(store_, name); known.add(sequence)) {
        store_.save(path, known.to_bytes(name), Folder::Readers::as_the_folder);
    } else if (os::status(path).value().age() > 24h) {
        os::touch(path);  // what is not used is removed in the end
    }

    remote::Remote* remote = remote_.if_open();
    if (remote == nullptr || !remote->prefetcher().remote_lacks(sequence)) return;
    if (const auto lock = mutex_.hold()) {
        if (moment == Moment::midway && last_upload_.elapsed() < upload_interval) return;
        if (std::exchange(uploaded_builds_, sequence.builds.size()) == sequence.builds.size())
            return;
        last_upload_ = {};
    }
    scheduler_.upload(name);
}

}  // namespace clcache::engine
