// s3://BUCKET[/PREFIX], on Amazon's or any other endpoint, by the usual AWS settings.

#include <format>

#include "config/values.hpp"
#include "courier/aws_profile.hpp"
#include "courier/url.hpp"
#include "courier/web.hpp"
#include "util/text.hpp"

namespace clcache::courier {
namespace {

/// The texts of all elements of one name, entities left as they are.
std::vector<std::string_view> elements(std::string_view xml, std::string_view name) {
    const std::string tag = std::format("<{}>", name);
    std::vector<std::string_view> texts;
    for (size_t at = 0; (at = xml.find(tag, at)) != std::string_view::npos;) {
        at += tag.size();
        texts.push_back(xml.substr(at, xml.find('<', at) - at));
    }
    return texts;
}

std::string error_code(const WebServer::Response& response) {
    const std::vector<std::string_view> codes = elements(response.body, "Code");
    return codes.empty() ? "" : std::string(codes.front().substr(0, 60));
}

class S3 final : public WebServer {
public:
    explicit S3(const Address& address) {
        // Older ones sign a hash of their own, whatever x-amz-content-sha256 says.
        if (curl_version_info(CURLVERSION_NOW)->version_num < CURL_VERSION_BITS(7, 88, 0))
            throw std::runtime_error("S3 needs libcurl 7.88 or later");
        const std::vector<std::string> parts = split(percent_decoded(address.place), "/");
        const std::string bucket = percent_encoded(parts.at(0));
        std::string path;
        for (const std::string& part : std::span(parts).subspan(1)) {
            prefix_ += part + '/';
            path += percent_encoded(part) + '/';  // as the signature needs it
        }
        region_ = profile_.setting("AWS_REGION AWS_DEFAULT_REGION", "region");
        if (region_.empty()) region_ = "us-east-1";
        std::string endpoint = profile_.endpoint();
        endpoint.erase(endpoint.find_last_not_of('/') + 1);
        if (!endpoint.empty() && !matches_any("http://* https://*", lower(endpoint)))
            throw std::runtime_error("AWS_ENDPOINT_URL must start with https:// or http://");
        const std::string amazon =
            std::format("s3.{}.amazonaws.com{}", region_, region_.starts_with("cn-") ? ".cn" : "");
        // Amazon's certificate does not cover a host name made from a bucket's with dots.
        bucket_url_ = !endpoint.empty()      ? std::format("{}/{}/", endpoint, bucket)
                      : bucket.contains('.') ? std::format("https://{}/{}/", amazon, bucket)
                                             : std::format("https://{}.{}/", bucket, amazon);
        base_url_ = bucket_url_ + path;
        if (const std::string file = profile_.setting("AWS_CA_BUNDLE", "ca_bundle"); !file.empty())
            options_.set(CURLOPT_CAINFO, parse_path(file).string().c_str());
    }

    void carry_out(std::span<Operation> operations) override {
        // The wait for a credential_process says nothing about the server.
        credentials_ = profile_.credentials([&] { operations[0].moved(1000); });
        if (!credentials_.key_id.empty()) {
            options_.set(CURLOPT_USERNAME, credentials_.key_id.c_str());
            options_.set(CURLOPT_PASSWORD, credentials_.secret_key.c_str());
        }
        WebServer::carry_out(operations);
    }

private:
    void list(Operation& operation) override {
        std::vector<Key> keys;
        std::string next;
        const auto read_page = [&](Operation&, const Response& page) {
            if (!page.ok()) fail(page);
            for (const std::string_view name : elements(page.body, "Key")) {
                if (const std::optional<Key> key = parse_digest(name.substr(name.rfind('/') + 1)))
                    keys.push_back(*key);
            }
            const std::vector<std::string_view> token =
                elements(page.body, "NextContinuationToken");
            if (token.empty() || token.front().empty()) return operation.listed(keys);
            next = "continuation-token=" + percent_encoded(token.front()) + '&';
        };
        while (operation.is_open()) {
            // The signature needs the parameters in order.
            perform({{&operation, std::format("{}?{}delimiter=%2F&list-type=2&prefix={}",
                                              bucket_url_, next, percent_encoded(prefix_))}},
                    read_page);
        }
    }

    void add_headers(HttpRequest& request) const override {
        // S3 needs this header, which libcurl 7.88 signs but does not add.
        request.headers.push_back("x-amz-content-sha256: " + hex(sha256(request.operation->value)));
        if (!credentials_.session_token.empty())
            request.headers.push_back("x-amz-security-token: " + credentials_.session_token);
        if (!credentials_.key_id.empty()) request.signing = std::format("aws:amz:{}:s3", region_);
    }

    bool is_absent(const Response& response) const override {
        return response.status == 404 && error_code(response) != "NoSuchBucket";
    }

    [[noreturn]] void fail(const Response& response) const override {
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

    AwsProfile profile_;
    std::string region_;
    AwsCredentials credentials_;
    std::string bucket_url_;
    std::string prefix_;
};

}  // namespace

std::unique_ptr<Server> open_s3(const Address& address) {
    return std::make_unique<S3>(address);
}

}  // namespace clcache::courier
