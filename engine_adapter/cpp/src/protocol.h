// The line protocol's JSON.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "metabalance/engine.h"

namespace metabalance::internal {

// A battle as the host asks for it.
struct Request {
  std::int32_t id = 0;
  std::int32_t seed = 0;
  std::array<std::vector<std::string>, 2> teams;
  std::vector<std::pair<std::string, double>> overrides;
};

struct Answer {
  std::int32_t id;
  Result result;
};

// Nothing if the line is malformed. A message of another kind holds no requests.
std::optional<std::deque<Request>> DecodeRequests(std::string_view line);

// Nothing if its text is not UTF-8.
std::optional<std::string> EncodeManifest(const Manifest& manifest);

std::string EncodeAnswers(const std::vector<Answer>& answers);

}  // namespace metabalance::internal
