#include "support/file_server.h"

#include <httplib.h>

#include <mutex>
#include <thread>
#include <utility>

namespace imagebake {

struct FileServer::State {
    fs::path directory;
    std::unique_ptr<httplib::Server> server;
    std::string url;
    std::thread thread;
    std::mutex mutex;
    Fault fault;
    std::vector<Request> requests;

    Reply reply_to(const httplib::Request& request) {
        // A proxy is asked for a whole URL.
        const auto path = request.path.substr(request.path.starts_with("http://") ? request.path.find('/', 7) : 0);
        const std::scoped_lock lock(mutex);
        requests.push_back({.host = request.get_header_value("Host"),
                            .path = path,
                            .authorization = request.get_header_value("Authorization")});
        if (const auto instead = fault ? fault(path) : std::nullopt) return *instead;
        const auto content = read_file(directory / path.substr(1));
        return content ? Reply{.body = *content} : Reply{.status = 404};
    }

    void serve(const httplib::Request& request, httplib::Response& response) {
        const auto* const type = "application/octet-stream";
        const auto reply = reply_to(request);
        response.status = reply.status;
        for (const auto& [name, value] : reply.headers) response.set_header(name, value);
        if (!reply.is_cut_short) {
            response.set_content(reply.body, type);
            return;
        }
        const auto give_up = [](std::size_t /*offset*/, std::size_t /*length*/, httplib::DataSink& /*sink*/) {
            return false;
        };
        response.set_content_provider(1000, type, give_up);
    }
};

FileServer::FileServer(const fs::path& directory, const std::optional<Tls>& tls) : state_(std::make_unique<State>()) {
    state_->directory = directory;
    auto& server = state_->server;
    if (tls) {
        server = std::make_unique<httplib::SSLServer>(tls->certificate.c_str(), tls->key.c_str(),
                                                      tls->clients.empty() ? nullptr : tls->clients.c_str());
    } else {
        server = std::make_unique<httplib::Server>();
    }
    server->set_tcp_nodelay(true);
    server->Get(".*", [this](const httplib::Request& request, httplib::Response& response) {
        state_->serve(request, response);
    });
    const int port = server->bind_to_any_port("127.0.0.1");
    if (port < 0) throw std::runtime_error("cannot listen on loopback");
    state_->url = std::string(tls ? "https" : "http") + "://127.0.0.1:" + std::to_string(port);
    state_->thread = std::thread([this] { state_->server->listen_after_bind(); });
    while (!server->is_running()) std::this_thread::yield();  // until then it could not be stopped
}

FileServer::~FileServer() {
    state_->server->stop();
    state_->thread.join();
}

std::string FileServer::url() const { return state_->url; }

void FileServer::misbehave(Fault fault) {
    const std::scoped_lock lock(state_->mutex);
    state_->fault = std::move(fault);
}

void FileServer::answer(const std::string& part, const Reply& reply) {
    misbehave([part, reply](const std::string& path) { return has(path, part) ? std::optional(reply) : std::nullopt; });
}

std::vector<FileServer::Request> FileServer::take_requests() {
    const std::scoped_lock lock(state_->mutex);
    return std::exchange(state_->requests, {});
}

}  // namespace imagebake
