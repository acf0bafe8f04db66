// A small, unbalanced game on the C++ SDK. Usage: arena [ATTACH_PORT]
#include <metabalance/engine.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <map>
#include <random>

namespace {

constexpr int kMaxRounds = 50;

struct Fighter {
  double health;
  double attack;
  double accuracy;
};
using Side = std::vector<Fighter>;

const std::map<std::string, Fighter> kRoster = {
    {"knight", {130, 22, 0.85}}, {"archer", {90, 24, 0.9}},  {"mage", {80, 34, 0.75}},
    {"rogue", {85, 21, 0.95}},   {"cleric", {110, 16, 0.9}}, {"ogre", {160, 27, 0.6}},
};

metabalance::Manifest Describe() {
  metabalance::Manifest manifest{"arena", "cpp", /*items=*/{}, /*team_size=*/2};
  for (const auto& [name, fighter] : kRoster) {
    manifest.items.push_back(name);
    // Name, value, min, max, step, and the items that it affects.
    manifest.parameters.push_back({name + ".health", fighter.health, 50, 200, 1, {name}});
    manifest.parameters.push_back({name + ".attack", fighter.attack, 10, 40, 1, {name}});
    manifest.parameters.push_back({name + ".accuracy", fighter.accuracy, 0.5, 1, 0.01, {name}});
  }
  return manifest;
}

Side Muster(const metabalance::Battle& battle, std::vector<std::string> team) {
  std::sort(team.begin(), team.end());
  Side side;
  for (const std::string& name : team) {
    side.push_back(
        {battle.Value(name + ".health"), battle.Value(name + ".attack"), battle.Value(name + ".accuracy")});
  }
  return side;
}

// The standard distributions differ between compilers, and a seed should replay anywhere.
double Uniform(std::mt19937& random) { return static_cast<double>(random()) / 0x1p32; }

void Strike(const Side& attackers, Side& targets, std::mt19937& random) {
  for (const Fighter& attacker : attackers) {
    if (Uniform(random) >= attacker.accuracy) continue;
    Fighter& target = targets[random() % targets.size()];
    target.health -= attacker.attack * (0.5 + Uniform(random));
  }
}

void RemoveFallen(Side& side) {
  const auto fallen = [](const Fighter& fighter) { return fighter.health <= 0; };
  side.erase(std::remove_if(side.begin(), side.end(), fallen), side.end());
}

double Health(const Side& side) {
  double total = 0;
  for (const Fighter& fighter : side) total += fighter.health;
  return total;
}

metabalance::Result Play(const metabalance::Battle& battle) {
  std::mt19937 random(static_cast<unsigned>(battle.seed));
  Side first = Muster(battle, battle.teams[0]);
  Side second = Muster(battle, battle.teams[1]);
  int rounds = 0;
  for (; !first.empty() && !second.empty() && rounds < kMaxRounds; ++rounds) {
    // Both sides strike before anyone falls, so neither gains by going first.
    Strike(first, second, random);
    Strike(second, first, random);
    RemoveFallen(first);
    RemoveFallen(second);
  }

  using metabalance::Result;
  Result result = first.empty() == second.empty() ? Result::Draw() : Result::Win(second.empty() ? 0 : 1);
  result.turns = rounds;
  result.margin = Health(first) - Health(second);
  return result;
}

}  // namespace

int main(int argc, char** argv) {
  using metabalance::Engine;
  Engine engine = argc > 1 ? Engine::Attach(Describe(), static_cast<std::uint16_t>(std::atoi(argv[1])))
                           : Engine::OverStandardStreams(Describe());
  if (engine.Run(Play)) return EXIT_SUCCESS;
  std::cerr << engine.error() << '\n';
  return EXIT_FAILURE;
}
