#include "quadriga/hub/client.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/hub/download.h"
#include "quadriga/hub/model_files.h"

namespace quadriga {
namespace {

constexpr int kMostRedirects = 10;

std::string outcome(const HttpResponse& response) {
  return response.status == 0 ? response.failure : cat("HTTP status ", response.status);
}

bool may_pass(const HttpResponse& response) {
  if (response.status == 0) return !response.untrusted;
  return response.status == 408 || response.status == 429 || response.status >= 500;
}

// After the given number of failures in a row: waits and returns true, if a retry is worth it.
bool wait_to_retry(const HttpResponse& response, const std::string& name, int failures) {
  constexpr int kMostFailures = 5;
  constexpr int64_t kLongestWait = 60;
  if (!may_pass(response) || failures >= kMostFailures) return false;
  const int64_t asked = std::min(response.count("retry-after").value_or(0), kLongestWait);
  const double seconds = std::max(0.25 * (1 << failures), static_cast<double>(asked));
  log::warning(cat(name, ": ", outcome(response), "; trying again in ", seconds, " s"));
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  return true;
}

// W/"abc" and "abc" both give abc.
std::string bare_etag(std::string etag) {
  if (etag.starts_with("W/")) etag.erase(0, 2);
  std::erase(etag, '"');
  return etag;
}

}  // namespace

HubClient::HubClient(HubSettings settings, std::string model)
    : settings_(std::move(settings)),
      model_(std::move(model)),
      origin_(url_origin(settings_.endpoint)),
      http_(settings_.ca_file, settings_.ca_folder) {
  if (origin_.empty()) {
    throw UserError("HF_ENDPOINT: expected an address that starts with https:// or http://",
                    "Correct the variable, or unset it.");
  }
}

HubFile HubClient::find_config(const std::string& revision, bool patient) {
  const HttpResponse response = head(revision, kConfigFile, patient);
  const std::string code = response.header("x-error-code");
  if (code == "EntryNotFound") {
    throw HubError(cat(model_, ": found no ", kConfigFile, " on ", origin_),
                   "Name a model in the format of transformers.");
  }
  // A mirror does not say what it is that it lacks.
  if (code == "RevisionNotFound" ||
      (response.status == 404 && code.empty() && revision != "main")) {
    throw HubError(cat(model_, ": found no revision ", quote(revision), " on ", origin_),
                   "Give --model_revision a branch, tag or commit of this model.");
  }
  return describe(response, revision, kConfigFile);
}

std::optional<HubFile> HubClient::find(const std::string& commit, const std::string& name) {
  const HttpResponse response = head(commit, name, /*patient=*/true);
  const std::string code = response.header("x-error-code");
  if (response.status == 404 && (code.empty() || code == "EntryNotFound")) return std::nullopt;
  return describe(response, commit, name);
}

void HubClient::download(const HubFile& file, const File& partial) {
  Download download(model_, file, partial);
  for (int failures = 1;; ++failures) {
    const int64_t start = download.restart();
    if (start == file.size) return;
    // Each attempt starts at the hub, since the address that it redirects to expires.
    const HttpResponse response =
        follow({.url = url(file.commit, file.name),
                .timeout = settings_.download_timeout,
                .first_byte = start,
                .on_body = [&](const HttpResponse& head, std::string_view bytes) {
                  if (!download.take(head, bytes)) {
                    throw bad_answer(file.name, "other bytes than it had announced");
                  }
                }});
    if (response.ok() && download.is_whole()) return;
    if (file.size && partial.size() > start) failures = 1;
    const HttpResponse failed =
        response.ok() ? HttpResponse{.failure = "The file ended early"} : response;
    if (!wait_to_retry(failed, file.name, failures)) throw refusal(failed, file.name);
  }
}

std::string HubClient::url(const std::string& revision, const std::string& name) const {
  return cat(settings_.endpoint, "/", model_, "/resolve/", url_escape(revision), "/",
             url_escape(name, "/"));
}

// A HEAD request stops at a redirect to storage: that redirect describes the file.
HttpResponse HubClient::follow(HttpRequest request) {
  std::string commit;
  for (int hop = 0; hop <= kMostRedirects; ++hop) {
    const std::string origin = url_origin(request.url);
    if (origin.empty()) throw bad_answer("a file", "a redirect that is not to a web address");
    request.bearer_token = origin == origin_ ? settings_.token : "";
    HttpResponse response = http_.send(request);
    commit = response.headers.try_emplace("x-repo-commit", commit).first->second;
    const bool described = !request.on_body && response.headers.contains("x-linked-etag");
    if (response.redirect.empty() || described) return response;
    request.url = response.redirect;
  }
  throw bad_answer("a file", "redirects without end");
}

HttpResponse HubClient::head(const std::string& revision, const std::string& name, bool patient) {
  for (int failures = 1;; ++failures) {
    HttpResponse response =
        follow({.url = url(revision, name), .timeout = settings_.lookup_timeout});
    if (!patient || !wait_to_retry(response, name, failures)) return response;
  }
}

HubFile HubClient::describe(const HttpResponse& response, const std::string& revision,
                            const std::string& name) const {
  if (!response.ok() && response.redirect.empty()) throw refusal(response, name);
  const bool linked = response.headers.contains("x-linked-etag");
  HubFile file{.name = name,
               .commit = response.header("x-repo-commit"),
               .etag = bare_etag(response.header(linked ? "x-linked-etag" : "etag")),
               .size = response.count("x-linked-size")};
  if (!file.size && response.ok()) file.size = response.count("content-length");
  if (!is_commit(file.commit) || (is_commit(revision) && file.commit != revision)) {
    throw bad_answer(name, cat("the commit ", quote(file.commit), " for revision ", revision));
  }
  if (!is_inner_path(file.etag) || file.etag.contains('/')) {
    throw bad_answer(name, cat("the ETag ", quote(file.etag)));
  }
  return file;
}

HubError HubClient::refusal(const HttpResponse& response, const std::string& name) const {
  const char* token_remedy = settings_.token.empty()
                                 ? "set HF_TOKEN or run `hf auth login`."
                                 : "check that your token is valid and may read it.";
  if (response.header("x-error-code") == "GatedRepo") {
    return {cat(model_, ": the model is gated"),
            cat("Ask for access at ", origin_, "/", model_, ", and ", token_remedy)};
  }
  // The hub gives one answer for a model that is private and one that does not exist.
  const bool hidden = response.status == 401 || response.status == 403 || response.status == 404;
  if (hidden && name == kConfigFile) {
    return {cat(model_, ": found no such folder here, and no such model on ", origin_, " (",
                outcome(response), ")"),
            cat("Check the spelling. If the model is private, ", token_remedy)};
  }
  const std::string cause =
      cat(model_, ": cannot fetch ", name, " from ", origin_, ": ", outcome(response));
  if (hidden) return {cause, cat("If the model is restricted, ", token_remedy)};
  if (response.untrusted) return {cause, "Set SSL_CERT_FILE to your network's CA certificates."};
  return {cause, "Check the connection and run again, or name a folder that holds the model."};
}

HubError HubClient::bad_answer(const std::string& name, const std::string& fault) const {
  return {cat(model_, ": asked for ", name, ", ", origin_, " gave ", fault),
          "Check that HF_ENDPOINT, if set, names a hub, and that no proxy alters its answers."};
}

}  // namespace quadriga
