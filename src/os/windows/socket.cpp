// Only the courier has this file, so that no application loads Winsock because of clcache.
#include <winsock2.h>

#include "os/channel.hpp"

namespace clcache::os {

void wait_for_socket(uintptr_t socket, ReadyTo what) {
    WSAPOLLFD event{socket, static_cast<SHORT>(what == ReadyTo::read ? POLLRDNORM : POLLWRNORM), 0};
    WSAPoll(&event, 1, -1);
}

}  // namespace clcache::os
