#include "store/recipe.hpp"

#include "store/frame.hpp"

namespace clcache {

std::string Recipe::to_bytes(const Key& key, uint64_t build_micros) const {
    return write_frame({Kind::recipe, key, build_micros},
                       {compress(*request.code), compress(encode(*this))});
}

Recipe Recipe::from_bytes(std::string_view bytes, const Key& key) {
    const Frame frame = read_frame(bytes, Kind::recipe, key, 2);
    auto recipe = decode<Recipe>(decompress(frame.sections[1]));
    recipe.request.code = std::make_shared<const std::string>(decompress(frame.sections[0]));
    return recipe;
}

}  // namespace clcache
