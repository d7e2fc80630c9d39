#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace quadriga {

struct HttpResponse {
  int status = 0;                              // 0 if the exchange failed
  std::map<std::string, std::string> headers;  // by lower-case name
  std::string redirect;                        // absolute; empty unless this is a redirect
  std::string failure;                         // why the exchange failed
  bool untrusted = false;                      // it failed over certificates

  bool ok() const { return status / 100 == 2; }
  // Empty if absent.
  std::string header(const std::string& name) const;
  // Empty unless the header is a whole number.
  std::optional<int64_t> count(const std::string& name) const;
};

struct HttpRequest {
  std::string url;
  std::string bearer_token;
  std::chrono::seconds timeout{};  // for silence, not for the whole exchange
  int64_t first_byte = 0;
  // Takes the body of a 2xx response part by part, and may throw. Without it the method is HEAD.
  std::function<void(const HttpResponse&, std::string_view)> on_body;
};

// One exchange at a time, over connections that stay open. Redirects are left to the caller, who
// decides where a token may go.
class HttpClient {
 public:
  // Empty arguments keep the system's certificates.
  HttpClient(const std::string& ca_file, const std::string& ca_folder);

  HttpResponse send(const HttpRequest& request);

 private:
  std::unique_ptr<void, void (*)(void*)> curl_;
};

// "https://host", with the port unless it is the usual one. Empty unless `url` is http or https.
std::string url_origin(const std::string& url);

// Percent-encodes all but unreserved characters and those in `keep`.
std::string url_escape(std::string_view text, std::string_view keep = "");

}  // namespace quadriga
