#include "courier/aws_profile.hpp"

#include <future>
#include <nlohmann/json.hpp>

#include "config/values.hpp"
#include "courier/operation.hpp"
#include "os/shell.hpp"
#include "util/text.hpp"

namespace clcache::courier {
namespace {

using Section = AwsProfile::Section;

constexpr size_t max_file_size = size_t{16} << 20;
constexpr Micros longest_process = 10s;
/// Temporary credentials last for 15 minutes at least, and AWS's tools renew them before that.
constexpr Micros process_result_lifetime = 5min;

[[noreturn]] void refuse(const std::string& why) {
    throw Failure(ReplyCode::refused, why);
}

std::string value_of(const Section& section, const std::string& name) {
    const auto found = section.find(name);
    return found != section.end() ? found->second : "";
}

/// Reads the file that the variable names, or else the usual one. A section's name loses its
/// quotes, and has one space between its words.
std::map<std::string, Section> read_sections(const char* variable, const std::string& usual) {
    const std::string given = os::variable(variable);
    const fs::path path = parse_path(given.empty() ? usual : given);
    // A home folder that cannot be entered holds no profile for this user.
    if (std::error_code unreachable; !fs::is_regular_file(path, unreachable)) return {};
    std::string text = os::read_file(path, max_file_size).value_or("");
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
        refuse(path.string() + " is UTF-16: save it as UTF-8");
    if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);

    std::map<std::string, Section> sections;
    std::string section;
    std::string outer;  // the last setting, if it had no value and so may have nested ones
    size_t outer_indent = 0;
    for_each_piece(text, "\r\n", [&](std::string_view whole) {
        const std::string_view line = trimmed(whole);
        const size_t equals = line.find('=');
        if (line.starts_with('[')) {
            sections[section = join(split(line.substr(1, line.find(']') - 1), " \t\"'"), " ")];
            outer.clear();
        } else if (equals != std::string_view::npos && line[0] != '#' && line[0] != ';') {
            const size_t indent = whole.find_first_not_of(" \t");
            const std::string name = lower(trimmed(line.substr(0, equals)));
            const std::string_view value = trimmed(line.substr(equals + 1));
            const bool nested = !outer.empty() && indent > outer_indent;
            sections[section][nested ? outer + '.' + name : name] = value;
            if (nested) return;
            outer = value.empty() ? name : "";
            outer_indent = indent;
        }
    });
    return sections;
}

AwsCredentials run_process(const std::string& command) {
    const std::optional<std::string> output = os::output_of_shell(command, max_file_size);
    if (!output) refuse("the AWS profile's credential_process failed");
    try {
        const auto json = nlohmann::json::parse(*output);
        if (json.at("Version") == 1) {
            const auto token = json.value("SessionToken", nlohmann::json());
            return {json.at("AccessKeyId"), json.at("SecretAccessKey"),
                    token.is_null() ? "" : token.get<std::string>()};
        }
    } catch (const nlohmann::json::exception&) {  // its message may quote a secret
    }
    refuse("the AWS profile's credential_process gave no credentials of version 1");
}

/// A failure is kept like a result, so that each miss does not wait for it again.
AwsCredentials from_process(const std::string& command, const std::function<void()>& waiting) {
    static auto& result = immortal<std::shared_future<AwsCredentials>>();
    static Stopwatch age;
    if (!result.valid() || age.elapsed() > process_result_lifetime) {
        std::packaged_task<AwsCredentials()> task(std::bind_front(run_process, command));
        result = task.get_future();
        std::thread(std::move(task)).detach();
        age = {};
    }
    while (result.wait_for(age.elapsed() < longest_process ? 100ms : 0ms) !=
           std::future_status::ready) {
        if (age.elapsed() > longest_process)
            refuse("the AWS profile's credential_process did not end within 10 s");
        waiting();
    }
    return result.get();
}

}  // namespace

AwsProfile::AwsProfile() : name_(os::first_variable("AWS_PROFILE AWS_DEFAULT_PROFILE")) {
    if (name_.empty()) name_ = "default";
    auto config = read_sections("AWS_CONFIG_FILE", "~/.aws/config");
    auto credentials = read_sections("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials");
    exists_ =
        name_ == "default" || config.contains("profile " + name_) || credentials.contains(name_);
    config_ = config["profile " + name_];
    if (name_ == "default") config_.merge(config["default"]);
    credentials_ = credentials[name_];
    services_ = config["services " + value_of(config_, "services")];
}

std::string AwsProfile::setting(std::string_view variables, const std::string& name) const {
    std::string value = os::first_variable(variables);
    if (value.empty()) value = value_of(credentials_, name);
    return value.empty() ? value_of(config_, name) : value;
}

std::string AwsProfile::endpoint() const {
    std::string url = os::first_variable(s3_endpoint_variables);
    if (url.empty()) url = value_of(services_, "s3.endpoint_url");
    return url.empty() ? setting("", "endpoint_url") : url;
}

AwsCredentials AwsProfile::credentials(const std::function<void()>& waiting) const {
    if (const std::string id = os::variable("AWS_ACCESS_KEY_ID"); !id.empty())
        return {id, os::variable("AWS_SECRET_ACCESS_KEY"), os::variable("AWS_SESSION_TOKEN")};
    if (!exists_) refuse("there is no AWS profile called " + name_);
    // The profile's own keys, if it has any, are then those of another identity.
    for (const char* name : {"role_arn", "sso_session", "sso_start_url"}) {
        if (!setting("", name).empty())
            refuse("the AWS profile " + name_ + " has " + name +
                   ". Use one that has `credential_process = aws configure export-credentials "
                   "--format process --profile " +
                   name_ + '`');
    }
    const auto keys_in = [](const Section& section) -> AwsCredentials {
        return {value_of(section, "aws_access_key_id"), value_of(section, "aws_secret_access_key"),
                value_of(section, "aws_session_token")};
    };
    if (credentials_.contains("aws_access_key_id")) return keys_in(credentials_);
    const std::string command = setting("", "credential_process");
    return command.empty() ? keys_in(config_) : from_process(command, waiting);
}

}  // namespace clcache::courier
