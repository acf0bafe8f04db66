#include "metabalance/engine.h"

#include <utility>

#include "fights.h"
#include "session.h"

namespace metabalance {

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
                                                    "standard input or output is not open"),
                manifest);
}

Engine Engine::Attach(const Manifest& manifest, std::uint16_t port) {
  return Engine(
      std::make_unique<internal::Session>(internal::OpenLoopback(port), manifest,
                                          "no metabalance host is listening on port " + std::to_string(port)),
      manifest);
}

Engine::Engine(std::unique_ptr<internal::Session> session, const Manifest& manifest)
    : session_(std::move(session)),
      fights_(std::make_unique<internal::Fights>(*session_, manifest.decisions.value_or(Decisions()))) {}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

bool Engine::Run(const std::function<Result(const Battle&)>& play) {
  while (const auto battle = Wait()) Report(*battle, play(*battle));
  return error().empty();
}

bool Engine::Run(const BeginFight& begin) {
  while (connected()) fights_->Serve(begin, /*wait=*/true);
  return error().empty();
}

void Engine::Update(const BeginFight& begin) { fights_->Serve(begin, /*wait=*/false); }
std::optional<Battle> Engine::Wait() { return session_->NextBattle(/*wait=*/true); }
std::optional<Battle> Engine::Poll() { return session_->NextBattle(/*wait=*/false); }
void Engine::Report(const Battle& battle, const Result& result) { session_->Report(battle.id, result); }
bool Engine::connected() const { return session_->connected(); }
const std::string& Engine::error() const { return session_->error(); }

}  // namespace metabalance
