// fetch_probe REQUEST: calls fetch_model with the arguments in a JSON object, and prints the
// folder.
#include <iostream>

#include "quadriga/base/error.h"
#include "quadriga/base/json.h"
#include "quadriga/hub/repository.h"

int main(int argc, char** argv) try {
  using namespace quadriga;
  if (argc != 2) throw std::invalid_argument("usage: fetch_probe REQUEST");
  const Json request = Json::parse(argv[1]);
  const HubOptions options{.cache_dir = request.value("cache_dir", ""),
                           .model_revision = request.value("revision", "main"),
                           .token = request.value("token", "")};
  const fs::path folder = fetch_model(request.at("model"), options, request.at("optional"),
                                      request.value("weights", true));
  std::cout << folder.string();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << "\n";
  return dynamic_cast<const quadriga::UserError*>(&error) != nullptr ? 2 : 1;
}
