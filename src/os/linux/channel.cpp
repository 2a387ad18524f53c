#include "os/channel.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/linux/posix.hpp"

namespace clcache::os {
namespace {

bool is_ready(int fd, short events, Channel::Timeout timeout) {
    if (fd < 0) return true;  // so that the caller's next step fails
    const Stopwatch waited;
    pollfd event{fd, events, 0};
    return uninterrupted([&] {
               const auto left = timeout ? std::max(*timeout - waited.elapsed(), 0us) / 1ms : -1;
               return poll(&event, 1, static_cast<int>(left));
           }) > 0;
}

}  // namespace

Channel::Channel(int end) : end_(end) {}

std::pair<Channel, Channel> Channel::pair() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail("socketpair");
    return {Channel(above_the_streams(ends[0])), Channel(above_the_streams(ends[1]))};
}

Channel Channel::inherited() {
    struct stat info{};
    if (fstat(STDIN_FILENO, &info) != 0 || !S_ISSOCK(info.st_mode)) fail("the channel", ENOTSOCK);
    return Channel(STDIN_FILENO);
}

bool Channel::is_open() const {
    return !is_ready(native(), POLLRDHUP, 0us);
}

void Channel::wait_for_hangup() const {
    is_ready(native(), POLLRDHUP, {});
}

void Channel::hang_up() const {
    shutdown(native(), SHUT_RDWR);
}

bool Channel::write(std::string_view bytes, Timeout timeout) const {
    while (!bytes.empty()) {
        const ssize_t sent =
            ::send(native(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent >= 0) {
            bytes.remove_prefix(static_cast<size_t>(sent));
        } else if (errno != EAGAIN || !is_ready(native(), POLLOUT, timeout)) {
            return false;
        }
    }
    return true;
}

std::optional<std::string> Channel::read(size_t size, Timeout timeout) const {
    std::string bytes(size, '\0');
    for (size_t done = 0; done < size;) {
        const ssize_t got = recv(native(), &bytes[done], size - done, MSG_DONTWAIT);
        if (got > 0) {
            done += static_cast<size_t>(got);
        } else if (got == 0 || errno != EAGAIN || !is_ready(native(), POLLIN, timeout)) {
            return std::nullopt;
        }
    }
    return bytes;
}

void wait_for_socket(uintptr_t socket, ReadyTo what) {
    is_ready(static_cast<int>(socket), what == ReadyTo::read ? POLLIN : POLLOUT, {});
}

}  // namespace clcache::os
