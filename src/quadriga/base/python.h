#pragma once

#include <functional>

#include "quadriga/base/json.h"

namespace quadriga {

// Gives a request to the package quadriga._helper, and returns its reply. That package reads data
// sets and Parquet and renders chat templates, and lists the requests. Any thread may call.
using Python = std::function<Json(const Json& request)>;

// The reply itself, unless it reports a failure. A refusal of the user's input is a UserError.
Json checked_reply(Json reply);

}  // namespace quadriga
