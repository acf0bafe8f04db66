// What a game says about itself. All text is UTF-8.
#pragma once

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

// One observed number, and the range that it stays in.
struct Feature {
  std::string name;
  std::optional<double> min = {};
  std::optional<double> max = {};
};

// Things of one kind, such as enemies, each observed as a row of features.
struct Table {
  std::string name;
  int max_rows = 0;
  std::vector<Feature> features;
};

// One part of an action: a row of `table`.
struct Choice {
  std::string name;
  std::string table;
  std::string after = {};  // An earlier choice, whose pick decides which rows this one allows.
};

// Something that happens in a battle, and its default worth as a reward.
struct Signal {
  std::string name;
  double weight = 0;
};

// What an agent sees and does.
struct Decisions {
  std::vector<Feature> globals;
  std::vector<Table> tables;
  std::vector<Choice> choices;
  std::vector<Signal> signals;
  // How many fights may exist at once. If they share no state, 64 or more trains much faster.
  int concurrent_battles = 1;
};

struct Manifest {
  std::string game;
  std::string build;
  std::vector<std::string> items = {};
  int team_size = 0;
  std::vector<Parameter> parameters = {};
  std::vector<std::string> stages = {};  // Fights against the game's own enemies.
  std::vector<std::string> pilots = {};  // The game's own AIs, its default first.
  std::optional<Decisions> decisions = {};
};

}  // namespace metabalance
