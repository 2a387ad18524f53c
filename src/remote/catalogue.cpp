#include "remote/catalogue.hpp"

#include <map>
#include <set>

#include "util/archive.hpp"

namespace clcache::remote::catalogue {
namespace {

constexpr size_t max_keys_in_a_list = 16384;  // past that the oldest go, as their entries have

std::string list_name(char digit) {
    return std::string("catalogue-") + digit;
}

std::vector<Key> read_list(Line& line, char digit) {
    try {
        const std::optional<std::string> list = line.call({Verb::get, list_name(digit)});
        if (list) return decode<std::vector<Key>>(*list);
    } catch (const Failure& failure) {  // one from before the secret changed starts afresh
        if (failure.status != Status::rejected) throw;
    }
    return {};
}

}  // namespace

std::vector<Key> read(Line& line) {
    std::vector<Key> keys;
    for (const char digit : hex_digits) {
        for (const Key& key : read_list(line, digit)) keys.push_back(key);
    }
    return keys;
}

void add(Line& line, const std::vector<Key>& keys) {
    std::map<char, std::set<Key>> by_digit;
    for (const Key& key : keys) by_digit[hex(key)[0]].insert(key);
    for (auto& [digit, fresh] : by_digit) {
        std::vector<Key> list = read_list(line, digit);
        for (const Key& key : list) fresh.erase(key);
        if (fresh.empty()) continue;
        list.insert(list.end(), fresh.begin(), fresh.end());
        if (list.size() > max_keys_in_a_list)
            list.erase(list.begin(), list.end() - max_keys_in_a_list);
        line.call({Verb::put, list_name(digit), encode(list)});
    }
}

}  // namespace clcache::remote::catalogue
