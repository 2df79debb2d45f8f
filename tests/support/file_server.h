#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "core/host_file.h"
#include "core/text.h"

namespace imagebake {

/// Serves a directory on loopback while it lives, also as a proxy for any host. It can misbehave.
class FileServer {
public:
    struct Reply {
        int status = 200;
        std::string body{};
        std::map<std::string, std::string> headers{};
        bool is_cut_short = false;
    };
    struct Request {
        std::string host;
        std::string path;
        std::string authorization;
    };
    struct Tls {
        fs::path certificate;
        fs::path key;
        fs::path clients{};  // the certificate that a client must show, if any
    };
    /// May answer in the place of a file. It is called for one request at a time.
    using Fault = std::function<std::optional<Reply>(const std::string& path)>;

    explicit FileServer(const fs::path& directory, const std::optional<Tls>& tls = std::nullopt);
    FileServer(const FileServer&) = delete;
    FileServer& operator=(const FileServer&) = delete;
    ~FileServer();

    [[nodiscard]] std::string url() const;
    void misbehave(Fault fault);
    /// Gives this reply for each path that holds `part`.
    void answer(const std::string& part, const Reply& reply);
    /// Those since the last call.
    std::vector<Request> take_requests();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace imagebake
