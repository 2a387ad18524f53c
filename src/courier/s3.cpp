// s3://BUCKET[/PREFIX], on Amazon's or any other endpoint, by the usual AWS variables.
#include <fmt/format.h>

#include "courier/url.hpp"
#include "courier/web.hpp"
#include "util/text.hpp"

namespace clcache::courier {
namespace {

/// The texts of all elements of one name, entities left as they are.
std::vector<std::string_view> elements(std::string_view xml, std::string_view name) {
    const std::string tag = fmt::format("<{}>", name);
    std::vector<std::string_view> texts;
    for (size_t at = 0; (at = xml.find(tag, at)) != std::string_view::npos;) {
        at += tag.size();
        texts.push_back(xml.substr(at, xml.find('<', at) - at));
    }
    return texts;
}

std::string error_code(const Web::Response& response) {
    const std::vector<std::string_view> codes = elements(response.body, "Code");
    return codes.empty() ? "" : std::string(codes.front().substr(0, 60));
}

class S3 final : public Server {
public:
    S3(const Address& address, const Watcher& watcher) : web_(watcher) {
        // Older ones sign a hash of their own, whatever x-amz-content-sha256 says.
        if (curl_version_info(CURLVERSION_NOW)->version_num < CURL_VERSION_BITS(7, 88, 0))
            throw std::runtime_error("S3 needs libcurl 7.88 or later");
        const std::vector<std::string> parts = split(percent_decoded(address.place), "/");
        const std::string bucket = percent_encoded(parts.at(0));
        for (const std::string& part : std::span(parts).subspan(1)) {
            prefix_ += part + '/';
            path_ += percent_encoded(part) + '/';  // as the signature needs it
        }
        std::string region = os::first_variable("AWS_REGION AWS_DEFAULT_REGION");
        if (region.empty()) region = "us-east-1";
        std::string endpoint = os::first_variable(s3_endpoint_variables);
        endpoint.erase(endpoint.find_last_not_of('/') + 1);
        if (!endpoint.empty() && !matches_any("http://* https://*", lower(endpoint)))
            throw std::runtime_error("AWS_ENDPOINT_URL must start with https:// or http://");
        const std::string amazon =
            fmt::format("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
        // Amazon's certificate does not cover a host name made from a bucket's with dots.
        bucket_url_ = !endpoint.empty()  ? fmt::format("{}/{}/", endpoint, bucket)
                      : has(bucket, '.') ? fmt::format("https://{}/{}/", amazon, bucket)
                                         : fmt::format("https://{}.{}/", bucket, amazon);

        if (const std::string id = os::variable("AWS_ACCESS_KEY_ID"); !id.empty()) {
            web_.set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", region).c_str());
            web_.set(CURLOPT_USERNAME, id.c_str());
            web_.set(CURLOPT_PASSWORD, os::variable("AWS_SECRET_ACCESS_KEY").c_str());
        }
        if (const std::string file = os::variable("AWS_CA_BUNDLE"); !file.empty())
            web_.set(CURLOPT_CAINFO, file.c_str());
    }

    std::optional<std::string> get(const std::string& name) override {
        Web::Response response = perform({bucket_url_ + path_ + name});
        if (response.status == 404 && error_code(response) != "NoSuchBucket") return std::nullopt;
        return body_of(std::move(response));
    }

    void put(const std::string& name, std::string_view value, Micros) override {
        body_of(perform({.url = bucket_url_ + path_ + name, .upload = value}));
    }

    std::vector<Key> list() override {
        std::vector<Key> keys;
        // The signature needs the parameters in order.
        for (std::string next;;) {
            const std::string page =
                body_of(perform({.url = fmt::format("{}?{}delimiter=%2F&list-type=2&prefix={}",
                                                    bucket_url_, next, percent_encoded(prefix_)),
                                 .is_value = false}));
            for (const std::string_view name : elements(page, "Key")) {
                if (const std::optional<Key> key = parse_digest(name.substr(name.rfind('/') + 1)))
                    keys.push_back(*key);
            }
            const std::vector<std::string_view> token = elements(page, "NextContinuationToken");
            if (token.empty() || token.front().empty()) return keys;
            next = "continuation-token=" + percent_encoded(token.front()) + '&';
        }
    }

private:
    Web::Response perform(Web::HttpRequest request) {
        // S3 needs this header, which libcurl 7.88 signs but does not add.
        request.headers.push_back("x-amz-content-sha256: " +
                                  hex(sha256(request.upload.value_or(""))));
        if (const std::string token = os::variable("AWS_SESSION_TOKEN"); !token.empty())
            request.headers.push_back("x-amz-security-token: " + token);
        return web_.perform(request);
    }

    static std::string body_of(Web::Response response) {
        if (response.ok()) return std::move(response.body);
        const std::string code = error_code(response);
        // These come with status 400.
        if (matches_any("ExpiredToken InvalidToken TokenRefreshRequired", code))
            throw Failure(ReplyCode::refused, "it refused the credentials (" + code + ')');
        if (code == "AccessDenied")
            response.fail("AccessDenied, which is also what a miss gives without s3:ListBucket");
        if (code == "EntityTooLarge")
            throw Failure(ReplyCode::too_large, "it takes no entry this large");
        response.fail(matches_any("PermanentRedirect AuthorizationHeaderMalformed", code)
                          ? code + ": is AWS_REGION the bucket's?"
                          : code);
    }

    std::string bucket_url_;
    std::string prefix_;
    std::string path_;
    Web web_;
};

}  // namespace

std::unique_ptr<Server> open_s3(const Address& address, const Watcher& watcher) {
    return std::make_unique<S3>(address, watcher);
}

}  // namespace clcache::courier
