#include "quadriga/base/python.h"

#include "quadriga/base/error.h"

namespace quadriga {

Json checked_reply(Json reply) {
  if (reply.contains("failure")) throw std::runtime_error(reply["failure"].get<std::string>());
  if (reply.contains("cause")) throw UserError(reply["cause"], reply.at("remedy"));
  return reply;
}

}  // namespace quadriga
