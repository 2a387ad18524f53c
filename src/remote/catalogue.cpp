#include "remote/catalogue.hpp"

#include <map>
#include <random>
#include <set>

#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache::remote::catalogue {
namespace {

constexpr size_t max_keys_in_a_list = 16384;  // past that the oldest go, as their entries have
constexpr Micros shortest_pause = 30ms;
constexpr int max_rounds = 16;

std::string list_name(char digit) {
    return std::string("catalogue-") + digit;
}

std::vector<Key> read_list(Client& client, char digit) {
    try {
        const std::optional<std::string> list = client.call({Verb::get, list_name(digit)});
        if (list) return decode<std::vector<Key>>(*list);
    } catch (const Failure& failure) {  // one from before the secret changed starts afresh
        if (failure.status != ReplyCode::rejected) throw;
    }
    return {};
}

/// Returns whether any key was missing.
bool extend_list(Client& client, char digit, const std::set<Key>& wanted) {
    std::vector<Key> list = read_list(client, digit);
    if (std::erase_if(list, [&](const Key& key) { return wanted.contains(key); }) == wanted.size())
        return false;
    list.insert(list.end(), wanted.begin(), wanted.end());
    if (list.size() > max_keys_in_a_list) list.erase(list.begin(), list.end() - max_keys_in_a_list);
    client.call({Verb::put, list_name(digit), encode(list)});
    return true;
}

}  // namespace

std::vector<Key> read(Client& client) {
    std::vector<Key> keys;
    for (const char digit : hex_digits) keys.append_range(read_list(client, digit));
    return keys;
}

void add(Client& client, const std::vector<Key>& keys) {
    std::map<char, std::set<Key>> unsure;
    for (const Key& key : keys) {
        std::set<Key>& wanted = unsure[hex(key)[0]];
        if (wanted.size() < max_keys_in_a_list) wanted.insert(key);
    }
    for (int round = 0; round < max_rounds; ++round) {
        const Stopwatch whole_round;
        Micros slowest{};
        std::erase_if(unsure, [&](const auto& item) {
            const Stopwatch watch;
            const bool whole = !extend_list(client, item.first, item.second);
            slowest = std::max(slowest, watch.elapsed());
            return whole;
        });
        if (unsure.empty()) return;
        // Others take about as long from read to write. The spread keeps rivals from meeting again.
        const Micros least = shortest_pause + 3 * slowest;
        const Micros pause =
            std::min(least + Micros(std::random_device()()) % least, client.time_left());
        sleep_for(pause);
        client.waited(round == 0 ? pause : whole_round.elapsed());  // a repeat is all lost time
    }
    throw Failure(ReplyCode::rejected, "the server does not keep the lists of what it holds");
}

}  // namespace clcache::remote::catalogue
