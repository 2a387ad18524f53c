// The one encoding of everything that clcache stores or hashes:
//
//   number := 8 bytes, little-endian      text := number(length) bytes
//   list   := number(count) item*         struct := its fields, in order
//
// A struct takes part by naming its fields once:
//   static void fields(auto& self, auto& visit) { visit(self.a, self.b); }
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace clcache {

/// Stored bytes are not what clcache wrote.
struct Damaged : std::runtime_error {
    using std::runtime_error::runtime_error;
};

template <class T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

class Writer {
public:
    void operator()(const auto&... values) { (put(values), ...); }

    std::string bytes;

private:
    template <class T>
    void put(const T& value) {
        if constexpr (Number<T>) {
            std::array<char, 8> raw{};
            for (size_t i = 0; i < raw.size(); ++i) {
                raw[i] = static_cast<char>(static_cast<uint64_t>(value) >> (8 * i));
            }
            bytes.append(raw.data(), raw.size());
        } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
            const std::string_view text = value;
            put(text.size());
            bytes += text;
        } else {
            T::fields(value, *this);
        }
    }
    template <size_t N>
    void put(const std::array<uint8_t, N>& raw) {
        bytes.append(reinterpret_cast<const char*>(raw.data()), N);
    }
    template <class T>
    void put(const std::vector<T>& items) {
        put(items.size());
        for (const T& item : items) put(item);
    }
};

/// Throws Damaged rather than read past the end; never allocates ahead of the data.
class Reader {
public:
    explicit Reader(std::string_view bytes) : rest_(bytes) {}

    void operator()(auto&... values) { (get(values), ...); }
    bool done() const { return rest_.empty(); }

private:
    std::string_view take(uint64_t size) {
        if (size > rest_.size()) throw Damaged("it ends too early");
        const std::string_view taken = rest_.substr(0, size);
        rest_.remove_prefix(size);
        return taken;
    }
    uint64_t number() {
        const std::string_view raw = take(8);
        uint64_t value = 0;
        for (size_t i = 0; i < 8; ++i) value |= uint64_t{static_cast<uint8_t>(raw[i])} << (8 * i);
        return value;
    }
    template <class T>
    void get(T& value) {
        if constexpr (Number<T>) {
            value = static_cast<T>(number());
        } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
            value = take(number());
        } else {
            T::fields(value, *this);
        }
    }
    template <size_t N>
    void get(std::array<uint8_t, N>& raw) {
        std::memcpy(raw.data(), take(N).data(), N);
    }
    template <class T>
    void get(std::vector<T>& items) {
        items.clear();
        for (uint64_t left = number(); left > 0; --left) get(items.emplace_back());
    }

    std::string_view rest_;
};

std::string encode(const auto&... values) {
    Writer writer;
    writer(values...);
    return std::move(writer.bytes);
}

template <class T>
T decode(std::string_view bytes) {
    T value{};
    Reader reader(bytes);
    reader(value);
    return value;
}

}  // namespace clcache
