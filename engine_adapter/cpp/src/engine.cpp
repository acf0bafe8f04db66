#include "metabalance/engine.h"

#include <chrono>
#include <deque>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "channel.h"
#include "protocol.h"

namespace metabalance {
namespace internal {

// Shared by a connection's battles, which the game may play on other threads.
struct ParameterIndex {
  std::unordered_map<std::string, std::size_t> positions;
  std::mutex mutex;
  std::optional<std::string> unknown_name;
};

class Session {
 public:
  Session(std::unique_ptr<Channel> channel, const Manifest& manifest, std::string why_no_channel)
      : channel_(std::move(channel)) {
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

  ~Session() { SendAnswers(); }

  bool connected() const { return channel_ != nullptr; }
  const std::string& error() const { return error_; }

  std::optional<Battle> Next(bool wait) {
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
    if (requests_.empty()) SendAnswers();  // No later Report may come to carry them.
    return ToBattle(std::move(request));
  }

  void Report(const Battle& battle, const Result& result) {
    if (const auto name = UnknownName()) {
      Fail("the game asked for the parameter '" + *name + "', which is not in its manifest");
      return;
    }
    answers_.push_back({battle.id, result});
    // The host blames a crash on the oldest line that is still unanswered.
    if (requests_.empty() || Clock::now() - last_sent_ >= kSendInterval) SendAnswers();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kSendInterval{2};  // Faster results share a line.
  static constexpr std::size_t kQuotedBytes = 200;

  Battle ToBattle(Request request) const {
    Battle battle;
    battle.id = request.id;
    battle.seed = request.seed;
    battle.teams = std::move(request.teams);
    battle.values = defaults_;
    battle.index_ = index_;
    for (const auto& [name, value] : request.overrides) {
      const auto found = index_->positions.find(name);
      if (found != index_->positions.end()) battle.values[found->second] = value;
    }
    return battle;
  }

  std::optional<std::string> UnknownName() const {
    const std::lock_guard lock(index_->mutex);
    return index_->unknown_name;
  }

  void Receive() {
    const std::size_t count = channel_->Read(buffer_.data(), buffer_.size());
    if (count == 0) return channel_.reset();
    std::string_view bytes(buffer_.data(), count);
    for (std::size_t end; (end = bytes.find('\n')) != bytes.npos; bytes.remove_prefix(end + 1)) {
      lines_.push_back(std::exchange(partial_line_, {}).append(bytes.substr(0, end)));
    }
    partial_line_.append(bytes);
  }

  void StartLine() {
    if (auto requests = DecodeRequests(lines_.front())) {
      requests_ = std::move(*requests);
    } else {
      Fail("the host sent a malformed line: " + lines_.front().substr(0, kQuotedBytes));
    }
    lines_.pop_front();
  }

  void SendAnswers() {
    if (!answers_.empty()) Send(EncodeAnswers(answers_));
    answers_.clear();
  }

  void Send(std::string_view bytes) {
    while (connected() && !bytes.empty()) {
      const std::size_t count = channel_->Write(bytes);
      if (count == 0) channel_.reset();
      bytes.remove_prefix(count);
    }
    last_sent_ = Clock::now();
  }

  void Fail(std::string error) {
    if (error_.empty()) error_ = std::move(error);
    SendAnswers();
    channel_.reset();
  }

  std::unique_ptr<Channel> channel_;
  std::string error_;
  std::shared_ptr<ParameterIndex> index_ = std::make_shared<ParameterIndex>();
  std::vector<double> defaults_;
  std::array<char, 1 << 16> buffer_;
  std::string partial_line_;
  std::deque<std::string> lines_;
  std::deque<Request> requests_;  // What is left of the current line.
  std::vector<Answer> answers_;
  Clock::time_point last_sent_;
};

}  // namespace internal

double Battle::Value(const std::string& name) const {
  if (!index_) return 0;
  const auto found = index_->positions.find(name);
  if (found != index_->positions.end()) return values[found->second];
  const std::lock_guard lock(index_->mutex);
  index_->unknown_name = name;
  return 0;
}

Engine Engine::OverStandardStreams(const Manifest& manifest) {
  return Engine(std::make_unique<internal::Session>(internal::OpenStandardStreams(), manifest,
                                                    "standard input or output is not open"));
}

Engine Engine::Attach(const Manifest& manifest, std::uint16_t port) {
  return Engine(std::make_unique<internal::Session>(
      internal::OpenLoopback(port), manifest,
      "no metabalance host is listening on port " + std::to_string(port)));
}

Engine::Engine(std::unique_ptr<internal::Session> session) : session_(std::move(session)) {}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

bool Engine::Run(const std::function<Result(const Battle&)>& play) {
  while (const auto battle = Wait()) Report(*battle, play(*battle));
  return error().empty();
}

std::optional<Battle> Engine::Wait() { return session_->Next(/*wait=*/true); }
std::optional<Battle> Engine::Poll() { return session_->Next(/*wait=*/false); }
void Engine::Report(const Battle& battle, const Result& result) { session_->Report(battle, result); }
bool Engine::connected() const { return session_->connected(); }
const std::string& Engine::error() const { return session_->error(); }

}  // namespace metabalance
