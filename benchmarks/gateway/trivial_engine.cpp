// Ten items with five stats each. A battle compares sums, after sleeping for the milliseconds in argv[1].
#include <metabalance/engine.h>

#include <chrono>
#include <cstdlib>
#include <random>
#include <thread>

namespace {

constexpr int kItems = 10;
constexpr int kStats = 5;

metabalance::Manifest MakeManifest() {
  metabalance::Manifest manifest{"trivial", "1", {}, 2};
  for (int item = 0; item < kItems; ++item) {
    const std::string name = "unit" + std::to_string(item);
    manifest.items.push_back(name);
    for (int stat = 0; stat < kStats; ++stat) {
      manifest.parameters.push_back({name + ".stat" + std::to_string(stat), 100.0 + item, 50, 200, 0.25, {name}});
    }
  }
  return manifest;
}

double Strength(const metabalance::Battle& battle, int side) {
  double strength = 0;
  for (const std::string& name : battle.teams[side]) {
    for (int stat = 0; stat < kStats; ++stat) strength += battle.values[(name.back() - '0') * kStats + stat];
  }
  return strength;
}

}  // namespace

int main(int argc, char** argv) {
  const std::chrono::milliseconds pause(argc > 1 ? std::atoi(argv[1]) : 0);
  auto engine = metabalance::Engine::OverStandardStreams(MakeManifest());
  const bool ended_well = engine.Run([&](const metabalance::Battle& battle) {
    std::this_thread::sleep_for(pause);
    std::minstd_rand random(battle.seed);
    const double luck = std::uniform_real_distribution<>(-300, 300)(random);
    return metabalance::Result::Win(Strength(battle, 0) + luck > Strength(battle, 1) ? 0 : 1);
  });
  return ended_well ? 0 : 1;
}
