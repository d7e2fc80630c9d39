#include "quadriga/hub/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <exception>
#include <stdexcept>

#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

// However long a server may take to answer, one that cannot be reached is given up on.
constexpr std::chrono::seconds kLongestConnect{30};

struct Exchange {
  CURL* curl;
  const HttpRequest* request;
  HttpResponse response;
  std::exception_ptr thrown;  // an exception may not pass through libcurl
};

int status_of(CURL* curl) {
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}

size_t take_header(char* bytes, size_t /*one*/, size_t count, void* context) {
  auto& headers = static_cast<Exchange*>(context)->response.headers;
  std::string_view line(bytes, count);
  line = line.substr(0, line.find_last_not_of(" \t\r\n") + 1);
  if (line.starts_with("HTTP/")) {
    headers.clear();  // any so far were a proxy's, or an interim response's
  } else if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
    const size_t value = std::min(line.find_first_not_of(" \t", colon + 1), line.size());
    headers[lower_case(line.substr(0, colon))] = line.substr(value);
  }
  return count;
}

size_t take_body(char* bytes, size_t /*one*/, size_t count, void* context) {
  auto& [curl, request, response, thrown] = *static_cast<Exchange*>(context);
  response.status = status_of(curl);
  try {
    if (response.ok()) request->on_body(response, {bytes, count});
    return count;
  } catch (...) {
    thrown = std::current_exception();
    return 0;
  }
}

CURL* new_handle() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURL* curl = started == CURLE_OK ? curl_easy_init() : nullptr;
  if (curl == nullptr) throw std::runtime_error("cannot start libcurl");
  return curl;
}

}  // namespace

std::string HttpResponse::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::optional<int64_t> HttpResponse::count(const std::string& name) const {
  const std::string text = header(name);
  int64_t value = -1;
  const char* end = text.data() + text.size();
  const bool whole = std::from_chars(text.data(), end, value).ptr == end && value >= 0;
  return whole ? std::optional(value) : std::nullopt;
}

HttpClient::HttpClient(const std::string& ca_file, const std::string& ca_folder)
    : curl_(new_handle(), curl_easy_cleanup) {
  CURL* curl = curl_.get();
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "quadriga");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, long{CURL_MAX_READ_SIZE});
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
  if (!ca_file.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file.c_str());
  if (!ca_folder.empty()) curl_easy_setopt(curl, CURLOPT_CAPATH, ca_folder.c_str());
}

HttpResponse HttpClient::send(const HttpRequest& request) {
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      curl_slist_append(nullptr, "Accept-Encoding: identity"), curl_slist_free_all);
  if (!request.bearer_token.empty()) {
    curl_slist_append(headers.get(), cat("Authorization: Bearer ", request.bearer_token).c_str());
  }
  if (request.first_byte > 0) {
    curl_slist_append(headers.get(), cat("Range: bytes=", request.first_byte, "-").c_str());
  }
  CURL* curl = curl_.get();
  Exchange exchange{curl, &request};
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, request.on_body ? CURLOPT_HTTPGET : CURLOPT_NOBODY, 1L);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT,
                   long{std::min(request.timeout, kLongestConnect).count()});
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, long{request.timeout.count()});
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &exchange);

  const CURLcode code = curl_easy_perform(curl);
  if (exchange.thrown) std::rethrow_exception(exchange.thrown);
  if (code != CURLE_OK) {
    return {
        .failure = curl_easy_strerror(code),
        .untrusted = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE};
  }
  exchange.response.status = status_of(curl);
  const char* redirect = nullptr;
  curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &redirect);
  if (redirect != nullptr) exchange.response.redirect = redirect;
  return std::move(exchange.response);
}

std::string url_origin(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return "";
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, CURLU_NO_DEFAULT_PORT);
    const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
    return lower_case(text != nullptr ? text : "");
  };
  const std::string scheme = part(CURLUPART_SCHEME);
  const std::string port = part(CURLUPART_PORT);
  if (scheme != "http" && scheme != "https") return "";
  return cat(scheme, "://", part(CURLUPART_HOST), port.empty() ? "" : ":", port);
}

std::string url_escape(std::string_view text, std::string_view keep) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  const std::string kept = cat("-._~", keep);
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte < 128 && std::isalnum(byte) != 0) || kept.contains(c)) {
      escaped += c;
    } else {
      escaped += {'%', kDigits[byte / 16], kDigits[byte % 16]};
    }
  }
  return escaped;
}

}  // namespace quadriga
