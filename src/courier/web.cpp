#include "courier/web.hpp"

#include <algorithm>
#include <format>
#include <list>

#include "util/text.hpp"

namespace clcache::courier {
namespace {

constexpr size_t max_other_body_size = size_t{16} << 20;
/// HTTP/1.1 has one request at a time on each, so a hundred entries take two round trips.
constexpr size_t max_connections = 64;
constexpr long idle_connections = 4;

/// One request, with what libcurl's callbacks work on. No exception may pass through those.
class Transfer : NonCopyable {
public:
    Transfer(CURLM* connections, const Curl& options, const WebServer::HttpRequest& request)
        : operation(*request.operation), connections_(connections), curl_(options.duplicate()) {
        for (const std::string& header : request.headers) {
            if (printable(header) != header)
                throw std::runtime_error("a credential holds a control character");
            headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
        }
        curl_.set(CURLOPT_URL, request.url.c_str());
        if (!request.signing.empty()) curl_.set(CURLOPT_AWS_SIGV4, request.signing.c_str());
        curl_.set(CURLOPT_USERAGENT, "clcache");
        curl_.set(CURLOPT_HTTPHEADER, headers_.get());
        curl_.set(CURLOPT_WRITEFUNCTION, write);
        curl_.set(CURLOPT_READFUNCTION, read);
        curl_.set(CURLOPT_SEEKFUNCTION, seek);
        for (const CURLoption option : {CURLOPT_WRITEDATA, CURLOPT_READDATA, CURLOPT_SEEKDATA})
            curl_.set(option, this);
        if (operation.verb == Verb::remove) curl_.set(CURLOPT_CUSTOMREQUEST, "DELETE");
        if (const size_t size = operation.value.size(); size > 0) {
            curl_.set(CURLOPT_UPLOAD, 1L);
            curl_.set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(size));
            // Not every server answers "Expect", and S3's signature fails if libcurl is told to
            // drop it.
            curl_.set(CURLOPT_EXPECT_100_TIMEOUT_MS, size < (1 << 20) ? 1L : 500L);
        }
    }
    ~Transfer() { curl_multi_remove_handle(connections_, curl_.get()); }

    CURL* handle() const { return curl_.get(); }

    void start_if_due() {
        if (running_ || paused_.elapsed() < pause_) return;
        response = {};
        unsent_ = operation.value;
        if (const CURLMcode code = curl_multi_add_handle(connections_, handle()); code != CURLM_OK)
            throw std::runtime_error(curl_multi_strerror(code));
        running_ = true;
    }

    /// Call this when libcurl is done with it. Returns false if it is to be tried again.
    bool finish(CURLcode code) {
        curl_multi_remove_handle(connections_, handle());
        running_ = false;
        if (problem_) std::rethrow_exception(problem_);
        curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &response.status);
        if (response.status < 400) Curl::check(code);  // a refusal may cut the upload short
        constexpr std::array<long, 5> passing = {429, 500, 502, 503, 504};
        if (!std::ranges::contains(passing, response.status) || ++retries_ > 2) return true;
        pause_ = retries_ == 1 ? 50ms : 150ms;
        pause_ += Micros(steady_micros()) % pause_;  // not all at once
        paused_ = {};
        return false;
    }

    Operation& operation;
    WebServer::Response response;

private:
    static size_t write(char* data, size_t, size_t size, void* self) {
        auto& transfer = *static_cast<Transfer*>(self);
        try {
            transfer.receive({data, size});
            return size;
        } catch (const std::exception&) {
            transfer.problem_ = std::current_exception();
            return size + 1;
        }
    }

    void receive(std::string_view piece) {
        curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &response.status);
        response.body += piece;
        if (response.ok() && operation.verb == Verb::get) return operation.received(response.body);
        if (response.body.size() > max_other_body_size)
            throw std::runtime_error("its answer does not end");
        if (response.ok() && operation.verb == Verb::list) operation.moved(piece.size());
    }

    static size_t read(char* buffer, size_t, size_t room, void* self) {
        auto& transfer = *static_cast<Transfer*>(self);
        const size_t size = transfer.unsent_.copy(buffer, room);
        transfer.unsent_.remove_prefix(size);
        if (!transfer.unsent_.empty()) transfer.operation.moved(size);
        return size;
    }

    /// For when a connection that was kept open turns out to be closed.
    static int seek(void* self, curl_off_t offset, int) {
        auto& transfer = *static_cast<Transfer*>(self);
        transfer.unsent_ =
            std::string_view(transfer.operation.value).substr(static_cast<size_t>(offset));
        return CURL_SEEKFUNC_OK;
    }

    CURLM* connections_;
    std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr,
                                                                         curl_slist_free_all};
    Curl curl_;
    std::string_view unsent_;
    std::exception_ptr problem_;
    bool running_ = false;
    int retries_ = 0;
    Micros pause_{};
    Stopwatch paused_;
};

}  // namespace

void WebServer::Response::fail(const std::string& detail) const {
    const std::string code =
        std::format("(HTTP {}{}{})", status, detail.empty() ? "" : ", ", detail);
    if (status == 401 || status == 403 || status == 407)
        throw Failure(ReplyCode::refused, "it refused the credentials " + code);
    if (status == 405) throw Failure(ReplyCode::refused, "it does not allow uploads " + code);
    if (status == 413) throw Failure(ReplyCode::too_large, "it takes no entry this large " + code);
    throw std::runtime_error((status == 507 ? "it is full " : "it answered with an error ") + code);
}

void WebServer::perform(std::vector<HttpRequest> requests,
                        const std::function<void(Operation&, Response&)>& answered) {
    CURLM* connections = connections_.get();
    std::list<Transfer> transfers;
    for (auto next = requests.begin(); next != requests.end() || !transfers.empty();) {
        for (; next != requests.end() && transfers.size() < max_connections; ++next) {
            add_headers(*next);
            transfers.emplace_back(connections, options_, *next);
        }
        curl_multi_setopt(connections, CURLMOPT_MAXCONNECTS,
                          next == requests.end() ? idle_connections : long{max_connections});
        for (Transfer& transfer : transfers) transfer.start_if_due();
        int count = 0;
        curl_multi_poll(connections, nullptr, 0, 20, nullptr);
        curl_multi_perform(connections, &count);
        while (const CURLMsg* message = curl_multi_info_read(connections, &count)) {
            const auto done = std::ranges::find(transfers, message->easy_handle, &Transfer::handle);
            try {
                if (!done->finish(message->data.result)) continue;
                answered(done->operation, done->response);
            } catch (const std::exception& problem) {
                done->operation.fail(problem);
            }
            transfers.erase(done);
        }
    }
}

void WebServer::conclude(Operation& operation, const Response& response) const {
    if (response.ok())
        return operation.verb == Verb::get ? operation.found(response.body)
                                           : operation.end(ReplyCode::done);
    // S3 answers 409 while another conditional write of the name is under way.
    const bool taken = response.status == 412 || response.status == 409;
    if (operation.verb == Verb::create ? taken : operation.verb != Verb::put && is_absent(response))
        return operation.end(ReplyCode::nothing);
    fail(response);
}

void WebServer::carry_out(std::span<Operation> operations) {
    std::vector<HttpRequest> requests;
    for (Operation& operation : operations) {
        if (operation.verb == Verb::list) {
            list(operation);
            continue;
        }
        requests.push_back({&operation, base_url_ + operation.name});
        if (operation.verb == Verb::create) requests.back().headers = {"If-None-Match: *"};
    }
    perform(std::move(requests), std::bind_front(&WebServer::conclude, this));
}

}  // namespace clcache::courier
