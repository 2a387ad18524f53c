#include "courier/web.hpp"

#include <fmt/format.h>

#include <thread>

#include "util/text.hpp"

namespace clcache::courier {
namespace {

constexpr size_t max_other_body_size = size_t{16} << 20;

/// What libcurl's callbacks work on. No exception may pass through it.
struct Transfer {
    CURL* curl;
    const Watcher& watcher;
    const Web::HttpRequest& request;
    std::string_view unsent = request.upload.value_or("");
    Web::Response response;
    std::exception_ptr problem;

    static size_t write(char* data, size_t, size_t size, void* self) {
        auto& transfer = *static_cast<Transfer*>(self);
        try {
            transfer.receive({data, size});
            return size;
        } catch (const std::exception&) {
            transfer.problem = std::current_exception();
            return size + 1;
        }
    }

    void receive(std::string_view piece) {
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
        response.body += piece;
        const bool wanted = response.ok() && !request.upload;
        if (wanted && request.is_value) return watcher.received(response.body);
        if (response.body.size() > max_other_body_size)
            throw std::runtime_error("its answer does not end");
        if (wanted) watcher.moved(piece.size());
    }

    static size_t read(char* buffer, size_t, size_t room, void* self) {
        auto& transfer = *static_cast<Transfer*>(self);
        const size_t size = transfer.unsent.copy(buffer, room);
        transfer.unsent.remove_prefix(size);
        if (!transfer.unsent.empty()) transfer.watcher.moved(size);
        return size;
    }

    /// For when a connection that was kept open turns out to be closed.
    static int seek(void* self, curl_off_t offset, int) {
        auto& transfer = *static_cast<Transfer*>(self);
        transfer.unsent = transfer.request.upload.value_or("").substr(static_cast<size_t>(offset));
        return CURL_SEEKFUNC_OK;
    }
};

}  // namespace

void Web::Response::fail(const std::string& detail) const {
    const std::string code =
        fmt::format("(HTTP {}{}{})", status, detail.empty() ? "" : ", ", detail);
    if (status == 401 || status == 403 || status == 407)
        throw Failure(ReplyCode::refused, "it refused the credentials " + code);
    if (status == 405) throw Failure(ReplyCode::refused, "it does not allow uploads " + code);
    if (status == 413) throw Failure(ReplyCode::too_large, "it takes no entry this large " + code);
    throw std::runtime_error((status == 507 ? "it is full " : "it answered with an error ") + code);
}

void Web::check(CURLcode code) {
    if (code != CURLE_OK) throw std::runtime_error(curl_easy_strerror(code));
}

Web::Web(const Watcher& watcher) : watcher_(watcher), curl_(curl_easy_init(), curl_easy_cleanup) {
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_USERAGENT, "clcache");
    set(CURLOPT_WRITEFUNCTION, Transfer::write);
    set(CURLOPT_READFUNCTION, Transfer::read);
    set(CURLOPT_SEEKFUNCTION, Transfer::seek);
    // The curl program reads these, but not its library.
    const std::string file = os::first_variable("CURL_CA_BUNDLE SSL_CERT_FILE");
    const std::string folder = os::variable("SSL_CERT_DIR");
    if (!file.empty()) set(CURLOPT_CAINFO, file.c_str());
    if (!folder.empty()) set(CURLOPT_CAPATH, folder.c_str());
}

Web::Response Web::perform_once(const HttpRequest& request) {
    std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(nullptr,
                                                                        curl_slist_free_all);
    for (const std::string& header : request.headers) {
        if (printable(header) != header)
            throw std::runtime_error("a credential holds a control character");
        headers.reset(curl_slist_append(headers.release(), header.c_str()));
    }
    Transfer transfer{curl_.get(), watcher_, request};
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_HTTPHEADER, headers.get());
    set(request.upload ? CURLOPT_UPLOAD : CURLOPT_HTTPGET, 1L);
    // Not every server answers "Expect", and S3's signature fails if libcurl is told to drop it.
    set(CURLOPT_EXPECT_100_TIMEOUT_MS, transfer.unsent.size() < (1 << 20) ? 1L : 500L);
    set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(transfer.unsent.size()));
    for (const CURLoption option : {CURLOPT_WRITEDATA, CURLOPT_READDATA, CURLOPT_SEEKDATA})
        set(option, &transfer);

    const CURLcode code = curl_easy_perform(curl_.get());
    if (transfer.problem) std::rethrow_exception(transfer.problem);
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &transfer.response.status);
    if (transfer.response.status < 400) check(code);  // a refusal may cut the upload short
    return std::move(transfer.response);
}

Web::Response Web::perform(const HttpRequest& request) {
    constexpr std::array<long, 5> passing = {429, 500, 502, 503, 504};
    Response response = perform_once(request);
    for (Micros pause = 50ms; has(passing, response.status) && pause < 200ms; pause *= 3) {
        sleep_for(pause + Micros(steady_micros()) % pause);  // not all at once
        response = perform_once(request);
    }
    return response;
}

}  // namespace clcache::courier
