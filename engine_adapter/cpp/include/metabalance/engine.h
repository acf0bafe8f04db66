// Connects a C++17 game to metabalance. Nothing here throws, starts a thread or ends the process.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace metabalance {

// A number that designers may change.
struct Parameter {
  std::string name;
  double value = 0;
  double min = 0;
  double max = 0;
  std::optional<double> step = {};      // Absent: continuous.
  std::vector<std::string> items = {};  // The items that it affects. Empty: it may affect any.
};

// What a game says about itself. All text is UTF-8.
struct Manifest {
  std::string game;
  std::string build;
  std::vector<std::string> items;
  int team_size = 1;
  std::vector<Parameter> parameters = {};
};

namespace internal {
struct ParameterIndex;
class Session;
}  // namespace internal

class Battle {
 public:
  std::int32_t id = 0;
  std::int32_t seed = 0;                          // The source of all the battle's randomness.
  std::array<std::vector<std::string>, 2> teams;  // Each side's items.
  std::vector<double> values;                     // Every parameter for this battle, in the manifest's order.

  // One of `values`, by name. A name that the manifest lacks gives 0 and makes the next Report end the
  // connection with an error, so that a misspelling cannot pass for a result.
  double Value(const std::string& name) const;

 private:
  friend class internal::Session;
  std::shared_ptr<internal::ParameterIndex> index_;
};

struct Result {
  std::array<double, 2> payoffs = {};  // One for each side, from -1 (a loss) to 1 (a win).
  std::optional<int> turns = {};
  std::optional<double> margin = {};  // How clearly the first side won, in the game's own unit.

  // A win for side 0 or side 1.
  static Result Win(int side) { return {{side == 0 ? 1.0 : -1.0, side == 0 ? -1.0 : 1.0}}; }
  static Result Draw() { return {}; }
};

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
  explicit Engine(std::unique_ptr<internal::Session> session);
  std::unique_ptr<internal::Session> session_;
};

}  // namespace metabalance
