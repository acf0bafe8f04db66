// Battles of 20 decisions, each with 200 random floats and random masks. It holds argv[1] battles at once.
#include <metabalance/engine.h>

#include <cstdlib>
#include <random>

namespace {

constexpr int kGlobals = 20;
constexpr int kRows = 6;
constexpr int kFeatures = 10;
constexpr int kDecisions = 20;
const char* const kTables[] = {"allies", "enemies", "skills"};

std::vector<metabalance::Feature> Features(int count) {
  std::vector<metabalance::Feature> features;
  for (int index = 0; index < count; ++index) features.push_back({"f" + std::to_string(index)});
  return features;
}

metabalance::Manifest MakeManifest(int concurrent_battles) {
  metabalance::Decisions decisions{Features(kGlobals),
                                   {},
                                   {{"skill", "skills"}, {"target", "enemies", "skill"}},
                                   {{"damage", 0.1}},
                                   concurrent_battles};
  for (const char* table : kTables) decisions.tables.push_back({table, kRows, Features(kFeatures)});
  metabalance::Manifest manifest{"stepping", "1"};
  manifest.stages = {"noise"};
  manifest.decisions = decisions;
  return manifest;
}

class Noise : public metabalance::Fight {
 public:
  explicit Noise(int seed) : random_(seed) {}

  std::optional<metabalance::Result> Outcome() const override {
    if (turn_ < kDecisions) return {};
    return metabalance::Result::Win(0);
  }

  metabalance::Decision Observe() const override {
    metabalance::Decision decision;
    decision.globals = Values(kGlobals);
    decision.allowed["skill"] = SomeRows();
    for (int row = 0; row < kRows; ++row) {
      for (const char* table : kTables) decision.tables[table].push_back(Values(kFeatures));
      decision.allowed_after["target"].push_back(SomeRows());
    }
    return decision;
  }

  metabalance::Picks Choose() override { return {0, 0}; }

  void Act(const metabalance::Picks& picks) override {
    ++turn_;
    Signal("damage", picks[0]);
  }

 private:
  std::vector<double> Values(int count) const {
    std::vector<double> values(count);
    for (double& value : values) value = random_() / 2147483647.0;
    return values;
  }

  std::vector<int> SomeRows() const {
    std::vector<int> rows{0};
    for (int row = 1; row < kRows; ++row) {
      if (random_() % 2) rows.push_back(row);
    }
    return rows;
  }

  mutable std::minstd_rand random_;
  int turn_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  auto engine = metabalance::Engine::OverStandardStreams(MakeManifest(argc > 1 ? std::atoi(argv[1]) : 1));
  const metabalance::BeginFight begin = [](const metabalance::Battle& battle) {
    return std::make_unique<Noise>(battle.seed);
  };
  return engine.Run(begin) ? 0 : 1;
}
