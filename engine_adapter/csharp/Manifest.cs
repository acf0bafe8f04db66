#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Metabalance
{
    /// <summary>What a game says about itself.</summary>
    public sealed class Manifest
    {
        /// <param name="game">The game's name.</param>
        /// <param name="build">The name of this revision of the game.</param>
        /// <param name="items">What players pick: heroes, weapons or creatures.</param>
        /// <param name="teamSize">How many distinct items one side brings.</param>
        /// <param name="parameters">The numbers that designers may change.</param>
        public Manifest(
            string game, string build, IEnumerable<string> items, int teamSize,
            IEnumerable<Parameter>? parameters = null)
        {
            Game = game;
            Build = build;
            Items = items.ToArray();
            TeamSize = teamSize;
            Parameters = parameters?.ToArray() ?? Array.Empty<Parameter>();
        }

        public string Game { get; }
        public string Build { get; }
        public IReadOnlyList<string> Items { get; }
        public int TeamSize { get; }
        public IReadOnlyList<Parameter> Parameters { get; }
    }

    /// <summary>A number that designers may change.</summary>
    public sealed class Parameter
    {
        public Parameter(
            string name, double value, double min, double max, double? step = null,
            IEnumerable<string>? items = null)
        {
            Name = name;
            Value = value;
            Min = min;
            Max = max;
            Step = step;
            Items = items?.ToArray() ?? Array.Empty<string>();
        }

        public string Name { get; }
        public double Value { get; }
        public double Min { get; }
        public double Max { get; }

        /// <summary>Allowed values are <see cref="Min"/> plus a whole number of steps. Null: continuous.</summary>
        public double? Step { get; }

        /// <summary>The items that it affects. Empty: it may affect any.</summary>
        public IReadOnlyList<string> Items { get; }
    }
}
