// Connects a C++17 game to metabalance. Nothing here throws, starts a thread or ends the process.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "metabalance/battle.h"
#include "metabalance/manifest.h"

namespace metabalance {

using BeginFight = std::function<std::unique_ptr<Fight>(const Battle&)>;

// One connection to a metabalance host. Use it from one thread at a time.
class Engine {
 public:
  // For a game that the host started. From then on, what the game prints goes to standard error.
  static Engine OverStandardStreams(const Manifest& manifest);
  // For a game that is running already, as in an editor: dials the host on a loopback port.
  static Engine Attach(const Manifest& manifest, std::uint16_t port);

  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  ~Engine();

  // Blocks, playing battles on this thread until the connection ends. False if it ended in an error.
  bool Run(const std::function<Result(const Battle&)>& play);
  // The same for a game of fights, as one with decisions must be.
  bool Run(const BeginFight& begin);

  // Takes each fight as far as it can go without waiting, so a game loop can call it every frame.
  void Update(const BeginFight& begin);

  // For a game without decisions:
  // Blocks until there is a battle to play. Nothing: the connection has ended.
  std::optional<Battle> Wait();
  // Never waits for a battle, so a game loop can call it every frame. Nothing: none has arrived.
  std::optional<Battle> Poll();
  // Answers a battle from Wait or Poll. Several may be under way, and may be answered in any order.
  void Report(const Battle& battle, const Result& result);

  bool connected() const;
  // Why the connection failed. Empty while it lasts, and when the host simply hung up.
  const std::string& error() const;

 private:
  Engine(std::unique_ptr<internal::Session> session, const Manifest& manifest);
  std::unique_ptr<internal::Session> session_;
  std::unique_ptr<internal::Fights> fights_;
};

}  // namespace metabalance
