#nullable enable
using System;
using System.Collections.Generic;

namespace Metabalance
{
    /// <summary>One battle to play.</summary>
    public sealed class Battle
    {
        private readonly IReadOnlyDictionary<string, double> overrides;
        private readonly IReadOnlyDictionary<string, double> defaults;

        internal Battle(
            int id, int seed, IReadOnlyList<IReadOnlyList<string>> teams,
            IReadOnlyDictionary<string, double> overrides, IReadOnlyDictionary<string, double> defaults)
        {
            Id = id;
            Seed = seed;
            Teams = teams;
            this.overrides = overrides;
            this.defaults = defaults;
        }

        internal int Id { get; }

        /// <summary>The source of all the battle's randomness.</summary>
        public int Seed { get; }

        /// <summary>Each side's items. Empty on a stage.</summary>
        public IReadOnlyList<IReadOnlyList<string>> Teams { get; }

        /// <summary>Null: team against team.</summary>
        public string? Stage { get; internal set; }

        /// <summary>Which of the manifest's pilots is the game's own AI. Null if it lists none.</summary>
        public string? Pilot { get; internal set; }

        /// <summary>A parameter's value for this battle alone: its override, or else the manifest's value.</summary>
        /// <exception cref="KeyNotFoundException">The manifest has no such parameter.</exception>
        public double Value(string name) =>
            overrides.TryGetValue(name, out var value) || defaults.TryGetValue(name, out value)
                ? value
                : throw new KeyNotFoundException($"The parameter '{name}' is not in the manifest.");
    }

    /// <summary>What came of a battle. On a stage the players are side 0.</summary>
    public sealed class Result
    {
        /// <summary>Each payoff lies between -1 (a loss) and 1 (a win).</summary>
        public Result(double firstPayoff, double secondPayoff, int? turns = null, double? margin = null)
        {
            Payoffs = new[] { firstPayoff, secondPayoff };
            Turns = turns;
            Margin = margin;
        }

        public IReadOnlyList<double> Payoffs { get; }
        public int? Turns { get; }

        /// <summary>How clearly the first side won, in the game's own unit.</summary>
        public double? Margin { get; }

        /// <summary>Whether a time limit stopped a battle that could have gone on.</summary>
        public bool CutShort { get; private set; }

        /// <summary>A win for side 0 or side 1.</summary>
        public static Result Win(int side, int? turns = null, double? margin = null) => side switch
        {
            0 => new Result(1, -1, turns, margin),
            1 => new Result(-1, 1, turns, margin),
            _ => throw new ArgumentOutOfRangeException(nameof(side), side, "A side is 0 or 1."),
        };

        public static Result Draw(int? turns = null, double? margin = null) => new Result(0, 0, turns, margin);

        /// <summary>A draw, from which an agent does not learn that its position was worthless.</summary>
        public static Result TimeOut(int? turns = null, double? margin = null) =>
            new Result(0, 0, turns, margin) { CutShort = true };
    }
}
