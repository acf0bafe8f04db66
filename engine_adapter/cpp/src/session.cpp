#include "session.h"

#include <utility>

namespace metabalance::internal {
namespace {

constexpr std::chrono::milliseconds kSendInterval{2};  // Faster answers share a line.
constexpr std::size_t kQuotedBytes = 200;

}  // namespace

Session::Session(std::unique_ptr<Channel> channel, const Manifest& manifest, std::string why_no_channel)
    : channel_(std::move(channel)), default_pilot_(manifest.pilots.empty() ? "" : manifest.pilots.front()) {
  for (const Parameter& parameter : manifest.parameters) {
    index_->positions.emplace(parameter.name, defaults_.size());
    defaults_.push_back(parameter.value);
  }
  if (!channel_) {
    Fail(std::move(why_no_channel));
  } else if (const auto line = EncodeManifest(manifest)) {
    Send('\n' + *line);  // The game may have left a line of log text unfinished.
  } else {
    Fail("the manifest has a name that is not UTF-8");
  }
}

std::optional<Request> Session::Next(bool wait) {
  while (connected() && requests_.empty()) {
    if (!lines_.empty()) {
      StartLine();
    } else if (wait || channel_->Ready()) {
      Receive();
    } else {
      return std::nullopt;
    }
  }
  if (!connected()) return std::nullopt;

  Request request = std::move(requests_.front());
  requests_.pop_front();
  return request;
}

std::optional<Battle> Session::NextBattle(bool wait) {
  std::optional<Request> request = Next(wait);
  if (!request) return std::nullopt;
  if (request->kind != Request::kPlay) {
    Fail("the manifest has decisions, so the game must give Run or Update a Fight");
    return std::nullopt;
  }
  if (requests_.empty()) Flush();  // No later Report may come to carry them.
  return ToBattle(std::move(*request));
}

Battle Session::ToBattle(Request request) const {
  Battle battle;
  battle.id = request.id;
  battle.seed = request.seed;
  battle.teams = std::move(request.teams);
  battle.stage = std::move(request.stage);
  battle.pilot = request.pilot.empty() ? default_pilot_ : request.pilot;
  battle.values = defaults_;
  battle.index_ = index_;
  for (const auto& [name, value] : request.overrides) {
    const auto found = index_->positions.find(name);
    if (found != index_->positions.end()) battle.values[found->second] = value;
  }
  return battle;
}

void Session::Report(std::int32_t id, const Result& result) {
  if (FailOnUnknownParameter()) return;
  answers_.push_back({id, result});
  FlushIfDue();
}

void Session::Report(Step step) {
  if (FailOnUnknownParameter()) return;
  steps_.push_back(std::move(step));
  FlushIfDue();
}

bool Session::FailOnUnknownParameter() {
  const std::lock_guard lock(index_->mutex);
  const std::optional<std::string>& name = index_->unknown_name;
  if (name) Fail("the game asked for the parameter '" + *name + "', which is not in its manifest");
  return name.has_value();
}

void Session::FlushIfDue() {
  // The host blames a crash on the oldest line that is still unanswered.
  if (requests_.empty() || Clock::now() - last_sent_ >= kSendInterval) Flush();
}

void Session::Flush() {
  if (!answers_.empty()) Send(EncodeAnswers(answers_));
  if (!steps_.empty()) Send(EncodeSteps(steps_));
  answers_.clear();
  steps_.clear();
}

void Session::Receive() {
  const std::size_t count = channel_->Read(buffer_.data(), buffer_.size());
  if (count == 0) return channel_.reset();
  std::string_view bytes(buffer_.data(), count);
  for (std::size_t end; (end = bytes.find('\n')) != bytes.npos; bytes.remove_prefix(end + 1)) {
    lines_.push_back(std::exchange(partial_line_, {}).append(bytes.substr(0, end)));
  }
  partial_line_.append(bytes);
}

void Session::StartLine() {
  if (auto requests = DecodeRequests(lines_.front())) {
    requests_ = std::move(*requests);
  } else {
    Fail("the host sent a malformed line: " + lines_.front().substr(0, kQuotedBytes));
  }
  lines_.pop_front();
}

void Session::Send(std::string_view bytes) {
  while (connected() && !bytes.empty()) {
    const std::size_t count = channel_->Write(bytes);
    if (count == 0) channel_.reset();
    bytes.remove_prefix(count);
  }
  last_sent_ = Clock::now();
}

void Session::Fail(std::string error) {
  if (error_.empty()) error_ = std::move(error);
  Flush();
  channel_.reset();
}

}  // namespace metabalance::internal
