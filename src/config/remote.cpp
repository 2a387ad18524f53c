#include "config/remote.hpp"

#include "config/values.hpp"
#include "util/text.hpp"

namespace clcache {

Address Address::parse(std::string_view text) {
    text = trimmed(text);
    if (text.empty()) return {};
    const size_t colon = text.find("://");
    Address address{.scheme = lower(text.substr(0, colon))};
    if (colon == std::string_view::npos ||
        !matches_any("file redis rediss http https s3", address.scheme))
        throw BadInput(
            "expected an address that starts with file://, redis://, rediss://, http://, https:// "
            "or s3://");
    text.remove_prefix(colon + 3);
    if (address.is_folder()) {
        if (text.starts_with("localhost/")) text.remove_prefix(text.find('/'));
        if (text.starts_with('/') && os::drive_size(text.substr(1)) > 0) text.remove_prefix(1);
        if (!os::is_absolute(text))
            throw BadInput(std::string("expected an absolute path, as in ") +=
                           os::by_system("file:///shared/clcache",
                                         "file:///D:/clcache or file:////server/share/clcache"));
    } else {
        if (const size_t at = text.rfind('@'); at != std::string_view::npos) {
            address.credentials = text.substr(0, at);
            text.remove_prefix(at + 1);
        }
        if (address.credentials.contains('/'))
            throw BadInput("write / in a password as %2F, and @ in a path as %40");
        if (text.empty() || text.starts_with('/')) throw BadInput("the host or bucket is missing");
        if (text.find_first_of("?#") != std::string_view::npos || printable(text) != text)
            throw BadInput("the address may hold no ?, # or control character");
        if (address.scheme == "s3" && !address.credentials.empty())
            throw BadInput(
                "give S3 credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or in a "
                "profile");
    }
    while (text.size() > 1 && text.ends_with('/')) text.remove_suffix(1);
    address.place = text;
    return address;
}

std::string Address::shown() const {
    return scheme.empty() ? "" : scheme + "://" + (credentials.empty() ? "" : "***@") + place;
}

std::string RemoteSettings::read_secret() const {
    if (!secret.empty()) return secret;
    if (secret_file.empty()) {
        throw BadInput(
            "it needs a secret, the same on every machine, to sign entries with. Make one with "
            "`(umask 077; openssl rand -hex 32 > clcache.secret)` and name that file in "
            "CLCACHE_REMOTE_SECRET_FILE, or put its text in CLCACHE_REMOTE_SECRET");
    }
    const auto bad = [&](const std::string& why) {
        return BadInput("the secret file " + secret_file.string() + ' ' + why);
    };
    constexpr size_t limit = 65536;
    const std::optional<os::FileInfo> status = os::status(secret_file);
    if (!status) throw bad("does not exist");
    if (!status->regular || status->size > limit) throw bad("is not a file of at most 64 KiB");
    const std::string bytes = os::read_file(secret_file, limit).value_or("");
    if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
        throw bad("is UTF-16: save it as UTF-8");
    const std::string_view text =
        trimmed(std::string_view(bytes).substr(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0));
    if (text.empty()) throw bad("is empty");
    return std::string(text);
}

os::Environment network_environment(const Address& address) {
    // The processes that get these work in another folder.
    constexpr std::string_view paths =
        "SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE AWS_CA_BUNDLE AWS_CONFIG_FILE "
        "AWS_SHARED_CREDENTIALS_FILE";
    constexpr std::string_view proxies =
        "http_proxy https_proxy HTTPS_PROXY all_proxy ALL_PROXY no_proxy NO_PROXY";
    os::Environment variables;
    for (std::string& variable : os::environment()) {
        const std::string name(os::name_of(variable));
        if (os::is_variable_in(paths, name)) {
            const std::string path = os::variable(name.c_str());
            if (!path.empty()) variables.push_back(name + '=' + parse_path(path).string());
        } else if (os::is_variable_in(proxies, name) ||
                   os::is_variable_in(os::library_variables, name) ||
                   // A profile's credential_process may need any of the user's variables.
                   (address.scheme == "s3" && !os::is_variable_in("CLCACHE_* LD_*", name))) {
            variables.push_back(std::move(variable));
        }
    }
    return variables;
}

}  // namespace clcache
