#pragma once

#include <optional>
#include <string>

#include "quadriga/base/error.h"
#include "quadriga/hub/cache.h"
#include "quadriga/hub/http.h"
#include "quadriga/hub/settings.h"

namespace quadriga {

// The hub did not give what was asked for.
class HubError : public UserError {
 public:
  HubError(const std::string& cause, const std::string& remedy) : UserError(cause, remedy) {}

  std::string cause() const {
    const std::string_view message = what();
    return std::string(message.substr(0, message.find('\n')));
  }
};

// Asks the hub for the files of one model. Failures that may pass are retried; the rest are
// HubErrors.
class HubClient {
 public:
  HubClient(HubSettings settings, std::string model);

  // config.json at a revision, which tells the commit. Only a `patient` call retries.
  HubFile find_config(const std::string& revision, bool patient);

  // Empty if the commit has no such file.
  std::optional<HubFile> find(const std::string& commit, const std::string& name);

  // Completes `partial`, which holds the start of the file or nothing.
  void download(const HubFile& file, const File& partial);

 private:
  std::string url(const std::string& revision, const std::string& name) const;
  HttpResponse follow(HttpRequest request);
  HttpResponse head(const std::string& revision, const std::string& name, bool patient);
  HubFile describe(const HttpResponse& response, const std::string& revision,
                   const std::string& name) const;
  HubError refusal(const HttpResponse& response, const std::string& name) const;
  HubError bad_answer(const std::string& name, const std::string& fault) const;

  HubSettings settings_;
  std::string model_;
  std::string origin_;  // the only place that is sent the token
  HttpClient http_;
};

}  // namespace quadriga
