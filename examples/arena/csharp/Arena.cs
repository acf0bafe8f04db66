// A small, unbalanced game on the C# SDK. Usage: Arena [ATTACH_PORT]
using Metabalance;

const int MaxRounds = 50;
(string Name, double Health, double Attack, double Accuracy)[] roster =
[
    ("knight", 130, 22, 0.85),
    ("archer", 90, 24, 0.9),
    ("mage", 80, 34, 0.75),
    ("rogue", 85, 21, 0.95),
    ("cleric", 110, 16, 0.9),
    ("ogre", 160, 27, 0.6),
];

var parameters = roster.SelectMany(unit => new Parameter[]
{
    new($"{unit.Name}.health", unit.Health, min: 50, max: 200, step: 1, items: [unit.Name]),
    new($"{unit.Name}.attack", unit.Attack, min: 10, max: 40, step: 1, items: [unit.Name]),
    new($"{unit.Name}.accuracy", unit.Accuracy, min: 0.5, max: 1, step: 0.01, items: [unit.Name]),
});
var manifest = new Manifest("arena", "csharp", roster.Select(unit => unit.Name), teamSize: 2, parameters);

using var engine = args is [var port] ? Engine.Attach(manifest, int.Parse(port)) : Engine.OverStandardStreams(manifest);
engine.Run(Play);

static Result Play(Battle battle)
{
    var random = new Random(battle.Seed);
    var (first, second) = (Muster(battle, side: 0), Muster(battle, side: 1));
    var rounds = 0;
    for (; first.Count > 0 && second.Count > 0 && rounds < MaxRounds; rounds++)
    {
        // Both sides strike before anyone falls, so neither gains by going first.
        Strike(first, second, random);
        Strike(second, first, random);
        first.RemoveAll(fighter => fighter.Health <= 0);
        second.RemoveAll(fighter => fighter.Health <= 0);
    }

    var margin = first.Sum(fighter => fighter.Health) - second.Sum(fighter => fighter.Health);
    return first.Any() == second.Any() ? Result.Draw(rounds, margin) : Result.Win(first.Any() ? 0 : 1, rounds, margin);
}

static List<Fighter> Muster(Battle battle, int side) =>
    battle.Teams[side].Order(StringComparer.Ordinal).Select(name => new Fighter(battle, name)).ToList();

static void Strike(List<Fighter> attackers, List<Fighter> targets, Random random)
{
    foreach (var attacker in attackers)
    {
        if (random.NextDouble() >= attacker.Accuracy) continue;
        targets[random.Next(targets.Count)].Health -= attacker.Attack * (0.5 + random.NextDouble());
    }
}

sealed class Fighter(Battle battle, string name)
{
    public double Health { get; set; } = battle.Value($"{name}.health");
    public double Attack { get; } = battle.Value($"{name}.attack");
    public double Accuracy { get; } = battle.Value($"{name}.accuracy");
}
