#include "protocol.h"

#include <nlohmann/json.hpp>

// With exceptions off, the JSON library aborts where it would throw. So every type is checked before it is
// read.
namespace metabalance::internal {
namespace {

using Json = nlohmann::json;

// Null if there is no such field, or no object.
const Json& Field(const Json& object, const char* name) {
  static const Json absent;
  const auto found = object.find(name);
  return found == object.end() ? absent : *found;
}

bool DecodeTeam(const Json& team, std::vector<std::string>& names) {
  const Json& items = Field(team, "items");
  if (!items.is_array()) return false;
  for (const Json& item : items) {
    if (!item.is_string()) return false;
    names.push_back(item.get<std::string>());
  }
  return true;
}

bool DecodeRequest(const Json& battle, Request& request) {
  const Json& id = Field(battle, "id");
  const Json& seed = Field(battle, "seed");
  const Json& teams = Field(battle, "teams");
  const Json& overrides = Field(battle, "parameters");
  if (!id.is_number_integer() || !seed.is_number_integer()) return false;
  if (!teams.is_array() || teams.size() != 2) return false;
  if (!overrides.is_null() && !overrides.is_object()) return false;

  request.id = id.get<std::int32_t>();
  request.seed = seed.get<std::int32_t>();
  request.overrides.reserve(overrides.size());
  for (auto entry = overrides.begin(); entry != overrides.end(); ++entry) {
    if (!entry->is_number()) return false;
    request.overrides.emplace_back(entry.key(), entry->get<double>());
  }
  return DecodeTeam(teams[0], request.teams[0]) && DecodeTeam(teams[1], request.teams[1]);
}

std::string Line(const char* kind, Json body) {
  Json message;
  message[kind] = std::move(body);
  return message.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

// Tells text that is not UTF-8, which the library can only drop or replace, by doing both.
bool IsUtf8(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) ==
         json.dump(-1, ' ', false, Json::error_handler_t::ignore);
}

}  // namespace

std::optional<std::deque<Request>> DecodeRequests(std::string_view line) {
  std::deque<Request> requests;
  if (line.find_first_not_of(" \t\r") == line.npos) return requests;
  const Json message = Json::parse(line.begin(), line.end(), nullptr, /*allow_exceptions=*/false);
  if (!message.is_object()) return std::nullopt;
  for (const Json& battle : Field(Field(message, "play"), "battles")) {
    if (!DecodeRequest(battle, requests.emplace_back())) return std::nullopt;
  }
  return requests;
}

std::optional<std::string> EncodeManifest(const Manifest& manifest) {
  Json parameters = Json::array();
  for (const Parameter& parameter : manifest.parameters) {
    Json& entry = parameters.emplace_back();
    entry["name"] = parameter.name;
    entry["value"] = parameter.value;
    entry["min"] = parameter.min;
    entry["max"] = parameter.max;
    entry["items"] = parameter.items;
    if (parameter.step) entry["step"] = *parameter.step;
  }
  Json body;
  body["game"] = manifest.game;
  body["build"] = manifest.build;
  body["items"] = manifest.items;
  body["teamSize"] = manifest.team_size;
  body["parameters"] = std::move(parameters);
  if (!IsUtf8(body)) return std::nullopt;
  return Line("manifest", std::move(body));
}

std::string EncodeAnswers(const std::vector<Answer>& answers) {
  Json body;
  Json& battles = body["battles"];
  for (const auto& [id, result] : answers) {
    Json& entry = battles.emplace_back();
    entry["id"] = id;
    entry["payoffs"] = result.payoffs;
    if (result.turns) entry["turns"] = *result.turns;
    if (result.margin) entry["margin"] = *result.margin;
  }
  return Line("results", std::move(body));
}

}  // namespace metabalance::internal
