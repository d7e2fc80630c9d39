#include "quadriga/hub/settings.h"

#include <pwd.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <initializer_list>

#include "quadriga/base/environment.h"
#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

using Names = std::initializer_list<const char*>;

// The first of the variables that is set and not empty.
std::string first_set(Names names, const std::string& fallback = "") {
  for (const char* name : names) {
    if (std::string value = variable(name); !value.empty()) return value;
  }
  return fallback;
}

bool is_on(Names names) {
  const std::string value = first_set(names);
  return std::ranges::any_of(Names{"1", "on", "yes", "true"},
                             [&](const char* on) { return ::strcasecmp(value.c_str(), on) == 0; });
}

std::chrono::seconds timeout(const char* name) {
  constexpr double kLongest = 24 * 3600;  // libcurl refuses the values that people give for "never"
  const std::string text = first_set({name}, "10");
  char* end = nullptr;
  const double seconds = std::strtod(text.c_str(), &end);
  if (*end != '\0' || !(seconds >= 1)) {
    throw UserError(cat(name, ": expected a number of seconds, 1 or more, found ", quote(text)),
                    "Correct the variable, or unset it.");
  }
  return std::chrono::seconds(static_cast<int64_t>(std::min(seconds, kLongest)));
}

fs::path expand_home(const std::string& path) {
  if (path != "~" && !path.starts_with("~/")) return path;
  const passwd* user = ::getpwuid(::getuid());
  return first_set({"HOME"}, user != nullptr ? user->pw_dir : "~") + path.substr(1);
}

std::string find_token(const HubOptions& options, const fs::path& home) {
  if (!options.token.empty()) return options.token;
  if (is_on({"HF_HUB_DISABLE_IMPLICIT_TOKEN"})) return "";
  if (std::string token = first_set({"HF_TOKEN"}); !token.empty()) return token;
  const fs::path file = expand_home(first_set({"HF_TOKEN_PATH"}, home / "token"));
  // In a shared home the file may be another user's, and public models need no token.
  return ::access(file.c_str(), R_OK) == 0 ? read_file(file) : "";
}

}  // namespace

HubSettings HubSettings::resolve(const HubOptions& options) {
  const fs::path home = expand_home(
      first_set({"HF_HOME"}, first_set({"XDG_CACHE_HOME"}, "~/.cache") + "/huggingface"));
  HubSettings settings{
      .cache = expand_home(options.cache_dir.empty()
                               ? first_set({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, home / "hub")
                               : options.cache_dir),
      .endpoint = first_set({"HF_ENDPOINT"}, "https://huggingface.co"),
      .token = find_token(options, home),
      .offline = is_on({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}),
      .lookup_timeout = timeout("HF_HUB_ETAG_TIMEOUT"),
      .download_timeout = timeout("HF_HUB_DOWNLOAD_TIMEOUT"),
      .ca_file = first_set({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}),
      .ca_folder = first_set({"SSL_CERT_DIR"})};
  while (settings.endpoint.ends_with('/')) settings.endpoint.pop_back();
  // A token has no white space, and a line break would end the header that carries it.
  std::erase_if(settings.token, [](unsigned char c) { return c <= ' '; });
  return settings;
}

}  // namespace quadriga
